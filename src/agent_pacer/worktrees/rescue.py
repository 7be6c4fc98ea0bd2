"""Saving the work that the client would delete with a worktree. It is kept until a person drops it."""

import os
import shutil
import uuid
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from agent_pacer import git
from agent_pacer.worktrees import commits, files, records, submodules
from agent_pacer.worktrees.processes import Processes
from agent_pacer.worktrees.records import Worktree, WorktreeStore

MAX_BYTES = 100 * 1000 * 1000
MAX_FILES = 10_000


def save(store: WorktreeStore, worktree: Worktree, *, mirror: bool = False) -> list[str]:
    """Returns its build output. Afterwards `kept_because` says why the worktree must stay, if it must.

    With `mirror`, a file that the agent has since deleted is dropped. That is safe only while the client
    cannot be removing the worktree. The caller holds the worktree's lock, and saves its record.
    """
    try:
        if not (registration := store.repository.registration(worktree.folder)):
            return []
        worktree.head = registration.head or worktree.head
        work, worktree.amended = commits.left_behind(registration, worktree)
        _pin(store, worktree, list(dict.fromkeys(work + worktree.commits)) if worktree.is_rescue_final else work)
        if not worktree.stands:
            return []
        checkouts = submodules.checkouts(worktree.folder)
        found = files.invisible(worktree, checkouts, store.root, most=MAX_FILES)
        unsaved = _save_files(store, worktree, found.work, mirror)
        worktree.kept_because = unsaved or submodules.unpublished(worktree, checkouts, registration.admin)
        return found.build_output
    except (OSError, git.GitError) as error:
        worktree.kept_because = f"its work could not be saved ({error})"
        return []


def copy_build_output(store: WorktreeStore, worktree: Worktree, names: list[str]) -> None:
    """For when the client will delete it. Past the limits it is let go, as it can be built again."""
    sizes: dict[str, int] = {}
    for path, size in (one for name in names for one in files.agents_files(str(worktree.folder / name), worktree)):
        sizes[os.path.relpath(path, worktree.folder)] = size
        if len(sizes) > MAX_FILES:
            break
    _copy_all(worktree.folder, store.build_output(worktree.name), sizes if _fits(sizes) else (), mirror=True)


def files_in(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.rglob("*")) if path.is_symlink() or path.is_file()]


def saved_files(store: WorktreeStore, name: str) -> list[Path]:
    return files_in(store.files(name))


def holds_anything(store: WorktreeStore, worktree: Worktree) -> bool:
    return bool(worktree.commits or saved_files(store, worktree.name))


def reference(worktree: Worktree, commit: str) -> str:
    return f"refs/pacer/{worktree.name}/{commit[:12]}"


def lost_commits(store: WorktreeStore, worktree: Worktree) -> list[str]:
    """Rescued ones that this repository lacks, as a fresh clone of it would."""
    return [commit for commit in worktree.commits if not git.commit(store.root, commit)]


def set_aside(store: WorktreeStore, worktree: Worktree) -> None:
    """Frees its name for a new worktree. What was rescued under that name stays, under a numbered one."""
    if not holds_anything(store, worktree):
        store.forget(worktree.name)
        return
    worktree.state, worktree.is_rescue_final = "gone", True
    store.save(worktree)
    renamed = replace(worktree, name=records.free_name(worktree.name, store.folder), commits=[])
    _pin(store, renamed, [one for one in worktree.commits if one not in lost_commits(store, worktree)])
    (store.folder / worktree.name).rename(store.folder / renamed.name)
    _pin(store, worktree, [])


def discard(store: WorktreeStore, worktree: Worktree) -> None:
    """For when the trash holds all of it."""
    _pin(store, worktree, [])
    store.forget(worktree.name)


def follow_move(store: WorktreeStore, others: list[WorktreeStore]) -> None:
    """Takes over the records and rescued work under a path that is gone, where this repository has its commits."""
    for old in (other for other in others if store.repository.exists and not other.root.exists()):
        for worktree in old.all():
            start = worktree.base or worktree.head
            based_here = start and git.commit(store.root, start)
            worktree.path = str(store.repository.worktrees / worktree.folder.name)
            if based_here and (worktree.stands or holds_anything(old, worktree)) and not lost_commits(store, worktree):
                with store.lock(worktree.name):
                    if store.load(worktree.name) is None:
                        old.save(worktree)
                        (old.folder / worktree.name).rename(store.folder / worktree.name)


def copy(source: Path, root: Path, name: Path, *, drafts: Path | None = None) -> None:
    """Never through a link, and never leaving half a file under `root`. `drafts` is a folder on the same disk."""
    target = root / name
    for parent in reversed(name.parents[:-1]):
        if (root / parent).is_symlink() or (root / parent).is_file():
            (root / parent).unlink()
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir() and not source.is_symlink():
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
        return
    draft = (drafts or target.parent) / f".pacer-{uuid.uuid4().hex}"
    try:
        shutil.copy2(source, draft, follow_symlinks=False)
        if target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _pin(store: WorktreeStore, worktree: Worktree, tips: list[str]) -> None:
    updates = [f"update {reference(worktree, one)} {one}\n" for one in tips if one not in worktree.commits]
    updates += [f"delete {reference(worktree, one)}\n" for one in worktree.commits if one not in tips]
    if updates:
        git.run(store.root, "update-ref", "--stdin", stdin="".join(updates))
    worktree.commits = tips


def _fits(sizes: dict[str, int]) -> bool:
    return sum(sizes.values()) <= MAX_BYTES and len(sizes) <= MAX_FILES


def _save_files(store: WorktreeStore, worktree: Worktree, sizes: dict[str, int], mirror: bool) -> str | None:
    """Returns why that is not enough, if it is not."""
    if not _fits(sizes):
        return f"its ignored files are over {MAX_BYTES // 1_000_000} MB or {MAX_FILES:,} files"
    # Asked first, so that a writer that has ended by now has nothing more to add to the copy.
    user = Processes().user_of(worktree) if sizes else None
    _copy_all(worktree.folder, store.files(worktree.name), sizes, mirror=mirror and not worktree.is_rescue_final)
    return user and f"a process may still be writing in it ({user})"


def _copy_all(folder: Path, copies: Path, names: Iterable[str], *, mirror: bool) -> None:
    wanted = set(map(Path, names))
    for name in wanted:
        if not _is_current(copies / name, folder / name):
            copy(folder / name, copies, name, drafts=copies.parent)
    for saved in files_in(copies) if mirror else ():
        if saved.relative_to(copies) not in wanted:
            saved.unlink()


def _is_current(saved: Path, source: Path) -> bool:
    if not os.path.lexists(saved):
        return False
    ours, theirs = saved.lstat(), source.lstat()
    alike = (ours.st_size, ours.st_mtime_ns) == (theirs.st_size, theirs.st_mtime_ns)
    return alike and ours.st_ctime_ns > theirs.st_ctime_ns
