"""Bringing a worktree's work into the current branch.

The result is built without touching either checkout, and the branch is then fast-forwarded to it. So a
conflict leaves nothing to undo.
"""

from pathlib import Path

from agent_pacer import git, wording
from agent_pacer.errors import PacerError
from agent_pacer.worktrees import commits, files, occasions, repository, rescue, work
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


def land(store: WorktreeStore, gate: Gate, worktree: Worktree, checkout: Path, *, force: bool) -> str:
    """Returns what became of the worktree. Raises PacerError if nothing has changed."""
    registration = store.repository.registration(worktree.folder)
    if registration is None or not worktree.stands:
        merging = "".join(f"; `git merge {rescue.reference(worktree, one)}` takes a commit" for one in worktree.commits)
        raise PacerError(f"it has no worktree{merging}; `pacer worktree restore` brings back its files")
    if checkout.resolve() == worktree.folder.resolve():
        raise PacerError("this is that worktree; run the command in the checkout that the work should land in")
    if reason := gate.objection(worktree, *occasions.LANDABLE):
        raise PacerError(reason)
    if not force and (doubt := worktree.doubt):
        raise PacerError(f"{doubt}; --force lands it all the same")
    result = head = git.run(checkout, "rev-parse", "HEAD")
    # Commits that are merged elsewhere are still its work, and this branch may lack them.
    others = commits.targets(store.repository, worktree.source)
    others = [one for one in others if not (worktree.base and git.is_ancestor(checkout, registration.head or one, one))]
    found = work.find(store, worktree, registration, [*others, head])
    if inner := [name for name in found.uncommitted if (worktree.folder / name / ".git").exists()]:
        raise PacerError(f"the repository in {wording.some(inner, _NAMED_FILES)} has changes that only you can commit")
    hidden = list(files.invisible(worktree, [worktree.folder], store.root, most=rescue.MAX_FILES).work)
    if hidden and not found.describe():
        raise PacerError(f"its only work is in files that git does not show: {wording.some(hidden, _NAMED_FILES)}")
    with_edits = _with_edits(found, found.tree())
    for tip in filter(None, [found.abandoned, with_edits]):
        result = _combine(checkout, result, tip, found)
    if result != head:
        _advance(checkout, head, result)
    if with_edits != found.head:  # so that, once it is restored or resumed, only newer work is left to land
        git.run(worktree.folder, "reset", "--quiet", with_edits)
    if stays := gate.remove(worktree, occasions.LANDED):
        return f"Its worktree stays, as {stays}."
    left_out = f", with files that git does not show: {wording.some(hidden, _NAMED_FILES)}" if hidden else ""
    return f"Its worktree is in the trash{left_out}."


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
        own = [
            line.split()
            for line in git.run(checkout, "rev-list", "--reverse", "--parents", f"{found.fork}..{tip}").split("\n")
        ]
        merged_in = [parent for _, _, *others in own for parent in others]
        if not merged_in:
            for commit, parent in own:
                onto = _pick(checkout, onto, parent, commit)
            return onto
        if not any(git.is_ancestor(checkout, parent, onto) for parent in merged_in):  # or someone has made it ready
            return _pick(checkout, onto, found.fork, tip, like=own[0][0])
    if git.is_ancestor(checkout, onto, tip):
        return tip
    tree, worktree = _merged(checkout, onto, tip), found.worktree
    message = f"Merge {worktree.name}" + (f": {worktree.task}" if worktree.task else "")
    return onto if tree == _tree_of(checkout, onto) else _commit(checkout, tree, [onto, tip], message)


def _pick(checkout: Path, onto: str, since: str, commit: str, like: str | None = None) -> str:
    """Adds one commit with the changes from `since` to `commit`, and that commit's author and message."""
    # Giving our side that parent makes the merge a cherry-pick.
    ours = git.run(checkout, "commit-tree", "-p", since, "-m", "ours", f"{onto}^{{tree}}")
    tree = _merged(checkout, ours, commit)
    *author, message = git.run(checkout, "show", "--no-patch", "--format=%an%n%ae%n%aI%n%B", like or commit).split(
        "\n", 3
    )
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
            cure = "in its worktree, commit the work and merge your branch, and then land it again"
            raise PacerError(f"it conflicts in {wording.some(conflicts, _NAMED_FILES)}; {cure}") from None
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
