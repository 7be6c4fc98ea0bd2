// Holding each response to the length that pacer gave it.
//
// The client has one variable for that, and reads it some time after a request is started, and again for each retry.
// So the variable holds the lowest length of all the requests under way, and a request that must not get a
// neighbour's length waits until no such neighbour is still to be sent.
//   free    needs no cap, and takes one that is no longer than its own `tokens`
//   capped  needs one of at most `tokens`
//   alone   needs exactly its own, as its last response was cut
//   bare    must get none

import { sleep } from './pipe.js'

const POLL_MS = 20
const QUICK_POLLS = 25
const ALONE_MS = 500

const requests = new Set() // in the order that they came
let own, published, writing = Promise.resolve()
export const caps = { refused: false }

// An organisation's client keeps a person's own modules from setting the variable.
async function setBody($, text) {
  const result = await $.env.set('CLAUDE_CODE_EXTRA_BODY', text).catch((error) => ({ deny: String(error) }))
  return !(caps.refused = Boolean(result?.deny))
}

export async function probe($) {
  await setBody($, await $.env.get('CLAUDE_CODE_EXTRA_BODY'))
}

// PACER_UNCAPPED keeps the person's own value while there is a cap: for their commands, and for a later copy of this module.
export async function restore($) {
  const kept = await $.env.get('PACER_UNCAPPED')
  if (kept !== undefined && (await setBody($, kept.slice(1) || undefined))) await $.env.set('PACER_UNCAPPED', undefined)
}

function wanted() {
  const going = [...requests].filter((one) => !one.waits)
  const first = going.find((one) => one.unsent && (one.mode === 'alone' || one.mode === 'bare'))
  if (first) return first.tokens
  const lengths = going.filter((one) => one.tokens).map((one) => one.tokens)
  return going.some((one) => one.mode === 'capped' || one.mode === 'alone') ? Math.min(...lengths) : undefined
}

function parsed(text) {
  try {
    const body = JSON.parse(text)
    return typeof body === 'object' && !Array.isArray(body) ? (body ?? {}) : {}
  } catch {
    return {} // as the client takes it
  }
}

async function write($) {
  const cap = wanted()
  if (cap === published || caps.refused) return
  if (cap === undefined) return restore($).then(() => (published = undefined))
  if (published === undefined) await $.env.set('PACER_UNCAPPED', `=${(own = (await $.env.get('CLAUDE_CODE_EXTRA_BODY')) ?? '')}`)
  const body = parsed(own)
  await setBody($, JSON.stringify({ ...body, max_tokens: Math.min(cap, body.max_tokens ?? cap) }))
  published = cap
}

function publish($) {
  return (writing = writing.catch(() => {}).then(() => write($)))
}

function clash(one, other) {
  const modes = [one.mode, other.mode]
  return modes.includes('alone') || (modes.includes('bare') && modes.includes('capped'))
}

function mustWait(request) {
  const earlier = [...requests].slice(0, [...requests].indexOf(request))
  return earlier.some((one) => one.unsent && clash(one, request))
}

// A timer uses up the hook's own time, after which the request would fail. Waiting for a program does not.
function pause($, polls) {
  return polls < QUICK_POLLS ? $.clock.sleep(POLL_MS) : sleep($, 0.2).next()
}

// Resolves once the request may be started. Call `sent` at its first chunk, and `release` when it needs no more.
export async function take($, terms) {
  const request = { ...terms, unsent: true, waits: true }
  const update = async () => (published === undefined && wanted() === undefined ? writing : publish($))
  const sent = async () => request.unsent && ((request.unsent = false), request.mode === 'free' || request.mode === 'capped' || update())
  const release = async () => requests.delete(request) && update()
  requests.add(request)
  try {
    for (let polls = 0; !caps.refused && mustWait(request); polls++) await pause($, polls)
    request.waits = false
    await update()
  } catch (error) {
    requests.delete(request)
    throw error
  }
  if (request.mode === 'alone') $.clock.after(ALONE_MS, () => sent().catch(() => {})) // after which it can only get less
  return { sent, release }
}
