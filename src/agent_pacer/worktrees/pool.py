"""Ready-made worktrees. A spare is handed over where it was built, so paths that its setup wrote stay true."""

import os
import re
import time
import uuid
from pathlib import Path

from agent_pacer import git, wording
from agent_pacer.client import layout
from agent_pacer.errors import PacerError
from agent_pacer.record import Json
from agent_pacer.worktrees import commands, creation, files, occasions, processes
from agent_pacer.worktrees.creation import Recipe
from agent_pacer.worktrees.gate import Gate
from agent_pacer.worktrees.occasions import SPARE_LOCK
from agent_pacer.worktrees.records import State, Worktree, WorktreeStore

_GIT_CLOCK_SECONDS = 1.0


def provide(store: WorktreeStore, name: str, folder: Path, policy: Json, client: int) -> Json:
    """A worktree for the agent that the client knows by `name`. Raises Irreproducible."""
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", name) or ".." in name:
        raise PacerError(f"{wording.plain(name)} is not a worktree's name.")
    allowed, complaints = commands.runnable(store, policy)
    made_from, branch = creation.recipe(store, folder, allowed), f"worktree-{name.replace('/', '+')}"
    named = store.repository.worktrees / name.replace("/", "+")
    if layout.agent_worktree(str(named)) != str(named):
        return _for_person(store, named, made_from, branch)
    with store.lock(name):
        earlier = (one for one in store.all() if one.branch == branch and one.state != "gone" and one.stands)
        worktree = next(earlier, None)
        if worktree is None:
            worktree = _claim(store, made_from, client) or _build(store, made_from, "live", client)
            worktree.problems += complaints
            _hand_over(store, worktree, made_from, branch)
    return {"path": worktree.path, "vcs": "git", "branch": branch, "revision": worktree.base}


def fill(store: WorktreeStore, policy: Json) -> None:
    """Brings the number of up-to-date spares to `policy["pool"]`."""
    with store.lock("filling"):
        for name in [one.name for one in spares(store) if one.stands and files.changes(one, store.root)]:
            with store.lock(name):
                if (spare := store.load(name)) and spare.state == "spare":
                    _give_up(store, spare)
        while True:
            made_from = creation.recipe(store, store.root, commands.runnable(store, policy)[0])
            digest = made_from.digest(store.root)
            current = [one.name for one in spares(store) if one.recipe == digest and one.folder.is_dir()]
            drain(store, keeping=current[: policy["pool"]])
            if len(current) >= policy["pool"]:
                return
            _settle_index(store, _build(store, made_from, "spare", 0))
            if made_from.digest(store.root) != digest:  # setup changes what it is made from
                return


def spares(store: WorktreeStore) -> list[Worktree]:
    return [one for one in store.all() if one.state == "spare"]


def drain(store: WorktreeStore, *, keeping: list[str], dry_run: bool = False) -> list[str]:
    """Removes the other spares, and returns their paths."""
    gate, removed = Gate(store, dry_run=dry_run), []
    for name in [one.name for one in spares(store) if one.name not in keeping]:
        with store.lock(name):
            if not (spare := store.load(name)) or spare.state != "spare":
                continue
            if gate.remove(spare, occasions.STALE_SPARE) is None:
                removed.append(spare.path)
            elif not dry_run:
                _give_up(store, spare)
    if gate.has_removed:
        gate.trash.free_space()
    return removed


def _give_up(store: WorktreeStore, spare: Worktree) -> None:
    """A spare that someone has touched is theirs, and is kept like any other worktree."""
    spare.state, spare.recipe, spare.seen_ns = "kept", None, None
    store.save(spare)
    if (registration := store.repository.registration(spare.folder)) and registration.lock == SPARE_LOCK:
        git.run(store.root, "worktree", "unlock", registration.path)


def _claim(store: WorktreeStore, made_from: Recipe, client: int) -> Worktree | None:
    digest = made_from.digest(store.root)
    for name in [one.name for one in spares(store) if one.recipe == digest]:
        with store.lock(name):
            if not (spare := store.load(name)) or spare.state != "spare" or not spare.stands:
                continue
            if _is_touched(spare, made_from):
                _give_up(store, spare)
                continue
            spare.state, spare.holder, spare.held_since = "live", client, time.time()
            store.save(spare)
            return spare
    return None


def _is_touched(spare: Worktree, made_from: Recipe) -> bool:
    """An agent is waiting, so the files are looked at only if a reset is about to overwrite some."""
    moved = git.commit(spare.folder, "HEAD") != spare.base
    return moved or (spare.base != made_from.commit and files.touched_since(spare.folder, spare.ready_ns))


def _build(store: WorktreeStore, made_from: Recipe, state: State, holder: int) -> Worktree:
    name = f"pacer-{uuid.uuid4().hex[:12]}"
    worktree = Worktree(name, str(store.repository.worktrees / name), "building", made_by="pacer", holder=os.getpid())
    worktree.head = made_from.commit
    worktree.base, worktree.recipe = made_from.commit, made_from.digest(store.root)
    with store.lock(name):
        store.save(worktree)  # first, so that whatever a crash leaves is known and tidied
        try:
            creation.create(store, worktree.folder, made_from, lock=SPARE_LOCK)
        except PacerError, OSError:
            worktree.holder = 0
            if Gate(store).remove(worktree, occasions.HALF_BUILT) and not worktree.folder.exists():
                store.forget(name)
            raise
        if registration := store.repository.registration(worktree.folder):
            processes.claim(registration)
        commands.set_up(store, worktree, made_from.commands)
        worktree.seen_ns = worktree.ready_ns
        worktree.state, worktree.holder, worktree.held_since = state, holder, time.time()
        store.save(worktree)
    return worktree


def _settle_index(store: WorktreeStore, spare: Worktree) -> None:
    """Git rereads every file that is as new as its index, which would slow each `git status` of the agent's."""
    time.sleep(_GIT_CLOCK_SECONDS)
    with store.lock(spare.name):
        if (current := store.load(spare.name)) and current.state == "spare":
            git.attempt(spare.folder, "update-index", "-q", "--refresh", "--force-write-index")


def _hand_over(store: WorktreeStore, worktree: Worktree, made_from: Recipe, branch: str) -> None:
    if worktree.base != made_from.commit:
        git.run(worktree.folder, "reset", "--hard", "--quiet", "--no-recurse-submodules", made_from.commit)
        worktree.ready_ns = files.stamp(worktree.folder)
    # The empty old value makes git refuse a branch that exists, which may hold work.
    git.run(worktree.folder, "update-ref", "--create-reflog", f"refs/heads/{branch}", made_from.commit, "")
    git.run(worktree.folder, "symbolic-ref", "HEAD", f"refs/heads/{branch}")
    worktree.base = worktree.head = made_from.commit
    worktree.branch, worktree.recipe, worktree.created = branch, None, time.time()
    store.save(worktree)


def _for_person(store: WorktreeStore, folder: Path, made_from: Recipe, branch: str) -> Json:
    """`claude --worktree` comes through the same hook. pacer keeps no record of these, and never removes one."""
    if not store.repository.registration(folder):
        if re.fullmatch(r"pr-\d+", folder.name):
            raise creation.Irreproducible("it is a pull request's")
        creation.create(store, folder, made_from, branch=branch)
    return {"path": str(folder)}
