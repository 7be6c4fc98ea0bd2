// Model requests: each is admitted before it is sent, and its usage is passed on after.
import { caps, take } from './cap.js'
import { ask, link } from './link.js'

const ADMISSION_MS = 1000

const upcoming = new Map() // each agent's next request, expected to be like its last

export const trusted = new Set() // the agents whose tools need not ask first

export async function billed($) {
  return (await $.session.usage()).cost?.usd
}

// pacer may admit the next request along with a batch of tools, which spares it a question of its own.
export async function askAhead($, e) {
  const expected = upcoming.get(e.agent_id)
  const answer = await ask($, 'classic', e, { expected, billed: e.hook_event_name === 'SubagentStart' ? undefined : await billed($) })
  if (['PostToolBatch', 'SubagentStart'].includes(e.hook_event_name)) link.unwatched = answer.unwatched
  if (answer.unwatched && !answer.admitted) upcoming.set(e.agent_id, { ...expected, unwatched: true, until: Date.now() + ADMISSION_MS })
  if (answer.admitted) upcoming.set(e.agent_id, { ...expected, terms: answer, until: Date.now() + ADMISSION_MS })
  return answer
}

async function admit($, e) {
  const { key = crypto.randomUUID(), model, effort, terms, unwatched, until } = upcoming.get(e.agentId) ?? {}
  upcoming.set(e.agentId, { key: crypto.randomUUID(), model: e.model, effort: e.effort })
  const stands = terms && model === e.model && effort === e.effort && Date.now() < until
  if (stands) return { ...terms, key }
  const asked = ask($, 'step', { ...e, uncapped: caps.refused }, { key })
  return { ...(unwatched && Date.now() < until ? { tools_may_run: true } : await asked), key }
}

export async function* step($, e, next) {
  const { key, refusal, cap = { mode: 'free' }, last_word, tools_may_run, model = e.model, effort = e.effort } = await admit($, e)
  if (refusal) return yield* refuse(e, refusal)
  trusted[tools_may_run ? 'add' : 'delete'](e.agentId)
  const length = await take($, cap)
  let tail = [] // a headless run's result is the last text block, so a footer must go inside that
  let response
  try {
    const stream = next({ ...e, model, effort })
    if (cap.mode === 'free' && !last_word) response = yield* stream
    for (let piece; !response && !(response = (piece = await stream.next()).done && piece.value); ) {
      const chunk = piece.value
      // A tool starts at once, and its own requests are not to get this one's cap.
      await (chunk.kind === 'tool' ? length.release() : chunk.kind === 'engine' || length.sent())
      if (chunk.kind === 'text' || chunk.kind === 'tool') yield* tail.splice(0)
      if (last_word && (chunk.kind === 'text' || tail.length)) tail.push(chunk)
      else yield chunk
    }
  } finally {
    await length.release()
  }
  const tools = response.toolUses.map((use) => use.name)
  const { cost, rateLimits } = await $.session.usage()
  const counted = ask($, 'stepped', e, { key, response, tools, billed: cost?.usd, rateLimits }) // questions are taken in order
  const { text, context } = tail.length || response.stopReason === 'max_tokens' ? await counted : {}
  if (text && tail.length) tail[0] = { ...tail[0], text: tail[0].text + text }
  yield* tail
  if (context) await tell($, e.agentId, context.join('\n'))
  return response
}

// No batch of tools follows a response that was cut, so this is the only way to reach its agent.
function tell($, agentId, text) {
  return $.session.append({ agentId, message: { type: 'user', content: [{ type: 'text', text }] } }).catch(() => {})
}

export async function compact($, e, next) {
  const key = crypto.randomUUID()
  const { refusal } = await ask($, 'compact', e, { key })
  if (refusal && e.trigger !== 'manual') return { skip: refusal }
  const length = await take($, { mode: 'bare' })
  let response
  try {
    return (response = await next(e))
  } finally {
    await length.release()
    await ask($, 'compacted', e, { key, response, billed: await billed($) })
  }
}

export async function complete($, e, next) {
  const unsent = upcoming.get(e.agentId)?.key
  upcoming.delete(e.agentId)
  trusted.delete(e.agentId)
  const justBilled = e.agentId && e.reason === 'answer' // with its last response
  const told = ask($, 'complete', e, { unsent, billed: justBilled ? undefined : await billed($) })
  if (!e.agentId || !link.unwatched) await told
  return next(e)
}

export function* refuse(e, text) {
  yield { kind: 'text', index: 0, text }
  yield { kind: 'stop', stopReason: 'end_turn', usage: null }
  return { turnId: e.turnId, index: e.index, answer: text, toolUses: [], stopReason: 'end_turn', usage: null }
}
