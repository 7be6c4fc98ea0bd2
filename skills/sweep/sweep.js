export const meta = {
  name: 'sweep',
  description: 'Search in several ways, ask what is missing, and write up the result',
  phases: [{ title: 'Search' }, { title: 'Criticise' }, { title: 'Write' }],
}

// The share of the budget that is left before pacer begins to wind down.
const left = globalThis.pacer?.left ?? (() => (budget.total ? 0.8 - budget.spent() / budget.total : 1))
const FOR_WRITING = 0.2
const MOST_ROUNDS = 5
const MOST_LEADS = 4
const FINDER = { agentType: 'pacer:file-finder' }

const list = { type: 'array', items: { type: 'string' } }
const only = (name, shape) => ({ type: 'object', required: [name], properties: { [name]: shape } })
const bulleted = (items) => [...items].map((item) => `- ${item}`).join('\n') || '(none)'

if (!args) return { answer: null, gaps: ['No question was asked, so nothing was searched.'] }
const notes = new Set()
const gaps = []
const tried = new Set()

let searches = [
  { way: 'by place: the folders and files where it would belong', ...FINDER },
  { way: 'by content: the words and patterns that it would use', ...FINDER },
  { way: 'by entity: the types, functions and settings involved, and their callers', ...FINDER },
  { way: 'by history: git log and git blame, changing nothing', model: 'haiku', effort: 'low' }, // which needs a shell
]

async function search({ way, ...who }) {
  tried.add(way)
  const task = `Question: ${args}\nSearch ${way}. Give each thing that you find as one note, with its path:line or commit.
Already known, so leave these out:\n${bulleted(notes)}`
  const found = await agent(task, { label: way, phase: 'Search', schema: only('notes', list), ...who }).catch(() => null)
  if (!found) gaps.push(`Not searched, as its agent was stopped or failed: ${way}`)
  return found?.notes ?? []
}

async function criticise() {
  const task = `Question: ${args}\nSearches so far:\n${bulleted(tried)}\nNotes:\n${bulleted(notes)}
What is missing? Give the searches that would fill the gaps, the most telling first, or none if the notes suffice.`
  const options = { label: 'critic', phase: 'Criticise', effort: 'medium', schema: only('missing', list) }
  const verdict = await agent(task, options).catch(() => null)
  if (!verdict) gaps.push('Nobody checked what is missing: the critic was stopped or failed.')
  return (verdict?.missing ?? []).map((lead) => ({ way: `for this: ${lead}`, ...FINDER })).filter(({ way }) => !tried.has(way))
}

for (let round = 1; searches.length; round++) {
  const before = left()
  const found = await parallel(searches.splice(0, MOST_LEADS).map((one) => () => search(one)))
  for (const note of found.flat()) notes.add(note)
  if (left() > FOR_WRITING) searches = [...new Map([...searches, ...(await criticise())].map((one) => [one.way, one])).values()]
  else gaps.push('Nobody checked what is missing: the budget left no room for the critic.')
  if (round === MOST_ROUNDS || left() - (before - left()) < FOR_WRITING) break
}
gaps.push(...searches.map(({ way }) => `Not searched, as the budget or the rounds ran out: ${way}`))

const written = await agent(
  `Answer this question from the notes, and check in the source whatever your answer rests on: ${args}
Cite path:line. Say what the gaps leave uncertain.\nNotes:\n${bulleted(notes)}\nGaps:\n${bulleted(gaps)}`,
  { label: 'write the result', phase: 'Write', effort: 'high', schema: only('answer', { type: 'string' }) },
).catch(() => null)
if (written) return { gaps, answer: written.answer }
return { gaps: [...gaps, 'The notes are unverified: the writer was stopped or failed.'], answer: null, notes: [...notes] }
