"""Bringing a worktree's work into the current branch.

The result is built without touching either checkout, and the branch is then fast-forwarded to it. So a
conflict leaves nothing to undo.
"""

from pathlib import Path

from agent_pacer import git, wording
from agent_pacer.errors import PacerError
from agent_pacer.worktrees import commits, occasions, repository, work
from agent_pacer.worktrees.gate import Gate
from agent_pacer.worktrees.records import Worktree, WorktreeStore
from agent_pacer.worktrees.work import Work

_NAMED_FILES = 5


def target_branch(checkout: Path) -> str:
    if operation := repository.operation(checkout):
        raise PacerError(f"{checkout} is in the middle of {operation}. Finish or abort that first.")
    if not (branch := git.branch(checkout)):
        raise PacerError(f"{checkout} is on no branch. Switch to the one that the work should land on.")
    return branch


def land(store: WorktreeStore, gate: Gate, worktree: Worktree, checkout: Path, *, force: bool) -> str | None:
    """Returns why the worktree stays although its work has landed. Raises PacerError if nothing has changed."""
    registration = store.repository.registration(worktree.folder)
    if registration is None or not worktree.stands:
        raise PacerError("it has no worktree; `pacer worktree restore` makes one")
    if checkout.resolve() == worktree.folder.resolve():
        raise PacerError("this is that worktree; run the command in the checkout that the work should land in")
    if reason := gate.objection(worktree, *occasions.LANDABLE):
        raise PacerError(reason)
    if not force and (doubt := worktree.doubt):
        raise PacerError(f"{doubt}; --force lands it all the same")
    found = work.find(store, worktree, registration, commits.targets(store.repository, worktree.source))
    if inner := [name for name in found.uncommitted if (worktree.folder / name / ".git").exists()]:
        raise PacerError(f"the repository in {wording.some(inner, _NAMED_FILES)} has changes that only you can commit")
    result = head = git.run(checkout, "rev-parse", "HEAD")
    tree = found.tree()
    for tip in filter(None, [found.abandoned, _with_edits(found, tree)]):
        result = _combine(checkout, result, tip, found)
    if result != head:
        _advance(checkout, head, result)
    return gate.remove(worktree, occasions.LANDED)


def _with_edits(found: Work, tree: str) -> str:
    folder = found.worktree.folder
    if tree == _tree_of(folder, found.head):
        return found.head
    return _commit(folder, tree, [found.head], found.worktree.task or f"Uncommitted work from {found.worktree.name}")


def _combine(checkout: Path, onto: str, tip: str, found: Work) -> str:
    if git.is_ancestor(checkout, tip, onto) or tip == found.fork:
        return onto
    if not git.is_ancestor(checkout, found.fork, onto) and git.is_ancestor(checkout, found.fork, tip):
        # It started from commits that this branch lacks, such as the remote's newest, which are not its work.
        for commit in git.run(checkout, "rev-list", "--reverse", "--first-parent", f"{found.fork}..{tip}").split():
            onto = _pick(checkout, onto, commit)
        return onto
    if git.is_ancestor(checkout, onto, tip):
        return tip
    tree, worktree = _merged(checkout, onto, tip), found.worktree
    message = f"Merge {worktree.name}" + (f": {worktree.task}" if worktree.task else "")
    return onto if tree == _tree_of(checkout, onto) else _commit(checkout, tree, [onto, tip], message)


def _pick(checkout: Path, onto: str, commit: str) -> str:
    # Giving our side the commit's own parent makes the merge a cherry-pick.
    ours = git.run(checkout, "commit-tree", "-p", f"{commit}^", "-m", "ours", f"{onto}^{{tree}}")
    tree = _merged(checkout, ours, commit)
    *author, message = git.run(checkout, "show", "--no-patch", "--format=%an%n%ae%n%aI%n%B", commit).split("\n", 3)
    env = dict(zip(("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"), author, strict=True))
    return onto if tree == _tree_of(checkout, onto) else _commit(checkout, tree, [onto], message, env)


def _merged(checkout: Path, ours: str, theirs: str) -> str:
    try:
        return git.run(
            checkout, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs
        ).rstrip("\0")
    except git.GitError as error:
        if error.status == 1 and error.output:
            conflicts = error.output.rstrip("\0").split("\0")[1:]
            raise PacerError(f"it conflicts in {wording.some(conflicts, _NAMED_FILES)}") from None
        raise PacerError(
            "landing it takes a merge, which needs git 2.38" if error.status == 129 else str(error)
        ) from None


def _commit(checkout: Path, tree: str, parents: list[str], message: str, env: dict[str, str] | None = None) -> str:
    signing = ["--gpg-sign"] * (git.attempt(checkout, "config", "--type=bool", "commit.gpgSign") == "true")
    options = (word for parent in parents for word in ("-p", parent))
    return git.run(checkout, "commit-tree", *signing, *options, tree, stdin=f"{message.rstrip()}\n", env=env)


def _advance(checkout: Path, head: str, result: str) -> None:
    incoming = set(git.names(checkout, "diff", "--name-only", "--no-renames", head, result))
    dirty = (
        entry[3:] for entry in git.names(checkout, "status", "--porcelain", "--no-renames", "--untracked-files=all")
    )
    if overlap := sorted(incoming.intersection(dirty)):
        raise PacerError(
            f"you have uncommitted changes in {wording.some(overlap, _NAMED_FILES)}; commit or stash them first"
        )
    git.run(checkout, "-c", "merge.autoStash=false", "merge", "--ff-only", "--no-overwrite-ignore", "--quiet", result)


def _tree_of(folder: Path, commit: str) -> str:
    return git.run(folder, "rev-parse", f"{commit}^{{tree}}")
