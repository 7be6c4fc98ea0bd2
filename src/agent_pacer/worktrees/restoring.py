"""Bringing back a worktree from the trash, or rescued work."""

import contextlib
import os
import shutil
from pathlib import Path

from agent_pacer import git
from agent_pacer.client import layout
from agent_pacer.errors import PacerError
from agent_pacer.worktrees import commits, files, rescue, submodules
from agent_pacer.worktrees.records import Worktree, WorktreeStore
from agent_pacer.worktrees.trash import Entry, Trash

_POINTERS = ("gitdir", "commondir", "locked")  # in git's record, what belongs to its place and not to its work


def from_trash(store: WorktreeStore, name: str, target: Path) -> list[str]:
    """Returns the commits that it also had, and that its checkout does not reach."""
    _require_room(target)
    with Trash(store.repository).taking(name) as (entry, place):
        start = (
            entry.worktree.head if (place / "git").exists() else _start(store, [*entry.commits, entry.worktree.head])
        )
        is_whole = (place / "tree").exists()
        _add(store, target, start or "HEAD", checkout=not is_whole)
        if (place / "git").exists():
            _bring_record(place / "git", target, with_index=is_whole)
        _bring_branches(store, entry, target)
        if is_whole:
            _bring_tree(place / "tree", target)
        else:
            _lay_over(place / "files", target)
        logged = git.run(target, "rev-list", "--walk-reflogs", "HEAD").split()
        others = [one for one in entry.commits if not git.is_ancestor(target, one, "HEAD")]
        for commit in (one for one in others if one not in logged):  # their pins are about to go
            if not git.run(store.root, "for-each-ref", "--count=1", f"--contains={commit}", "refs/heads"):
                git.run(store.root, "update-ref", f"refs/heads/{_spare_name(entry, commit)}", commit)
        _adopt(store, entry.worktree, target)
    return others


def from_rescue(store: WorktreeStore, worktree: Worktree, target: Path, *, build_output: Entry | None) -> list[str]:
    """Makes `target` a copy of the work, and returns the rescued commits that it does not reach."""
    _require_room(target)
    registration = store.repository.registration(worktree.folder) if worktree.state != "gone" else None
    loose = commits.left_behind(registration, worktree)[0] if registration else worktree.commits
    head = registration.head if registration else worktree.head
    moved = [head] if registration and head != worktree.base else []
    start = _start(store, [*moved, *loose, head, worktree.base]) or "HEAD"
    _add(store, target, start, checkout=True)
    if build_output:
        _lay_over(Trash(store.repository).folder / build_output.name / "files", target)
    _lay_over(store.files(worktree.name), target)
    if registration and worktree.stands:
        _copy_current(store, worktree, target)
    return [one for one in loose if one != start]


def _require_room(target: Path) -> None:
    if os.path.lexists(target) and (not target.is_dir() or any(target.iterdir())):
        raise PacerError(f"{target} is not empty. Name a new folder with --to.")


def _start(store: WorktreeStore, candidates: list[str | None]) -> str | None:
    return next((one for one in candidates if one and git.commit(store.root, one)), None)


def _add(store: WorktreeStore, target: Path, commit: str, *, checkout: bool) -> None:
    with store.lock():
        git.run(store.root, "worktree", "add", "--detach", *["--no-checkout"] * (not checkout), "--", target, commit)


def _bring_record(saved: Path, target: Path, *, with_index: bool) -> None:
    """It is copied, so that the trash stays whole until the folder itself has moved."""
    admin = Path(git.run(target, "rev-parse", "--absolute-git-dir"))
    for part in saved.iterdir():
        if part.name not in _POINTERS and (with_index or part.name != "index"):
            shutil.rmtree(admin / part.name, ignore_errors=True)
            rescue.copy(part, admin, Path(part.name))


def _bring_branches(store: WorktreeStore, entry: Entry, target: Path) -> None:
    taken = {one.branch for one in store.repository.registrations() if one.path != target.resolve()}
    for name, commit in entry.branches.items():
        is_free = name not in taken and git.commit(store.root, f"refs/heads/{name}") in (None, commit)
        ref = f"refs/heads/{name if is_free else _spare_name(entry, commit)}"
        git.run(store.root, "update-ref", ref, commit)
        if name == entry.checked_out and not is_free:
            git.run(target, "symbolic-ref", "HEAD", ref)


def _spare_name(entry: Entry, commit: str) -> str:
    return f"restored/{entry.name}-{commit[:7]}"


def _bring_tree(tree: Path, target: Path) -> None:
    shutil.move(target / ".git", tree / ".git")
    target.rmdir()
    shutil.move(tree, target)
    if git.paths(target, "modules")[0].exists():  # submodules point at their old place, which this mends
        with contextlib.suppress(git.GitError):
            git.run(target, "submodule", "absorbgitdirs")


def _lay_over(saved: Path, target: Path) -> None:
    for path in rescue.files_in(saved):
        name = path.relative_to(saved)
        rescue.copy(path, target, name)
        if name.match(".git/HEAD"):  # a repository needs this folder, even when it is empty
            (target / name.with_name("refs")).mkdir(exist_ok=True)


def _copy_current(store: WorktreeStore, worktree: Worktree, target: Path) -> None:
    invisible = files.invisible(worktree, submodules.checkouts(worktree.folder), store.root, most=10**9)
    saved = (str(path.relative_to(store.files(worktree.name))) for path in rescue.saved_files(store, worktree.name))
    changed = files.changes(worktree, store.root)
    for name in dict.fromkeys((*saved, *changed, *invisible.work, *invisible.build_output)):
        if os.path.lexists(worktree.folder / name):
            rescue.copy(worktree.folder / name, target, Path(name))
        elif name in changed:
            (target / name).unlink(missing_ok=True)


def _adopt(store: WorktreeStore, worktree: Worktree, target: Path) -> None:
    """Back in an agent's place it is listed again, and is never removed unprompted."""
    if layout.agent_worktree(str(target)) == str(target):
        if earlier := store.load(target.name):
            rescue.set_aside(store, earlier)
        worktree.name, worktree.path, worktree.state = target.name, str(target), "kept"
        worktree.seen_ns, worktree.commits, worktree.amended, worktree.is_rescue_final = None, [], [], False
        store.save(worktree)
