// Runs first in a workflow script, with the figures that pacer gives it. It is joined into one line.
(({ total, spent, limits, atOnce, spendFile, countsDollars }) => {
  const native = globalThis.budget;
  const before = native.spent();
  const tokens = () => native.spent() - before;
  if (total !== null && !(native.total !== null && native.total <= total)) {
    const remaining = () => Math.max(0, total - spent - tokens());
    globalThis.budget = Object.freeze({ total, spent: () => spent + tokens(), remaining });
  }

  // A script has no clock, only timers.
  let seconds = 0;
  let agents = 0;
  const passTime = (from, to) => {
    for (let step = 1; step <= 50; step++) {
      setTimeout(() => { seconds = Math.max(seconds, from + (step / 50) * (to - from)); }, step * 20 * (to - from));
    }
  };
  for (const { unit, stopsAt } of limits) if (unit === 'seconds') passTime(0, stopsAt);

  // Dollars are read when an agent ends. Until the next reading they are guessed from output and agents started.
  const child = globalThis.workflow;
  let reading = { spent: {}, tokens: 0, agents: 0 };
  let running = 0;
  const readSpend = async () => {
    const at = { tokens: tokens(), agents };
    const { spent, amounts = {} } = (await child({ scriptPath: spendFile }).catch(() => null)) ?? {};
    if (spent) reading = { spent, tokens: at.tokens, agents: at.agents - running };
    for (const one of limits) {
      const raise = (amounts[one.key] ?? one.amount) - one.amount;
      for (const figure of ['amount', 'size', 'calmUntil', 'stopsAt']) one[figure] += raise;
      if (raise && one.unit === 'seconds') passTime(seconds, one.stopsAt);
    }
  };
  const dollars = ({ key, before, each, perToken }) =>
    (reading.spent[key] ?? before) - before + (tokens() - reading.tokens) * perToken + (agents - reading.agents) * each;
  const used = (one) => (one.unit === 'usd' ? dollars(one) : { tokens: tokens(), seconds, agents }[one.unit]);
  let refused = false;
  const left = () => Math.min(refused ? 0 : 1, ...limits.map((one) => (one.calmUntil - used(one)) / one.size));
  globalThis.pacer = { left };

  // Hook scripts cannot refuse a workflow agent, so they give each limit a refusal. The bridge needs none.
  // pacer learns of a refusal from the run's log.
  // A limit may have been raised since the run began.
  const firstReached = () => limits.find((one) => one.refusal && used(one) >= one.stopsAt);
  const checked = (start, newAgents) => async (...given) => {
    if (firstReached() && !refused) await readSpend();
    const reached = firstReached();
    if (reached && !refused) log(reached.refusal);
    try {
      if (reached) throw new Error(reached.refusal);
      agents += newAgents;
      running += newAgents;
      return await start(...given).finally(() => { running -= newAgents; return countsDollars && readSpend(); });
    } catch (error) {
      refused ||= String(error.message).includes('[pacer] No new agent');
      throw error;
    }
  };

  // An agent waits here and not in the client's queue, so that it is checked when it can start.
  const queue = [];
  let free = atOnce;
  const queued = (start) => async (...given) => {
    if (--free < 0) await new Promise((resolve) => queue.push(resolve));
    try {
      return await start(...given);
    } finally {
      free++;
      queue.shift()?.();
    }
  };
  const agent = checked(globalThis.agent, 1);
  globalThis.agent = atOnce ? queued(agent) : agent;
  globalThis.workflow = checked(globalThis.workflow, 0);
})
