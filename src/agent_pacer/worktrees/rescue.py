"""Saving what only a worktree holds, and bringing it back."""

import os
import shutil
from pathlib import Path

from agent_pacer.errors import PacerError
from agent_pacer.worktrees import findings, repository, submodules
from agent_pacer.worktrees.records import Shelf, Worktree

MAX_BYTES = 100 * 1000 * 1000
MAX_FILES = 10_000
MARKER = "PACER-KEPT.txt"


def save(shelf: Shelf, worktree: Worktree, *, mirror: bool = False) -> None:
    """Afterwards `kept_because` says why the worktree itself must stay, if it must. Hold its lock.

    With `mirror`, a file that the agent has since deleted is dropped. That is safe only while the client
    cannot be removing the worktree.
    """
    try:
        _save_commits(shelf, worktree)
        if (worktree.folder / ".git").exists():
            worktree.kept_because = _save_files(shelf, worktree, mirror)
    except (OSError, repository.GitError) as error:
        worktree.kept_because = f"its work could not be saved ({error})"
    shelf.save(worktree)


def mark(shelf: Shelf, worktree: Worktree) -> None:
    """Hook scripts cannot hold off the client's cleanup, but anything in `git status` does.

    The marker is a file that git was told to expect and that is not there, so no commit can take it in.
    """
    folder = worktree.folder
    if not (folder / ".git").exists():
        return
    at_risk = worktree.kept_because and worktree.head == worktree.base
    needed = at_risk and set(findings.changes(worktree, shelf.repository.root)) <= {MARKER}
    marked = repository.names(folder, "ls-files", "--deleted", MARKER)
    if marked and not needed:  # it would be in the way of a stash or a rebase
        repository.run(folder, "rm", "--cached", "--quiet", MARKER)
    elif needed and not marked:
        (folder / MARKER).touch()
        repository.run(folder, "add", "--force", "--intent-to-add", MARKER)
        (folder / MARKER).unlink()


def saved_files(shelf: Shelf, name: str) -> list[Path]:
    return [path for path in sorted(shelf.files(name).rglob("*")) if path.is_symlink() or path.is_file()]


def holds_anything(shelf: Shelf, worktree: Worktree) -> bool:
    return bool(worktree.commits or saved_files(shelf, worktree.name))


def reference(worktree: Worktree, commit: str) -> str:
    return f"refs/pacer/{worktree.name}/{commit[:12]}"


def restore(shelf: Shelf, worktree: Worktree, target: Path) -> str:
    """Makes `target` a worktree with the work in it, and returns the commit that it is at."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise PacerError(f"{target} is not empty. Name a new folder.")
    root, standing = shelf.repository.root, (worktree.folder / ".git").exists()
    if standing:
        save(shelf, worktree)
    moved = [worktree.head] if standing and worktree.head != worktree.base else []
    candidates = (*moved, *worktree.commits, worktree.head, worktree.base, "HEAD")
    start = next(filter(None, (repository.commit(root, one) for one in candidates if one)), "HEAD")
    with shelf.lock():
        repository.run(root, "worktree", "add", "--detach", "--", target.absolute(), start)
    for path in saved_files(shelf, worktree.name):
        saved = path.relative_to(shelf.files(worktree.name))
        copy(worktree.folder / saved if os.path.lexists(worktree.folder / saved) else path, target, saved)
        if saved.match(".git/HEAD"):  # a repository needs this folder, even when it is empty
            (target / saved.with_name("refs")).mkdir(exist_ok=True)
    if standing:
        invisible = findings.invisible_files(worktree, submodules.checkouts(worktree.folder), root)
        for name in (*findings.changes(worktree, root), *dict(invisible)):
            if name != MARKER and os.path.lexists(worktree.folder / name):
                copy(worktree.folder / name, target, Path(name))
            else:
                (target / name).unlink(missing_ok=True)
    return start


def lost_commits(shelf: Shelf, worktree: Worktree) -> list[str]:
    """Rescued ones that this repository lacks, as a fresh clone of it would."""
    return [commit for commit in worktree.commits if not repository.commit(shelf.repository.root, commit)]


def follow_move(shelf: Shelf, others: list[Shelf]) -> None:
    """Takes over what was rescued under a path that is gone, where this repository has its commits."""
    for old in (other for other in others if not other.repository.root.exists()):
        for worktree in old.all():
            based_here = worktree.base and repository.commit(shelf.repository.root, worktree.base)
            if based_here and holds_anything(old, worktree) and not lost_commits(shelf, worktree):
                worktree.path = str(shelf.repository.worktrees / worktree.name)
                with shelf.lock(worktree.name):
                    if shelf.load(worktree.name) is None:
                        old.save(worktree)
                        (old.folder / worktree.name).rename(shelf.folder / worktree.name)


def drop(shelf: Shelf, worktree: Worktree) -> None:
    if worktree.folder.exists():
        raise PacerError(
            f"{worktree.name} still stands at {worktree.path}. Remove it with `git worktree remove` first."
        )
    for commit in worktree.commits:
        repository.run(shelf.repository.root, "update-ref", "-d", reference(worktree, commit))
    shelf.forget(worktree.name)


def copy(source: Path, root: Path, name: Path) -> None:
    """Never through a link, and never leaving half a file where a whole one was."""
    target = root / name
    for parent in reversed(name.parents[:-1]):
        if (root / parent).is_symlink() or (root / parent).is_file():
            (root / parent).unlink()
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir() and not source.is_symlink():
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
        return
    draft = target.with_name(".pacer-draft")
    draft.unlink(missing_ok=True)
    shutil.copy2(source, draft, follow_symlinks=False)
    if target.is_dir() and not target.is_symlink():
        shutil.rmtree(target)
    draft.replace(target)


def _save_commits(shelf: Shelf, worktree: Worktree) -> None:
    root, registration = shelf.repository.root, shelf.repository.registration(worktree.folder)
    if registration is None:
        return
    worktree.head = repository.commit(root, registration.head) or worktree.head
    newest_first = dict.fromkeys((worktree.head, *registration.visited[::-1]))
    visited = [commit for commit in newest_first if commit and commit != worktree.base]
    if not visited:
        return
    elsewhere = ("--not", "--branches", "--tags", "--remotes")
    loose = {*repository.run(root, "rev-list", "--ignore-missing", *visited, *elsewhere).split(), *worktree.commits}
    candidates = [commit for commit in dict.fromkeys((*visited, *worktree.commits)) if commit in loose]
    if not candidates:
        return
    tips = repository.run(root, "merge-base", "--independent", *candidates).split()
    for tip in set(tips) - set(worktree.commits):
        repository.run(root, "update-ref", reference(worktree, tip), tip)
    superseded, worktree.commits = set(worktree.commits) - set(tips), [one for one in candidates if one in tips]
    for ancestor in superseded:
        repository.run(root, "update-ref", "-d", reference(worktree, ancestor))


def _save_files(shelf: Shelf, worktree: Worktree, mirror: bool) -> str | None:
    """Returns why that is not enough, if it is not."""
    names: set[Path] = set()
    total, store = 0, shelf.files(worktree.name)
    checkouts = submodules.checkouts(worktree.folder)
    for name, size in findings.invisible_files(worktree, checkouts, shelf.repository.root):
        names.add(Path(name))
        total += size
        if total > MAX_BYTES or len(names) > MAX_FILES:
            return f"its ignored files are over {MAX_BYTES // 1_000_000} MB or {MAX_FILES:,} files"
    for path in names:
        source = worktree.folder / path
        # A copy is up to date if it was made after the last change.
        if not os.path.lexists(store / path) or (store / path).lstat().st_ctime_ns <= source.lstat().st_ctime_ns:
            copy(source, store, path)
    for saved in saved_files(shelf, worktree.name) if mirror else ():
        if saved.relative_to(store) not in names:
            saved.unlink()
    registration = shelf.repository.registration(worktree.folder)
    inner = registration and submodules.with_own_commits(worktree, checkouts, registration.admin)
    return f"its submodule {inner} has commits of its own" if inner else None
