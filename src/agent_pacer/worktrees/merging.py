"""Whether commits are safe elsewhere."""

from pathlib import Path

from agent_pacer.worktrees import repository

_AGENTS_BRANCHES = ("worktree-agent-*", "worktree-wf_*")
_MAINLINES = ("HEAD", "refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master")
_MOST_CANDIDATES = 30


def unmerged(root: Path, tip: str, *, base: str | None, branch: str | None) -> int:
    """How many of the commits up to `tip` are on no branch but agents' own, and were not squash-merged."""
    if tip == base:
        return 0
    own = (*_AGENTS_BRANCHES, *filter(None, [branch]))
    others = (
        *(f"--exclude={name}" for name in own),
        "--branches",
        *(f"--exclude=*/{name}" for name in own),
        "--remotes",
    )
    count = int(
        repository.run(root, "rev-list", "--count", "--ignore-missing", tip, "--not", *filter(None, [base]), *others)
    )
    mainlines = {commit for name in _MAINLINES if count and (commit := repository.commit(root, name))}
    return 0 if any(_squashed_into(root, tip, mainline) for mainline in mainlines) else count


def _squashed_into(root: Path, tip: str, mainline: str) -> bool:
    """Whether the mainline has, or once had, a commit into which merging `tip` would change nothing."""
    fork = repository.attempt(root, "merge-base", tip, mainline)
    touched = repository.names(root, "diff", "--name-only", "--no-renames", fork, tip) if fork else []
    if not touched:
        return False
    later = repository.run(root, "rev-list", "--reverse", mainline, f"^{fork}", "--", f":(literal){touched[0]}").split()
    return any(
        repository.attempt(root, "merge-tree", "--write-tree", commit, tip)
        == repository.run(root, "rev-parse", f"{commit}^{{tree}}")
        for commit in dict.fromkeys((mainline, *later[:_MOST_CANDIDATES]))
    )
