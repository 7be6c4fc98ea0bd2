export const meta = {
  name: 'audit',
  description: 'Find faults until the well is dry, then have a skeptic check each',
  phases: [{ title: 'Find' }, { title: 'Check' }],
}

// The share of the budget that is left before pacer begins to wind down.
const left = globalThis.pacer?.left ?? (() => (budget.total ? 0.8 - budget.spent() / budget.total : 1))
const KEPT_BACK = 0.2
const MOST_ROUNDS = 10
const CHECKS_AT_ONCE = 4
const ANGLES = ['logic and edge cases', 'untrusted input and access control', 'failures, concurrency and resources']

const text = { type: 'string' }
const FINDING = { type: 'object', required: ['location', 'claim'], properties: { location: text, claim: text } }
const FINDINGS = {
  type: 'object',
  required: ['findings'],
  properties: { findings: { type: 'array', items: FINDING }, unsearched: text },
}
const VERDICT = {
  type: 'object',
  required: ['verdict', 'evidence'],
  properties: { verdict: { enum: ['confirmed', 'refuted', 'unverified'] }, evidence: text },
}

const subject = args || 'this repository'
const known = new Map()
const gaps = []

function find(angle, round) {
  const listed = [...known.values()].map((one) => `- ${one.location}: ${one.claim}`).join('\n') || '(none)'
  const task = `Audit ${subject}. Look for faults in: ${angle}. Give each as a path:line and one claim that can be checked.
Finding nothing new is a good answer. Put anything that you could not search in "unsearched".
Already known, so leave these out:\n${listed}`
  return agent(task, { label: `find ${round}: ${angle}`, phase: 'Find', agentType: 'pacer:file-finder', schema: FINDINGS })
}

async function findUntilDry() {
  let dryRounds = 0
  let roundCost = 0
  for (let round = 1; dryRounds < 2; round++) {
    if (round > MOST_ROUNDS) return gaps.push(`The search was not dry after ${MOST_ROUNDS} rounds.`)
    if (round > 1 && left() - roundCost < KEPT_BACK) return gaps.push(`The budget ended the search after round ${round - 1}.`)
    const [leftBefore, knownBefore] = [left(), known.size]
    const results = await parallel(ANGLES.map((angle) => () => find(angle, round)))
    results.forEach((result, index) => {
      if (!result) gaps.push(`Round ${round} did not search ${ANGLES[index]}: its finder was stopped or failed.`)
      else if (result.unsearched) gaps.push(`Round ${round} left unsearched: ${result.unsearched}`)
      for (const one of result?.findings ?? []) known.set(`${one.location} ${one.claim}`.toLowerCase(), one)
    })
    if (!results.some(Boolean)) return gaps.push('No finder could run, so the search ended early.')
    dryRounds = known.size > knownBefore ? 0 : dryRounds + 1
    roundCost = leftBefore - left()
  }
}

function check({ location, claim }) {
  const options = { label: `check ${location}`, phase: 'Check', agentType: 'pacer:skeptic', schema: VERDICT }
  return agent(`Try to refute this finding.\nLocation: ${location}\nClaim: ${claim}`, options)
}

async function checkAll(findings) {
  const verdicts = []
  let cost = null // of one check, which the first shows
  while (verdicts.length < findings.length && left() > (cost ?? 0)) {
    const size = cost === null ? 1 : Math.min(CHECKS_AT_ONCE, Math.floor(left() / cost))
    const [batch, leftBefore] = [findings.slice(verdicts.length, verdicts.length + size), left()]
    verdicts.push(...(await parallel(batch.map((finding) => () => check(finding)))))
    cost = (leftBefore - left()) / batch.length
  }
  if (verdicts.length < findings.length) gaps.push(`The budget left no room to check ${findings.length - verdicts.length} of the findings.`)
  return findings.map((finding, index) => {
    const why = index < verdicts.length ? 'Its skeptic was stopped or failed.' : 'The budget left no room to check it.'
    return { ...finding, ...(verdicts[index] ?? { verdict: 'unverified', evidence: why }) }
  })
}

await findUntilDry()
const checked = await checkAll([...known.values()])
const having = (verdict) => checked.filter((one) => one.verdict === verdict)
return { gaps, confirmed: having('confirmed'), unverified: having('unverified'), refuted: having('refuted') }
