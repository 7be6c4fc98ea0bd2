// Forwards events to pacer's Python process, and obeys its answers. It holds no rule.

const TICK_MS = 400
const HUNG_TICKS = 20
const LONGEST_TEXT = 600_000
const FAILED = "pacer's process has failed, and cannot be restarted. Run `pacer doctor`, or restart Claude Code."

let opening // resolves to the pipe
let live // whether this module has the client, or the hook scripts do
let session, origin, leadTurn, abortedTurn
let serial = 0
const overdue = []
let limited = false, awake = false, footer = false, complained = false

// The pipe

async function open($) {
  const env = await $.process.hookEnv()
  const { token } = await $.process.open({ argv: ['sh', `${env.CLAUDE_PLUGIN_ROOT}/hooks/run`, 'serve'], env })
  return { token, text: '', waiting: new Map(), silentTicks: 0 }
}

async function read($, pipe) {
  const piece = await $.process.read({ token: pipe.token })
  if (piece.exit) return drop($, pipe)
  if (piece.stream !== 'stdout') return
  const lines = (pipe.text + piece.text).split('\n')
  pipe.text = lines.pop()
  pipe.silentTicks = 0
  for (const answer of lines.map((line) => JSON.parse(line))) pipe.waiting.get(answer.id)?.(answer)
}

function drop($, pipe) {
  if (pipe.dropped) return
  pipe.dropped = true
  opening = undefined
  for (const settle of pipe.waiting.values()) settle(null)
  $.process.signal({ token: pipe.token, signal: 'SIGKILL' }).catch(() => {})
}

async function exchange($, id, text) {
  if (live === false) return {}
  const pipe = await (opening ??= open($)).catch(() => (opening = undefined))
  if (!pipe) return null
  let answer
  const arrived = new Promise((resolve) => pipe.waiting.set(id, (given) => resolve((answer ??= given))))
  try {
    await $.process.send({ token: pipe.token, text })
    // Awaiting `arrived` alone would use up the hook's own time, after which a held request is sent.
    while (answer === undefined && !pipe.dropped) await Promise.race([arrived, read($, pipe)])
  } catch (error) {
    $.ui.log(`no answer to ${text.slice(0, 40)}: ${error}`, { to: 'debug' })
    if (answer === undefined) drop($, pipe)
  }
  pipe.waiting.delete(id)
  return answer
}

function trim(key, value) {
  if (['tool_response', 'messages', 'toolUses'].includes(key)) return undefined
  const tooLong = typeof value === 'string' && value.length > LONGEST_TEXT
  return tooLong ? `${value.slice(0, LONGEST_TEXT / 2)} ${value.slice(-LONGEST_TEXT / 2)}` : value
}

function failure($) {
  if (live && !complained) $.ui.log(`${FAILED} ${limited ? 'A limit is in force, so work stops.' : 'Work goes on, unrecorded.'}`)
  complained = true
  return { failed: true, refusal: limited ? `[pacer] Stopped, because a limit is in force. ${FAILED}` : undefined }
}

async function ask($, kind, e, more) {
  if (live === false) return {}
  session ??= { session_id: await $.session.id(), cwd: await $.session.cwd() }
  const id = ++serial
  const text = `${JSON.stringify({ id, kind, session, e, ...more }, trim)}\n`
  awake = true
  // A dead process is restarted. Every question is safe to repeat.
  const answer = (await exchange($, id, text)) ?? (await exchange($, id, text)) ?? (await exchange($, id, text))
  if (!answer) return failure($)
  limited = answer.limited ?? limited
  footer ||= answer.footer
  complained = false
  for (const message of answer.messages ?? []) $.ui.log(message)
  return answer
}

// Taking the client over from the hook scripts, which go on if anything here fails

async function takeOver($) {
  const { CLAUDE_PID: pid, CLAUDE_PLUGIN_ROOT: root } = await $.process.hookEnv()
  const taken = (await $.env.get('PACER_BRIDGE')) === pid && (await $.env.get('PACER_BRIDGE_ROOT')) !== root
  if (taken || (await $.env.set('PACER_BRIDGE_ROOT', root))?.deny || (await $.env.set('PACER_BRIDGE', pid))?.deny) return false
  if (!(await ask($, 'hello', {})).failed) return true
  await $.env.set('PACER_BRIDGE', undefined)
  return false
}

let takingOver
const begin = async ($) => (live = await (takingOver ??= takeOver($).catch(() => false)))

const endTask = ($, id) => $.tool.call({ tool: 'TaskStop', task_id: id }).catch(() => {})

let ticking = false, shown
async function tick($) {
  const pipe = await opening?.catch(() => {})
  if (pipe?.waiting.size && ++pipe.silentTicks > HUNG_TICKS) drop($, pipe)
  if (!(awake || overdue.length) || ticking) return
  ticking = true
  const asked = serial + 1
  const answer = await ask($, 'tick', {}).finally(() => (ticking = false))
  if ((answer.idle || answer.failed) && asked === serial && !pipe?.waiting.size) awake = false
  if (answer.text !== shown) $.ui.status((shown = answer.text))
  for (const id of [...overdue.splice(0), ...(answer.overdue ?? [])]) endTask($, id)
  if (!answer.interruption) return
  await $.turn.abort({ turnId: (abortedTurn = leadTurn) })
  await $.prompt.submit({ text: answer.interruption })
}

// The events

async function classic($, e, next, more) {
  if (!e.agent_id) session = { session_id: e.session_id, transcript_path: e.transcript_path, cwd: e.cwd }
  const [answer, others] = await Promise.all([ask($, 'classic', e, more), next(e)])
  if (answer.refusal && e.hook_event_name === 'UserPromptSubmit') return { ...others, block: others.block ?? answer.refusal }
  return answer.context ? { ...others, additionalContext: [...(others.additionalContext ?? []), answer.context.join('\n')] } : others
}

const billed = async ($) => (await $.session.usage()).cost?.usd

function* refuse(e, text) {
  yield { kind: 'text', index: 0, text }
  yield { kind: 'stop', stopReason: 'end_turn', usage: null }
  return { turnId: e.turnId, index: e.index, answer: text, toolUses: [], stopReason: 'end_turn', usage: null }
}

export const register = (on) => {
  on('session.start', async ($, e, next) => {
    if (await begin($)) $.clock.every(TICK_MS, () => tick($).catch(() => {}))
    return next(e)
  })
  on('session.end', async ($, e, next) => {
    if (live && e.reason === 'unload') await $.env.set('PACER_BRIDGE', undefined)
    if (e.reason !== 'clear' && e.reason !== 'resume') live = false
    return next(e)
  })
  on('classic.SessionStart', async ($, e, next) => {
    if (!(await begin($))) return next(e)
    await $.env.set('PACER_PARENT', `${await $.env.get('PACER_BRIDGE')}:${e.session_id}`)
    return classic($, e, next)
  })
  on('prompt.submit', ($, e, next) => ((origin = e.origin?.kind), next(e).finally(() => (origin = undefined))))
  on('classic.UserPromptSubmit', async ($, e, next) => classic($, e, next, { origin, billed: await billed($) }))
  on('classic.SubagentStart', ($, e, next) => classic($, e, next))
  on('classic.PostToolBatch', ($, e, next) => classic($, e, next))
  on('classic.Stop', ($, e, next) => classic($, e, next))
  on('classic.SessionEnd', ($, e, next) => classic($, e, next))
  on('classic.MessageDisplay', async ($, e, next) => {
    const others = await next(e)
    const { text } = footer ? await ask($, 'classic', { ...e, delta: others.displayContent ?? e.delta }) : {}
    return text ? { ...others, displayContent: text } : others
  })

  on('turn.step', async function* ($, e, next) {
    const key = `${e.turnId}:${e.index}:${crypto.randomUUID()}`
    if (!e.agentId) leadTurn = e.turnId
    const { refusal, model = e.model, effort = e.effort } = await ask($, 'step', e, { key })
    if (refusal) return yield* refuse(e, refusal)
    const response = yield* next(model === e.model && effort === e.effort ? e : { ...e, model, effort })
    await ask($, 'stepped', e, { key, response, billed: await billed($) })
    return response
  }).catch(async function* ($, e, next) {
    return yield* (next.called || !live || !limited ? next(e) : refuse(e, failure($).refusal))
  })
  on('session.compact', async ($, e, next) => {
    const { refusal } = await ask($, 'compact', e)
    if (refusal && e.trigger !== 'manual') return { skip: refusal }
    const response = await next(e)
    await ask($, 'stepped', e, { key: crypto.randomUUID(), response, billed: await billed($) })
    return response
  })
  on('turn.complete', async ($, e, next) => (await ask($, 'complete', e), next(e)))
  on('session.state', async ($, e, next) => (await ask($, 'state', e), next(e)))

  on('agent.spawn', async ($, e, next) => {
    const { refusal } = await ask($, 'spawn', { ...e, prompt: undefined })
    if (refusal) return { deny: refusal }
    const started = await next(e)
    await ask($, 'spawned', { ...e, prompt: undefined, agentId: started.agentId })
    return started
  }).catch(($, e, next) => (next.called || !live || !limited ? next(e) : { deny: FAILED }))
  on('tool.check', async ($, e, next) => {
    const own = e.tool_use_id && next.origin?.plugin === 'engine'
    const { refusal, failed } = own ? await ask($, 'tool', e) : {}
    return refusal && !failed ? { decision: 'deny', reason: refusal } : next(e)
  })
  on('tool.call', { tool: 'Bash' }, async ($, e, next) => {
    const [turn, ran] = [leadTurn, await next(e)]
    // Aborting a turn only moves its command to the background.
    if (turn === abortedTurn && !e.agentId && ran.result?.backgroundTaskId) overdue.push(ran.result.backgroundTaskId)
    return ran
  })
  on('classic.PreToolUse', { tool: 'Workflow' }, async ($, e, next) => {
    const others = await next(e)
    const { refusal, input } = others.deny ? {} : await ask($, 'workflow', others.updatedInput ?? e, { call: e.tool_use_id })
    return refusal ? { deny: refusal } : input ? { ...others, updatedInput: input } : others
  })
  on('command.run', { command: 'pacer:status' }, async ($, e, next) => {
    const { text } = await ask($, 'status', e)
    return text ? { text, isTextDisplayOnly: true } : next(e)
  })

  on('vcs.isolate', async ($, e, next) => (await ask($, 'isolate', e)).worktree ?? next(e))
  on('vcs.status', async ($, e, next) => {
    const { worktree, failed } = await ask($, 'inspect', e)
    return failed ? { unknown: FAILED } : (worktree ?? next(e))
  }).catch(() => ({ unknown: FAILED }))
  on('vcs.release', async ($, e, next) => (await ask($, 'release', e)).worktree ?? next(e))
}
