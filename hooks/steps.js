// Model requests: each is admitted before it is sent, and its usage is passed on after.
import { ask } from './link.js'

const ADMISSION_MS = 1000

const upcoming = new Map() // each agent's next request, expected to be like its last

export async function billed($) {
  return (await $.session.usage()).cost?.usd
}

// pacer may admit the next request along with a batch of tools, which spares it a question of its own.
export async function askAhead($, e) {
  const [expected, until] = [upcoming.get(e.agent_id), Date.now() + ADMISSION_MS]
  const answer = await ask($, 'classic', e, { expected })
  if (answer.admitted) upcoming.set(e.agent_id, { ...expected, terms: answer, until })
  return answer
}

async function admit($, e) {
  const { key = crypto.randomUUID(), model, effort, terms, until } = upcoming.get(e.agentId) ?? {}
  upcoming.set(e.agentId, { key: crypto.randomUUID(), model: e.model, effort: e.effort })
  const stands = terms && model === e.model && effort === e.effort && Date.now() < until
  return { ...(stands ? terms : await ask($, 'step', e, { key })), key }
}

export async function* step($, e, next) {
  const { key, refusal, text, model = e.model, effort = e.effort } = await admit($, e)
  if (refusal) return yield* refuse(e, refusal)
  const stream = next({ ...e, model, effort })
  const response = yield* (text ? withFooter(stream, text) : stream)
  ask($, 'stepped', e, { key, response, billed: await billed($) }) // not awaited: questions are taken in order
  return response
}

export async function compact($, e, next) {
  const { refusal } = e.trigger === 'manual' ? {} : await ask($, 'compact', e)
  if (refusal) return { skip: refusal }
  const response = await next(e)
  await ask($, 'stepped', e, { key: crypto.randomUUID(), response, billed: await billed($) })
  return response
}

export async function complete($, e, next) {
  const unsent = upcoming.get(e.agentId)?.key
  upcoming.delete(e.agentId)
  await ask($, 'complete', e, { unsent })
  return next(e)
}

export function* refuse(e, text) {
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
