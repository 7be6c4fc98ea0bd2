// Forwards events to pacer's Python process, and obeys its answers. It holds no rule.
import { exchange, watch } from './pipe.js'

const TICK_MS = 400
const ADMISSION_MS = 1000
const FAILED = "pacer's process has failed, and cannot be restarted. Run `pacer doctor`, or restart Claude Code."

let live // whether this module has the client, or the hook scripts do
let session, leadTurn, abortedTurn, status, starting, silencing
let limited = false, awake = false, ticking = false, complained = false, overheard = false
const strayTasks = []
const upcoming = new Map() // each agent's next request, expected to be like its last

// Only a prompt or a request is worth a complaint, as the client ends the process before its own last events.
function failure($, matters) {
  if (matters && !complained) $.ui.log(`${FAILED} ${limited ? 'A limit is in force, so work stops.' : 'Work goes on, unrecorded.'}`)
  complained ||= matters
  return { failed: true, refusal: limited ? `[pacer] Stopped, because a limit is in force. ${FAILED}` : undefined }
}

async function ask($, kind, e, more) {
  if (live === false) return {}
  if (!session || kind === 'prompt') session = { ...session, session_id: await $.session.id(), cwd: await $.session.cwd() }
  awake ||= kind !== 'tick'
  const answer = await exchange($, { kind, session, e, ...more }, () => live !== false)
  if (!answer) return live === false ? {} : failure($, kind === 'prompt' || kind === 'step')
  limited = answer.limited ?? limited
  complained = false
  for (const message of answer.messages ?? []) $.ui.log(message)
  return answer
}

// If anything here fails, the hook scripts go on by themselves.
async function start($) {
  const { CLAUDE_PID: pid, CLAUDE_PLUGIN_ROOT: root } = await $.process.hookEnv()
  const holder = await $.env.get('PACER_BRIDGE')
  if (holder?.startsWith(`${pid}:`) && holder !== `${pid}:${root}`) return false
  if ((await $.env.set('PACER_BRIDGE', `${pid}:${root}`))?.deny) return false
  if (!(await ask($, 'hello', {})).failed) return true
  await $.env.set('PACER_BRIDGE', undefined)
  return false
}

const begin = async ($) => (live ??= await (starting ??= start($).catch(() => false)))

// An organisation's client keeps classic events from a person's modules. Then the scripts go on handling those.
async function classic($, e, next) {
  if (!(await begin($))) return next(e)
  await (silencing ??= $.env.get('PACER_BRIDGE').then((holder) => $.env.set('PACER_HEARS_ALL', holder.split(':')[0])))
  if (!e.agent_id) session = { session_id: e.session_id, transcript_path: e.transcript_path, cwd: e.cwd }
  const [expected, until] = [upcoming.get(e.agent_id), Date.now() + ADMISSION_MS]
  const [{ context, parent, admitted, ...terms }, others] = await Promise.all([ask($, 'classic', e, { expected }), next(e)])
  if (admitted) upcoming.set(e.agent_id, { ...expected, terms, until })
  if (parent) await $.env.set('PACER_PARENT', parent)
  return context ? { ...others, additionalContext: [...(others.additionalContext ?? []), context.join('\n')] } : others
}

// A script that stands down still costs a shell each time, so where none is needed, none is loaded.
// Whatever would keep classic events from this module keeps it from overhearing its own read of the settings.
async function retireScripts($, e, next) {
  if (!(await begin($))) return next(e)
  const isManaged = Object.keys(await $.settings.read({ source: 'policy' })).length > 0 || !overheard
  const needed = isManaged ? / (Session\w+|SubagentStart|PreToolUse workflow|PostToolBatch|Stop)$/ : / SessionEnd$/
  const hooks = e.provides.hooks.filter(({ command }) => needed.test(command))
  return next({ ...e, provides: { ...e.provides, hooks } })
}

async function tick($) {
  const waiting = await watch($)
  for (const id of strayTasks.splice(0)) $.tool.call({ tool: 'TaskStop', task_id: id }).catch(() => {})
  if (!(awake || waiting) || ticking) return
  ;[awake, ticking] = [false, true]
  const answer = await ask($, 'tick', {}).finally(() => (ticking = false))
  awake ||= answer.busy
  if (answer.text !== status) $.ui.status((status = answer.text))
  for (const id of answer.overdue ?? []) $.tool.call({ tool: 'TaskStop', task_id: id }).catch(() => {})
  if (!answer.interruption) return
  await $.turn.abort({ turnId: (abortedTurn = leadTurn) })
  await $.prompt.submit({ text: answer.interruption })
}

// A request that was admitted a moment ago, along with its agent's last batch of tools, needs no question of its own.
async function admit($, e) {
  const { key = crypto.randomUUID(), model, effort, terms, until } = upcoming.get(e.agentId) ?? {}
  upcoming.set(e.agentId, { key: crypto.randomUUID(), model: e.model, effort: e.effort })
  const stands = terms && model === e.model && effort === e.effort && Date.now() < until
  return { key, ...(stands ? terms : await ask($, 'step', e, { key })) }
}

const billed = async ($) => (await $.session.usage()).cost?.usd

function* refuse(e, text) {
  yield { kind: 'text', index: 0, text }
  yield { kind: 'stop', stopReason: 'end_turn', usage: null }
  return { turnId: e.turnId, index: e.index, answer: text, toolUses: [], stopReason: 'end_turn', usage: null }
}

// A headless run's result is the last text block, so the footer must go inside that.
async function* withFooter(stream, footer) {
  const chunks = []
  let piece
  while (!(piece = await stream.next()).done) chunks.push(piece.value)
  const last = piece.value.toolUses.length ? undefined : chunks.findLast((chunk) => chunk.kind === 'text')
  for (const chunk of chunks) yield chunk === last ? { ...chunk, text: chunk.text + footer } : chunk
  return piece.value
}

export const register = (on) => {
  on('plugin.register', { name: 'pacer-scripts' }, retireScripts)
  on('settings.read', { source: 'policy' }, ($, e, next) => ((overheard = true), next(e)))
  on('session.start', async ($, e, next) => {
    if (await begin($)) $.clock.every(TICK_MS, () => tick($).catch(() => {}))
    return next(e)
  })
  on('session.end', async ($, e, next) => {
    if (live && e.reason === 'unload') await Promise.all([$.env.set('PACER_BRIDGE', undefined), $.env.set('PACER_HEARS_ALL', undefined)])
    if (e.reason !== 'clear' && e.reason !== 'resume') live = false
    return next(e)
  })
  on('prompt.submit', async ($, e, next) => {
    const { refusal, context } = await ask($, 'prompt', e, { billed: await billed($) })
    return refusal ? { drop: refusal } : next(context ? { ...e, context: [...(e.context ?? []), context.join('\n')] } : e)
  })
  on('classic.SessionStart', classic)
  on('classic.SubagentStart', classic)
  on('classic.PostToolBatch', classic)
  on('classic.Stop', classic)
  on('turn.complete', async ($, e, next) => {
    const unsent = upcoming.get(e.agentId)?.key
    upcoming.delete(e.agentId)
    await ask($, 'complete', e, { unsent })
    return next(e)
  })
  on('session.state', async ($, e, next) => (await ask($, 'state', e), next(e)))

  on('turn.step', async function* ($, e, next) {
    if (!e.agentId) leadTurn = e.turnId
    const { key, refusal, text, model = e.model, effort = e.effort } = await admit($, e)
    if (refusal) return yield* refuse(e, refusal)
    const stream = next({ ...e, model, effort })
    const response = yield* (text ? withFooter(stream, text) : stream)
    ask($, 'stepped', e, { key, response, billed: await billed($) }) // not awaited: questions are taken in order
    return response
  }).catch(async function* ($, e, next) {
    return yield* (next.called || !live || !limited ? next(e) : refuse(e, failure($, true).refusal))
  })
  on('session.compact', async ($, e, next) => {
    const { refusal } = e.trigger === 'manual' ? {} : await ask($, 'compact', e)
    if (refusal) return { skip: refusal }
    const response = await next(e)
    await ask($, 'stepped', e, { key: crypto.randomUUID(), response, billed: await billed($) })
    return response
  })
  on('agent.spawn', async ($, e, next) => {
    const { refusal } = await ask($, 'spawn', e)
    if (refusal) return { deny: refusal }
    const started = await next(e)
    await ask($, 'spawned', { ...e, agentId: started.agentId })
    return started
  })

  on('tool.check', { tool: ['Agent', 'SendMessage', 'Bash', 'PowerShell', 'Write', 'Edit', 'NotebookEdit'] }, async ($, e, next) => {
    const { refusal } = e.tool_use_id && next.origin?.plugin === 'engine' ? await ask($, 'tool', e) : {}
    return refusal ? { decision: 'deny', reason: refusal } : next(e)
  })
  on('tool.call', { tool: 'Bash' }, async ($, e, next) => {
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
  on('command.run', { command: 'pacer:status' }, async ($, e, next) => {
    const { text } = await ask($, 'status', e)
    return text ? { text, isTextDisplayOnly: true } : next(e)
  })

  on('vcs.isolate', async ($, e, next) => (await ask($, 'isolate', e)).worktree ?? next(e))
  on('vcs.release', async ($, e, next) => (await ask($, 'release', e)).worktree ?? next(e))
  on('vcs.status', async ($, e, next) => {
    const { worktree, failed, refusal } = await ask($, 'inspect', e)
    return e.agentId && (failed || refusal) ? { unknown: refusal ?? FAILED } : (worktree ?? next(e))
  })
}
