// The line to pacer's Python process. A dead or hung one is restarted, as every question is safe to repeat.

const ATTEMPTS = 3
const HUNG_TICKS = 20
const LONGEST_TEXT = 600_000
const UNWANTED = ['messages', 'toolUses']

let opening
let serial = 0

async function open($) {
  const env = await $.process.hookEnv()
  const { token, pid } = await $.process.open({ argv: ['sh', `${env.CLAUDE_PLUGIN_ROOT}/hooks/run`, 'serve'], env })
  // The scripts stand down while it lives. On Windows their shell cannot look it up by this id.
  await $.env.set('PACER_PROCESS', pid && !env.CLAUDE_PLUGIN_ROOT.includes(':\\') ? String(pid) : undefined)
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
  for (const settle of pipe.waiting.values()) settle()
  $.process.signal({ token: pipe.token, signal: 'SIGKILL' }).catch(() => {})
}

async function attempt($, id, text) {
  const pipe = await (opening ??= open($)).catch(() => (opening = undefined))
  if (!pipe) return
  let answer
  const arrived = new Promise((resolve) => pipe.waiting.set(id, (given) => resolve((answer ??= given))))
  try {
    await $.process.send({ token: pipe.token, text })
    // Awaiting `arrived` alone would use up the hook's own time, after which a held request is sent.
    while (!answer && !pipe.dropped) await Promise.race([arrived, read($, pipe)])
  } catch (error) {
    if (/aborted/.test(error)) answer ??= { refusal: '[pacer] Interrupted.' } // this hook was, and not the process
    else if (!answer) drop($, pipe)
  }
  pipe.waiting.delete(id)
  return answer
}

function trim(key, value) {
  if (UNWANTED.includes(key) || value?.type === 'base64') return undefined
  const tooLong = typeof value === 'string' && value.length > LONGEST_TEXT
  return tooLong ? `${value.slice(0, LONGEST_TEXT / 2)} ${value.slice(-LONGEST_TEXT / 2)}` : value
}

// Resolves to the answer, or to nothing if there is no getting one.
export async function exchange($, question, isWanted) {
  const id = ++serial
  const text = `${JSON.stringify({ id, ...question }, trim)}\n`
  for (let count = 0; count < ATTEMPTS && isWanted(); count++) {
    const answer = await attempt($, id, text)
    if (answer) return answer
  }
}

// To be called on every tick. Resolves to whether a question is waiting.
export async function watch($) {
  const pipe = await opening?.catch(() => {})
  if (pipe?.waiting.size && ++pipe.silentTicks > HUNG_TICKS) drop($, pipe)
  return pipe?.waiting.size > 0
}
