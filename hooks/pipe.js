// The line to pacer's Python process. A dead or hung one is restarted, as every question is safe to repeat.

const ATTEMPTS = 3
const HUNG_TICKS = 20
const PATIENT_TICKS = 3
const SLEEP_SECONDS = 20
const LONGEST_TEXT = 600_000
const UNWANTED = ['messages', 'toolUses']

let opening
let serial = 0
let shell = 'sh'

// Git for Windows puts git on the PATH, and not its shell.
async function gitBash($) {
  const named = await $.env.get('CLAUDE_CODE_GIT_BASH_PATH')
  return named || `${(await $.process.run(['git', '--exec-path'])).stdout.trim()}/../../../bin/bash.exe`
}

async function open($) {
  const env = await $.process.hookEnv()
  const isWindows = env.CLAUDE_PLUGIN_ROOT.includes(':\\')
  if (isWindows) shell = await gitBash($)
  const { token, pid } = await $.process.open({ argv: [shell, `${env.CLAUDE_PLUGIN_ROOT}/hooks/run`, 'serve'], env, cwd: env.CLAUDE_PROJECT_DIR })
  // The scripts stand down while it lives. On Windows their shell cannot look it up by this id.
  await $.env.set('PACER_PROCESS', pid && !isWindows ? String(pid) : undefined)
  await $.env.set('PACER_RELAY', undefined) // an earlier process's
  return { token, text: '', waiting: new Map(), silentTicks: 0 }
}

async function read($, pipe) {
  const piece = await $.process.read({ token: pipe.token })
  if (piece.exit) return drop($, pipe)
  if (piece.stream !== 'stdout') return
  const lines = (pipe.text + piece.text).split('\n')
  pipe.text = lines.pop()
  pipe.silentTicks = 0
  for (const answer of lines.map((line) => JSON.parse(line))) {
    const waiter = pipe.waiting.get(answer.id)
    if (waiter) Object.assign(waiter, { answer }).wake()
  }
}

function wakeAll(pipe) {
  for (const waiter of pipe.waiting.values()) waiter.wake()
}

function drop($, pipe) {
  if (pipe.dropped) return
  pipe.dropped = true
  opening = undefined
  wakeAll(pipe)
  $.process.signal({ token: pipe.token, signal: 'SIGKILL' }).catch(() => {})
}

// A hook that awaits a plain promise uses up its own time, after which a held request is sent. A `$` call stops
// that clock. The client allows few reads at once, so one waiter reads for all, and the others wait for a program.
function wait($, pipe, waiter) {
  const start = (call, holder, role) => (holder[role] = call.catch((error) => (waiter.error = error)).then(() => ((holder[role] = undefined), waiter.wake())))
  return new Promise((resolve) => {
    waiter.wake = resolve
    if (!pipe.reading) start(read($, pipe), pipe, 'reading')
    else if (waiter.ticks >= PATIENT_TICKS && !waiter.sleeping) start((waiter.sleeper = sleep($, SLEEP_SECONDS)).next(), waiter, 'sleeping')
  })
}

async function attempt($, id, text) {
  const pipe = await (opening ??= open($)).catch(() => (opening = undefined))
  if (!pipe) return
  const waiter = { ticks: 0, wake() {} }
  pipe.waiting.set(id, waiter)
  await $.process.send({ token: pipe.token, text }).catch((error) => (waiter.error = error))
  while (!(waiter.answer || waiter.error || pipe.dropped)) await wait($, pipe, waiter)
  pipe.waiting.delete(id)
  waiter.sleeper?.return().catch(() => {}) // a headless client would wait for it to end
  if (!pipe.reading) wakeAll(pipe)
  else pipe.reading.then(() => pipe.reading || wakeAll(pipe))
  if (waiter.answer) return waiter.answer
  if (/aborted/.test(waiter.error)) return { refusal: '[pacer] Interrupted.' } // this hook was, and not the process
  drop($, pipe)
}

// A program starts in the asking agent's folder unless told otherwise, and that may be a worktree that has gone.
export function sleep($, seconds) {
  return $.process.spawn({ argv: [shell, '-c', `exec sleep ${seconds}`], cwd: '/' })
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
  for (const waiter of pipe?.waiting.values() ?? []) if (++waiter.ticks === PATIENT_TICKS) waiter.wake()
  return pipe?.waiting.size > 0
}
