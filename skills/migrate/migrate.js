export const meta = {
  name: 'migrate',
  description: 'Find the sites of a change, change each file in a worktree, and verify it',
  phases: [{ title: 'Find' }, { title: 'Change' }, { title: 'Verify' }],
}

// The share of the budget that is left before pacer begins to wind down.
const left = globalThis.pacer?.left ?? (() => (budget.total ? 0.8 - budget.spent() / budget.total : 1))
const FILES_AT_ONCE = 8
const MARGIN = 1.5

const text = { type: 'string' }
const SITES = { type: 'object', required: ['files'], properties: { files: { type: 'array', items: text }, unsearched: text } }
const CHANGE = {
  type: 'object',
  required: ['changed', 'summary', 'worktree', 'branch'],
  properties: { changed: { type: 'boolean' }, summary: text, worktree: text, branch: text },
}
const CHECK = { type: 'object', required: ['passed', 'evidence'], properties: { passed: { type: 'boolean' }, evidence: text } }

// An agent that is refused throws, and one that is stopped or fails gives null.
const attempt = (task, options) => agent(task, options).catch(() => null)

// A model gave the path, and the name goes into a command.
const nameOf = ({ worktree }) => worktree.match(/[\\/]worktrees[\\/]([\w-]+)/)?.[1]

async function migrate(file) {
  const change = await attempt(
    `Make this change in ${file} alone, and commit it: ${args}\nOther agents have the other files.
Give your worktree's absolute path and its branch. If the file needs no change, say so.`,
    { label: `change ${file}`, phase: 'Change', isolation: 'worktree', schema: CHANGE },
  )
  if (!change) return { file, status: 'unfinished', summary: 'Its agent was stopped or failed. pacer names any worktree that it left.' }
  const { changed, ...where } = change
  if (!changed) return { file, status: 'unchanged', summary: where.summary }
  const check = await attempt(
    `Verify the change to ${file} in the worktree at ${where.worktree}. It should do this: ${args}
Read its diff, and run the tests that cover it there. Edit nothing. Other files have yet to be changed.`,
    { label: `verify ${file}`, phase: 'Verify', schema: CHECK },
  )
  const status = !check ? 'unverified' : check.passed ? 'verified' : 'failed verification'
  log(`Verification of ${nameOf(where)}: ${!check ? 'unverified' : check.passed ? 'passed' : 'failed'}`) // pacer reads this
  return { file, status, ...where, evidence: check?.evidence ?? 'Its verifier was stopped or failed.' }
}

if (!args) return { gaps: ['No change was named, so nothing was searched.'], changes: [] }
const sites = await attempt(
  `List every file that this change must touch, by its path from the repository's root: ${args}
There is no limit to their number here. Put anything that you could not search in "unsearched".`,
  { label: 'find the sites', phase: 'Find', agentType: 'pacer:file-finder', schema: SITES },
)
if (!sites) return { gaps: ['Nothing was searched: the finder was stopped or failed.'], changes: [] }

// A file is begun only if its verification will fit too. The first shows what one costs.
const waiting = [...new Set(sites.files)]
const changes = []
for (let cost = null; waiting.length && left() > (cost ?? 0); ) {
  const batch = waiting.splice(0, cost === null && left() < 1 ? 1 : Math.min(FILES_AT_ONCE, Math.floor(left() / cost)))
  const before = left()
  changes.push(...(await parallel(batch.map((file) => () => migrate(file)))))
  cost = (MARGIN * (before - left())) / batch.length
}

const open = changes.filter(({ status }) => status !== 'verified' && status !== 'unchanged')
const gaps = [
  sites.unsearched && `Left unsearched: ${sites.unsearched}`,
  waiting.length && `The budget left no room to change: ${waiting.join(', ')}`,
  ...open.map(({ file, status }) => `${file}: ${status}`),
]
const passed = changes.filter(({ status }) => status === 'verified').map(nameOf).filter(Boolean)
return { gaps: gaps.filter(Boolean), changes, land: passed.length ? `pacer worktree land ${passed.join(' ')}` : undefined }
