// Taking this client over from the hook scripts, and asking pacer once that is done.
import { probe, restore } from './cap.js'
import { exchange } from './pipe.js'

export const FAILED = "pacer's process has failed, and cannot be restarted. Run `pacer doctor`, or restart Claude Code."
export const link = {
  live: undefined, // whether this module has the client, or the hook scripts do
  client: undefined, // its process id
  session: undefined,
  limited: false,
  unwatched: false, // nothing is being steered, so nothing need wait but for the clock
  awake: false, // something has happened since the last tick
}
let starting, complained = false

// Only a prompt or a request is worth a complaint, as the client ends the process before its own last events.
export function failure($, matters) {
  if (matters && !complained) $.ui.log(`${FAILED} ${link.limited ? 'A limit is in force, so work stops.' : 'Work goes on, unrecorded.'}`)
  complained ||= matters
  return { failed: true, refusal: link.limited ? `[pacer] Stopped, because a limit is in force. ${FAILED}` : undefined }
}

export async function ask($, kind, e, more) {
  if (link.live === false) return {}
  if (!link.session || kind === 'prompt') link.session = { ...link.session, session_id: await $.session.id(), cwd: await $.session.cwd() }
  link.awake ||= kind !== 'tick'
  const answer = await exchange($, { kind, session: link.session, e, ...more }, () => link.live !== false)
  if (!answer) return link.live === false ? {} : failure($, kind === 'prompt' || kind === 'step')
  link.limited = answer.limited ?? link.limited
  link.unwatched &&= !(link.limited || answer.refusal)
  complained = false
  for (const message of answer.messages ?? []) $.ui.log(message)
  for (const alert of answer.alerts ?? []) $.ui.notify(`pacer: ${alert}`).catch(() => {})
  if (answer.records) await Promise.all(answer.records.map((record) => $.telemetry.log({ to: 'collector', ...record }).catch(() => {})))
  return answer
}

// If anything here fails, the hook scripts go on by themselves.
async function start($) {
  const { CLAUDE_PID: pid, CLAUDE_PLUGIN_ROOT: root } = await $.process.hookEnv()
  link.client = pid
  const holder = await $.env.get('PACER_BRIDGE')
  if (holder?.startsWith(`${pid}:`) && holder !== `${pid}:${root}`) return false
  if ((await $.env.set('PACER_BRIDGE', `${pid}:${root}`))?.deny) return false
  await $.env.set('PACER_HEARS_ALL', undefined) // which an earlier copy of this module may have set
  await restore($)
  await probe($)
  if (!(await ask($, 'hello', {})).failed) return true
  await $.env.set('PACER_BRIDGE', undefined)
  return false
}

export async function begin($) {
  return (link.live ??= await (starting ??= start($).catch(() => false)))
}
