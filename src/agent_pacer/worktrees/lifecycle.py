"""One agent's worktree, from the agent's start until its lead hears what became of it."""

import contextlib
import time
from pathlib import Path
from typing import TypedDict

from agent_pacer import git, places
from agent_pacer.record import Json
from agent_pacer.worktrees import commands, files, marker, processes, rescue
from agent_pacer.worktrees.gate import Gate
from agent_pacer.worktrees.occasions import SPARE_LOCK
from agent_pacer.worktrees.processes import Processes
from agent_pacer.worktrees.records import Ending, Verification, Worktree, WorktreeStore
from agent_pacer.worktrees.repository import Registration, Repository

_FRESH_SECONDS = 600
_WATCH_SECONDS = 0.25


class Tenant(TypedDict):
    """The agent that starts in a worktree."""

    agent: str
    session: str
    client: int
    task: str
    parents_folder: str


def adopt(store: WorktreeStore, path: Path, tenant: Tenant, policy: Json) -> list[str]:
    """Takes charge of the worktree that an agent starts in, and returns what went wrong with its setup."""
    with store.lock(path.name):
        worktree, registration = store.load(path.name), store.repository.registration(path)
        if registration is None:
            return []
        is_fresh = time.time() - (path / ".git").stat().st_mtime < _FRESH_SECONDS
        if worktree and (worktree.state == "gone" or (is_fresh and not processes.is_claimed(registration))):
            rescue.set_aside(store, worktree)  # a resumed workflow uses its names again
            worktree = None
        if worktree and worktree.agent not in (None, tenant["agent"]) and processes.is_held(worktree):
            return []  # a nested agent shares its parent's
        processes.claim(registration)
        if worktree is None:
            worktree = discover(registration)
            if is_fresh:  # an older one comes from before pacer knew of it, so anything in it may be work
                worktree.state, worktree.holder, worktree.base, worktree.seen_ns = (
                    "live",
                    tenant["client"],
                    worktree.head,
                    0,
                )
                allowed, worktree.problems = commands.runnable(store, policy)
                commands.set_up(store, worktree, allowed)
        if worktree.agent is None:
            parent = places.checkout(Path(tenant["parents_folder"]))
            is_related = parent and (parent == store.root or Repository(parent).common == store.repository.common)
            worktree.source = git.branch(parent if parent and is_related else store.root)
        problems, worktree.problems = worktree.problems, []
        worktree.agent, worktree.session, worktree.task = (
            tenant["agent"],
            tenant["session"],
            tenant["task"] or worktree.task,
        )
        worktree.state, worktree.holder, worktree.held_since = "live", tenant["client"], time.time()
        worktree.ending = worktree.verification = None
        _note_seen(store, worktree)
    return problems


def discover(registration: Registration) -> Worktree:
    """A record for a worktree that the client made."""
    path = registration.path
    made = (path / ".git").stat().st_mtime if (path / ".git").exists() else time.time()
    return Worktree(path.name, str(path), "kept", branch=f"worktree-{path.name}", head=registration.head, created=made)


def save_as_it_goes(store: WorktreeStore, path: Path, task: str | None = None) -> None:
    """For when the client will not wait for pacer before it cleans up."""
    with store.lock(path.name):
        if not (worktree := _find(store, path)):
            return
        worktree.task = worktree.task or task  # hook scripts learn it only after the agent's start
        built = rescue.save(store, worktree, mirror=True)
        if worktree.stands:
            with contextlib.suppress(OSError):  # build output is never a reason to keep it
                rescue.copy_build_output(store, worktree, built)
            marker.update(worktree, store.root)
        _note_seen(store, worktree)


def watch(store: WorktreeStore, path: Path) -> None:
    """Saves during the agent's commands too, as the client waits for no hook when one is interrupted."""
    pause = _WATCH_SECONDS
    while (
        (worktree := store.load(path.name)) and worktree.stands and processes.is_held(worktree) and not worktree.ending
    ):
        time.sleep(pause)
        started = time.monotonic()
        with store.lock(path.name), contextlib.suppress(git.GitError, OSError):  # the next hook tells of a failure
            if (worktree := store.load(path.name)) and Processes().user_of(worktree):
                rescue.save(store, worktree)
                marker.update(worktree, store.root)
                store.save(worktree)
        pause = max(_WATCH_SECONDS, 10 * (time.monotonic() - started))


def note_end(store: WorktreeStore, path: Path, agent: str, ending: Ending, task: str) -> None:
    with store.lock(path.name):
        if worktree := store.load(path.name):
            if worktree.agent == agent:
                worktree.ending, worktree.task = ending, task or worktree.task
            _note_seen(store, worktree)


def inspect(store: WorktreeStore, path: Path) -> Json | None:
    """Answers the client's `vcs.status`. None lets the client look for itself."""
    worktree = store.load(path.name)
    if worktree is None or worktree.made_by != "pacer":
        return None
    changes = [{"path": name, "state": "modified"} for name in files.changes(worktree, store.root)[:100]]
    return {"changes": changes, "unpublished": 0, "revision": git.commit(path, "HEAD")}


def release(store: WorktreeStore, path: Path, gate: Gate) -> Json | None:
    """Answers `vcs.release`, as the client would delete file by file while the lead waits. None leaves it to others."""
    with store.lock(path.name):
        worktree, registration = _find(store, path), store.repository.registration(path)
        if worktree is None or registration is None:
            return None
        worktree.base = worktree.base or registration.head  # the client has found no commit in it
        # The client must undo its own setting for a sparse one, and one without its lock is another plugin's.
        is_plain = registration.client and not git.attempt(path, "config", "core.sparseCheckout")
        by_client = worktree.made_by != "pacer" and not is_plain
        reason = gate.release(worktree, by_client=by_client)
    return {"kept": reason} if reason else None if by_client else {"isReleased": True}


def conclude(
    store: WorktreeStore, path: Path, gate: Gate, task: str, verification: Verification | None
) -> Worktree | None:
    """Its record, once its agent has ended and the client has kept or removed it."""
    with store.lock(path.name):
        if (worktree := store.load(path.name)) is None or worktree.state == "gone":
            return worktree
        worktree.ending, worktree.task = worktree.ending or "stopped", task or worktree.task
        worktree.verification = verification
        registration = store.repository.registration(path)
        if not (registration and worktree.stands):
            gate.settle(worktree)
            return worktree
        # The client leaves one that pacer made, and now and then fails to remove a clean one of its own.
        let_go = (worktree.made_by == "pacer" or not registration.lock) and not Processes().user_of(worktree)
        if not let_go or gate.release(worktree):
            worktree.state, worktree.head = "kept", registration.head
            rescue.copy_build_output(store, worktree, [])
            store.save(worktree)
            if registration.lock == SPARE_LOCK:  # so that a person can remove it
                git.run(store.root, "worktree", "unlock", registration.path)
        return worktree


def _find(store: WorktreeStore, path: Path) -> Worktree | None:
    if worktree := store.load(path.name):
        return worktree
    registration = store.repository.registration(path)
    return discover(registration) if registration else None


def _note_seen(store: WorktreeStore, worktree: Worktree) -> None:
    """Whatever changes after this, unless its agent is seen again, is a person's doing."""
    if worktree.seen_ns is not None and worktree.stands:
        worktree.seen_ns = files.stamp(worktree.folder)
    store.save(worktree)
