"""A worktree's commits: which it has been at, which it left behind, and which are merged."""

from itertools import pairwise
from pathlib import Path

from agent_pacer import git
from agent_pacer.worktrees.records import Worktree
from agent_pacer.worktrees.repository import Registration, Repository

_MOST_CANDIDATES = 30
_IN_PROGRESS = ("ORIG_HEAD", "MERGE_HEAD", "MERGE_AUTOSTASH", "REBASE_HEAD", "CHERRY_PICK_HEAD", "BISECT_HEAD")
_OWN_REFS = ("--glob=refs/bisect/*", "--glob=refs/worktree/*", "--glob=refs/amended/*")


def left_behind(registration: Registration, worktree: Worktree) -> tuple[list[str], list[str]]:
    """The tips of what only this worktree's history reaches, newest first: those that are work, and those amended."""
    root, log = registration.repository.root, _reflog(registration)
    amended = {before for (_, action), (before, _) in pairwise(log) if action.startswith("commit (amend)")}
    amended.discard(registration.head or "")
    visited = [registration.head, *(commit for commit, _ in log), *worktree.commits]
    candidates = [commit for commit in dict.fromkeys(visited) if commit and commit != worktree.base]
    if not candidates:
        return [], []
    elsewhere = ("--not", "--branches", "--tags", "--remotes")
    loose = set(git.run(root, "rev-list", "--ignore-missing", *candidates, *elsewhere).split())
    tips = git.tips(root, [commit for commit in candidates if commit in loose])
    return [one for one in tips if one not in amended], [one for one in tips if one in amended]


def every_tip(registration: Registration, branch: str | None) -> list[str]:
    """Enough commits to reach all that git's record of the worktree, and its branch's log, refer to."""
    admin, listing = registration.admin, ("rev-list", "--no-walk", "--ignore-missing")
    found = [commit for commit, _ in _reflog(registration)] + logged(admin, branch)
    found += git.run(admin, *listing, "HEAD", *_IN_PROGRESS, *_OWN_REFS, "--").split()
    for path in git.paths(admin, "rebase-merge/autostash", "rebase-apply/autostash"):  # which no ref reaches
        if path.exists():
            with path.open("rb") as file:
                found += git.run(admin, *listing, "--stdin", stdin=file).split()
    return git.tips(admin, found)


def logged(folder: Path, branch: str | None) -> list[str]:
    """Every commit that the branch is or was at."""
    tip = branch and git.commit(folder, f"refs/heads/{branch}")
    return [tip, *git.run(folder, "rev-list", "--walk-reflogs", f"refs/heads/{branch}", "--").split()] if tip else []


def targets(repository: Repository, source: str | None) -> list[str]:
    """What a commit must be in to count as merged: the branch that it came from, or the default branch."""
    local = git.commit(repository.root, f"refs/heads/{source}") if source else None
    default = repository.copies_of(repository.default_branch) if repository.default_branch else []
    return list(dict.fromkeys(filter(None, [local, *default])))


def unmerged(root: Path, tips: list[str], into: list[str]) -> int:
    """How many of the commits up to `tips` are in none of `into`, and were not squash-merged there."""

    def count(*commits: str) -> int:
        return int(git.run(root, "rev-list", "--count", *commits, "--not", *into)) if commits else 0

    return count(*(tip for tip in tips if count(tip) and not any(_squashed(root, tip, one) for one in into)))


def _reflog(registration: Registration) -> list[tuple[str, str]]:
    """Each commit that its HEAD has been at, with what took it there, newest first."""
    if not registration.head:  # git cannot show the log of a branch with no commit
        raise git.GitError(f"{registration.path} is on a branch that has no commit.")
    lines = git.run(registration.admin, "log", "--walk-reflogs", "--format=%H %gs", "HEAD", "--").split("\n")
    return [(commit, action) for commit, _, action in (line.partition(" ") for line in lines) if commit]


def _squashed(root: Path, tip: str, target: str) -> bool:
    """Whether the target has, or once had, a commit into which merging `tip` would change nothing."""
    fork = git.attempt(root, "merge-base", tip, target)
    touched = git.names(root, "diff", "--name-only", "--no-renames", fork, tip) if fork else []
    if not touched:
        return False
    later = git.run(root, "rev-list", "--reverse", target, f"^{fork}", "--", f":(literal){touched[0]}").split()
    # A merge driver can throw changes away, as `merge=ours` does, so each is made to report a conflict.
    drivers = (git.attempt(root, "config", "--name-only", "--get-regexp", r"^merge\..*\.driver$") or "").splitlines()
    merge = (*(word for key in drivers for word in ("-c", f"{key}=false")), "merge-tree", "--write-tree")
    for commit in dict.fromkeys((target, *later[:_MOST_CANDIDATES])):
        try:
            if git.run(root, *merge, commit, tip) == git.run(root, "rev-parse", f"{commit}^{{tree}}"):
                return True
        except git.GitError:  # a conflict, or a git older than 2.38
            continue
    return False
