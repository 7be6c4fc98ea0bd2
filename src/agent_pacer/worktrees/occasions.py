"""The occasions on which pacer removes a worktree, and what it must be sure of on each."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from agent_pacer import git, places, wording
from agent_pacer.client import layout
from agent_pacer.worktrees import commits, files, processes, repository, submodules
from agent_pacer.worktrees.processes import Processes
from agent_pacer.worktrees.records import Worktree, WorktreeStore
from agent_pacer.worktrees.repository import Registration

SPARE_LOCK = "pacer"
IDLE_DAYS = 7
_SETTLING_SECONDS = 300  # the client makes a worktree, and only then locks it
TOO_NEW = "it is new, and a client is running here"


@dataclass
class Candidate:
    store: WorktreeStore
    worktree: Worktree
    registration: Registration
    processes: Processes


type Check = Callable[[Candidate], str | None]  # why it must stay


def _foreign(one: Candidate) -> str | None:
    worktree = one.worktree
    if layout.agent_worktree(worktree.path) != worktree.path or worktree.folder.is_symlink():
        return "it is not an agent's"
    if places.project_root(worktree.folder.parents[2]) != one.store.root:
        return "this repository was moved or copied away from it; run `git worktree repair .claude/worktrees/*`"
    if worktree.stands and one.registration.admin.parent.parent.resolve() != one.store.repository.common:
        return "it belongs to another repository"
    if one.registration.lock not in (None, SPARE_LOCK) and one.registration.client is None:
        return "someone has locked it"
    return None


def _missing(one: Candidate) -> str | None:
    return None if one.worktree.stands else "its folder is missing; if you moved it, run `git worktree repair` there"


def _live(one: Candidate) -> str | None:
    if processes.is_owned_elsewhere(one.registration):
        return None
    client = one.registration.client
    locked = client and processes.is_running(client, since=_changed(one.registration.admin / "locked"))
    return "its agent may still be running" if locked or processes.is_held(one.worktree) else None


def _owner_unseen(one: Candidate) -> str | None:
    worktree, registration = one.worktree, one.registration
    may_be_live = registration.lock is not None or worktree.state in ("building", "live")
    if may_be_live and processes.is_owned_elsewhere(registration):
        return "its agent may still be running, on another machine or in a container"
    unknown = not (registration.client or worktree.agent or worktree.made_by == "pacer")
    return (
        TOO_NEW if unknown and may_be_starting(one.store, one.processes, _changed(worktree.folder / ".git")) else None
    )


def _in_use(one: Candidate) -> str | None:
    user = one.processes.user_of(one.worktree)
    return user and f"a process is working in it ({user})"


def _not_idle(one: Candidate) -> str | None:
    worktree = one.worktree
    if worktree.seen_ns is None:
        return "pacer did not see it made"
    if processes.is_owned_elsewhere(one.registration) or processes.is_running(worktree.holder, worktree.held_since):
        return "its session may still be open"
    return "it is recent" if time.time() - worktree.seen_ns / 1e9 < IDLE_DAYS * 86_400 else None


def touched(one: Candidate) -> str | None:
    moved = one.registration.head != one.worktree.head
    return (
        "someone has touched it"
        if moved or files.touched_since(one.worktree.folder, one.worktree.seen_ns or 0)
        else None
    )


def _mid_operation(one: Candidate) -> str | None:
    operation = repository.operation(one.worktree.folder)
    return operation and f"it is in the middle of {operation}"


def _uncommitted(one: Candidate) -> str | None:
    changed = files.changes(one.worktree, one.store.root)
    return f"it has {wording.counted(len(changed), 'uncommitted file')}" if changed else None


def _moved(one: Candidate) -> str | None:
    worktree = one.worktree
    tip = worktree.branch and git.commit(one.store.root, f"refs/heads/{worktree.branch}")
    return None if one.registration.head == worktree.base and tip in (None, worktree.base) else "it has commits"


def _inner_commits(one: Candidate) -> str | None:
    return submodules.unpublished(one.worktree, submodules.checkouts(one.worktree.folder), one.registration.admin)


def _unmerged(one: Candidate) -> str | None:
    tips = [one.registration.head, *commits.logged(one.store.root, one.worktree.branch)[:1]]
    return count_unmerged(one.store, [tip for tip in tips if tip], one.worktree.source)


def _left_commits(one: Candidate) -> str | None:
    others = set(commits.left_behind(one.registration, one.worktree)[0]) - {one.registration.head}
    return "it has left commits on no branch, which `pacer worktree diff` shows" if others else None


def count_unmerged(store: WorktreeStore, tips: list[str], source: str | None) -> str | None:
    count = commits.unmerged(store.root, tips, commits.targets(store.repository, source))
    return f"it has {wording.counted(count, 'unmerged commit')}" if count else None


def may_be_starting(store: WorktreeStore, running: Processes, made: float) -> bool:
    checkouts = [store.root, *(one.path for one in store.repository.registrations())]
    return time.time() - made < _SETTLING_SECONDS and running.has_client_in(checkouts)


def _changed(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return 0


@dataclass(frozen=True)
class Occasion:
    reason: str  # for the trash's list
    checks: tuple[Check, ...]  # whether pacer may touch it
    contents: tuple[Check, ...] = ()  # these run again after teardown, which takes time
    for_good: bool = False


_CLEAN = (_mid_operation, _uncommitted)
_UNUSED = (_foreign, _missing, _live, _owner_unseen, _in_use)

RELEASED = Occasion("its agent left no work in it", (_foreign, _missing), (*_CLEAN, _moved), for_good=True)
STALE_SPARE = Occasion("it was out of date", (_foreign, _missing, _in_use, touched), (_uncommitted,), for_good=True)
HALF_BUILT = Occasion("it was never finished", (_foreign, _live, _in_use), for_good=True)
IDLE = Occasion(
    f"it was merged, and idle for {IDLE_DAYS} days",
    (_not_idle, *_UNUSED, touched),
    (*_CLEAN, _inner_commits, _unmerged, _left_commits),
)
COLLECTED = Occasion("`gc` found nothing unmerged or uncommitted", _UNUSED, (*_CLEAN, _inner_commits, _unmerged))
LANDED = Occasion("it was landed", (*_UNUSED, _left_commits))
DROPPED = Occasion("it was dropped", (_foreign, _live, _in_use))

LANDABLE = (_foreign, _missing, _live, _owner_unseen, _mid_operation, _inner_commits)
