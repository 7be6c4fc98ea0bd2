// Forwards events to pacer's Python process, and obeys its answers. It holds no rule.
import { restore } from './cap.js'
import { FAILED, ask, begin, failure, link } from './link.js'
import { watch } from './pipe.js'
import { draw, show } from './status.js'
import { askAhead, billed, compact, complete, refuse, step, trusted } from './steps.js'

const DELEGATING = ['Agent', 'SendMessage', 'Skill']
const TICK_MS = 400
const LONGEST_TIMER_MS = 2_000_000_000

let leadTurn, abortedTurn, silencing, ownQuiet
let ticking = false, isPaused = false, overheard = false, signedIn = false, prompting = 0
const strayTasks = []

// An organisation's client keeps classic events from a person's modules, and the scripts then supply those.
// It also keeps this module from overhearing its own read of the settings.
async function isManaged($) {
  overheard = false
  return Object.keys(await $.settings.read({ source: 'policy' })).length > 0 || !overheard
}

// A script that stands down still costs a shell each time, so only those with work to do are loaded.
async function retireScripts($, e, next) {
  if (!(await begin($))) return next(e)
  await $.env.set('PACER_HEARS_ALL', (silencing = undefined)) // plugins are judged anew when managed settings arrive
  const needed = ['UserPromptSubmit', 'mcp', 'dialog', 'SessionEnd']
  if (await isManaged($)) needed.push('SessionStart', 'SubagentStart', 'workflow', 'PostToolBatch', 'Stop')
  const hooks = e.provides.hooks.filter(({ command, args = command.split(' ') }) => needed.includes(args.at(-1)))
  return next({ ...e, provides: { ...e.provides, hooks } })
}

// The client would give up on an agent that is held for ten minutes. It reads these before a pause begins.
async function bePatient($) {
  await $.env.set('CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS', String(LONGEST_TIMER_MS))
  await $.env.set('CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS', '0')
}

async function prompt($, e, next) {
  const facts = { billed: await billed($), model: await $.session.model(), wants_relay: !silencing, signed_in: signedIn }
  signedIn = false
  const { refusal, context, may_pause, relay } = await ask($, 'prompt', e, facts)
  if (refusal) return { drop: refusal }
  if (!link.live) return next(e)
  if (may_pause) await bePatient($)
  if (relay) await $.env.set('PACER_RELAY', relay)
  if (!prompting++) await $.env.set('PACER_PROMPTING', link.client)
  try {
    return await next(context ? { ...e, context: [...(e.context ?? []), context.join('\n')] } : e)
  } finally {
    if (!--prompting) await $.env.set('PACER_PROMPTING', undefined)
  }
}

async function introduce($, e) {
  const { parent } = await ask($, 'classic', e)
  if (parent) await $.env.set('PACER_PARENT', parent)
}

async function classic($, e, next) {
  if (!(await begin($))) return next(e)
  await (silencing ??= $.env.set('PACER_HEARS_ALL', link.client))
  if (!e.agent_id) link.session = { session_id: e.session_id, transcript_path: e.transcript_path, cwd: e.cwd }
  if (e.hook_event_name === 'SessionStart') return (introduce($, e).catch(() => {}), next(e)) // the client starts up meanwhile
  const [{ context, halts }, others] = await Promise.all([askAhead($, e), next(e)])
  if (halts && others.block) return { ...others, block: undefined, preventContinuation: true }
  return context ? { ...others, additionalContext: [...(others.additionalContext ?? []), context.join('\n')] } : others
}

async function check($, e, next) {
  if (!e.tool_use_id || next.origin?.plugin !== 'engine' || (trusted.has(e.agentId) && !DELEGATING.includes(e.tool))) return
  return (await ask($, 'tool', e)).refusal
}

async function decide($, { paused, question: { text, options } }) {
  await ask($, 'decided', { paused, choice: await $.ui.ask(text, { header: 'pacer', options }) })
}

// The client would go on asking a model to label what each held agent is doing.
async function quieten($, quiet) {
  if (quiet) ownQuiet = await $.env.get('CLAUDE_CODE_DISABLE_AGENT_PROGRESS_SUMMARIES')
  await $.env.set('CLAUDE_CODE_DISABLE_AGENT_PROGRESS_SUMMARIES', quiet ? '1' : ownQuiet)
}

async function tick($) {
  const waiting = await watch($)
  for (const id of strayTasks.splice(0)) $.tool.call({ tool: 'TaskStop', task_id: id }).catch(() => {})
  if (!(link.awake || waiting) || ticking) return
  ;[link.awake, ticking] = [false, true]
  const answer = await ask($, 'tick', {}).finally(() => (ticking = false))
  link.awake ||= answer.busy
  show($, answer)
  for (const id of answer.overdue ?? []) $.tool.call({ tool: 'TaskStop', task_id: id }).catch(() => {})
  if (Boolean(answer.paused) !== isPaused) await quieten($, (isPaused = !isPaused))
  if (answer.question) decide($, answer).catch(() => {}) // it was dismissed, and the pause goes on
  if (!answer.interruption) return
  await $.turn.abort({ turnId: (abortedTurn = leadTurn) })
  await $.prompt.submit({ text: answer.interruption })
}

export const register = (on) => {
  on('plugin.register', { name: 'pacer-scripts' }, retireScripts)
  on('settings.read', { source: 'policy' }, ($, e, next) => ((overheard = true), next(e)))
  on('session.start', async ($, e, next) => {
    if (await begin($)) $.clock.every(TICK_MS, () => tick($).catch(() => {}))
    return next(e)
  })
  on('session.end', async ($, e, next) => {
    if (link.live && e.reason === 'unload') await Promise.all([$.env.set('PACER_BRIDGE', undefined), restore($)])
    if (e.reason !== 'clear' && e.reason !== 'resume') link.live = false
    return next(e)
  })
  on('prompt.submit', prompt)
  on('classic.SessionStart', classic)
  on('classic.SubagentStart', classic)
  on('classic.PostToolBatch', classic)
  on('classic.Stop', classic)
  on('ui.render', { component: 'StatusLine' }, draw)
  on('session.state', async ($, e, next) => (await ask($, 'state', e), next(e)))

  on('turn.step', async function* ($, e, next) {
    if (!e.agentId) leadTurn = e.turnId
    return yield* step($, e, next)
  }).catch(async function* ($, e, next) {
    return yield* (next.called || !link.live || !link.limited ? next(e) : refuse(e, failure($, true).refusal))
  })
  on('turn.complete', complete)
  on('session.compact', compact)
  on('agent.spawn', async ($, e, next) => {
    const asked = ask($, 'spawn', e)
    const { refusal } = link.unwatched ? {} : await asked
    if (refusal) return { deny: refusal }
    const started = await next(e)
    ask($, 'spawned', { ...e, agentId: started.agentId }) // questions are taken in order
    return started
  })

  // A pattern would cost every file search a round trip, so MCP tools are left to a script.
  on('tool.check', { tool: ['Agent', 'SendMessage', 'Skill', 'PowerShell', 'Write', 'Edit', 'NotebookEdit', 'WebFetch', 'WebSearch'] }, async ($, e, next) => {
    const refusal = await check($, e, next)
    return refusal ? { decision: 'deny', reason: refusal } : next(e)
  })
  on('tool.call', { tool: 'Bash' }, async ($, e, next) => {
    const refusal = await check($, e, next)
    if (refusal) return { deny: refusal }
    const [turn, ran] = [leadTurn, await next(e)]
    // Aborting a turn only moves its command to the background.
    if (turn === abortedTurn && !e.agentId && ran.result?.backgroundTaskId) strayTasks.push(ran.result.backgroundTaskId)
    return ran
  })
  on('classic.PreToolUse', { tool: 'Workflow' }, async ($, e, next) => {
    const others = await next(e)
    const { refusal, input } = others.deny ? {} : await ask($, 'workflow', others.updatedInput ?? e, { call: e.tool_use_id })
    return refusal ? { deny: refusal } : input ? { ...others, updatedInput: input } : others
  })
  on('command.run', { command: 'login' }, ($, e, next) => ((signedIn = true), next(e)))
  on('command.run', { command: 'pacer:status' }, async ($, e, next) => {
    const { text } = await ask($, 'status', e)
    return text ? { text, isTextDisplayOnly: true } : next(e)
  })

  on('vcs.isolate', async ($, e, next) => (await ask($, 'isolate', e)).worktree ?? next(e))
  on('vcs.release', async ($, e, next) => {
    const { worktree, failed, refusal } = await ask($, 'release', e)
    return e.agentId && (failed || refusal) ? { kept: refusal ?? FAILED } : (worktree ?? next(e))
  })
  on('vcs.status', async ($, e, next) => {
    const { worktree, failed, refusal } = await ask($, 'inspect', e)
    return e.agentId && (failed || refusal) ? { unknown: refusal ?? FAILED } : (worktree ?? next(e))
  })
}
