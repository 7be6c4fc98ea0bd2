"""Ready-made worktrees. A spare is handed over where it was built, so paths that its setup wrote stay true."""

import os
import re
import time
import uuid
from pathlib import Path

from agent_pacer import wording
from agent_pacer.client import layout
from agent_pacer.errors import PacerError
from agent_pacer.record import Json
from agent_pacer.worktrees import commands, creation, findings, repository, trash
from agent_pacer.worktrees.creation import Recipe
from agent_pacer.worktrees.gate import SPARE_LOCK, Gate
from agent_pacer.worktrees.records import BUILDING, LIVE, SPARE, Shelf, Worktree

_GIT_CLOCK_SECONDS = 1.0


def provide(shelf: Shelf, name: str, folder: Path, policy: Json, client: int) -> Json:
    """A worktree for the agent that the client knows by `name`. Raises Irreproducible."""
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", name) or ".." in name:
        raise PacerError(f"{wording.plain(name)} is not a worktree's name.")
    allowed, complaints = commands.runnable(shelf, policy)
    made_from, branch = creation.recipe(shelf, folder, allowed), f"worktree-{name.replace('/', '+')}"
    named = shelf.repository.worktrees / name.replace("/", "+")
    if layout.agent_worktree(str(named)) != str(named):
        return _for_person(shelf, named, made_from, branch)
    with shelf.lock(name):
        worktree = next((one for one in shelf.all() if one.branch == branch and one.folder.is_dir()), None)
        if worktree is None:
            worktree = _claim(shelf, made_from, client) or _build(shelf, made_from, LIVE, client)
            worktree.problems += complaints
            _hand_over(shelf, worktree, made_from, branch)
    return {"path": worktree.path, "vcs": "git", "branch": branch, "revision": worktree.base}


def fill(shelf: Shelf, policy: Json) -> None:
    """Brings the number of up-to-date spares to `policy["pool"]`."""
    with shelf.lock("filling"):
        while True:
            made_from = creation.recipe(shelf, shelf.repository.root, commands.runnable(shelf, policy)[0])
            digest = made_from.digest(shelf.repository.root)
            current = [one.name for one in spares(shelf) if one.recipe == digest and one.folder.is_dir()]
            drain(shelf, keeping=current[: policy["pool"]])
            if len(current) >= policy["pool"]:
                return
            _settle_index(shelf, _build(shelf, made_from, SPARE, 0))
            if made_from.digest(shelf.repository.root) != digest:  # setup changes what it is made from
                return


def spares(shelf: Shelf) -> list[Worktree]:
    return [one for one in shelf.all() if one.state == SPARE]


def drain(shelf: Shelf, *, keeping: list[str], dry_run: bool = False) -> list[str]:
    """Removes the other spares, and returns their paths."""
    gate, removed = Gate(shelf, dry_run=dry_run), []
    for name in [one.name for one in spares(shelf) if one.name not in keeping]:
        with shelf.lock(name):
            if (spare := shelf.load(name)) and spare.state == SPARE and gate.remove(spare) is None:
                removed.append(spare.path)
    if gate.has_left_trash:
        trash.empty(shelf.repository)
    return removed


def _claim(shelf: Shelf, made_from: Recipe, client: int) -> Worktree | None:
    digest = made_from.digest(shelf.repository.root)
    for name in [one.name for one in spares(shelf) if one.recipe == digest]:
        with shelf.lock(name):
            if (spare := shelf.load(name)) and spare.state == SPARE and (spare.folder / ".git").exists():
                spare.state, spare.holder, spare.held_since = LIVE, client, time.time()
                shelf.save(spare)
                return spare
    return None


def _build(shelf: Shelf, made_from: Recipe, state: str, holder: int) -> Worktree:
    name = f"pacer-{uuid.uuid4().hex[:12]}"
    worktree = Worktree(name, str(shelf.repository.worktrees / name), BUILDING, made_by="pacer", holder=os.getpid())
    worktree.base, worktree.recipe = made_from.commit, made_from.digest(shelf.repository.root)
    with shelf.lock(name):
        shelf.save(worktree)  # first, so that whatever a crash leaves is known and tidied
        try:
            creation.create(shelf, worktree.folder, made_from, lock=SPARE_LOCK)
        except (PacerError, OSError):
            Gate(shelf).remove(worktree, released=True)
            raise
        commands.set_up(shelf, worktree, made_from.commands)
        worktree.state, worktree.holder, worktree.held_since = state, holder, time.time()
        shelf.save(worktree)
    return worktree


def _settle_index(shelf: Shelf, spare: Worktree) -> None:
    """Git rereads every file that is as new as its index, which would slow each `git status` of the agent's."""
    time.sleep(_GIT_CLOCK_SECONDS)
    with shelf.lock(spare.name):
        if (current := shelf.load(spare.name)) and current.state == SPARE:
            repository.attempt(spare.folder, "update-index", "-q", "--refresh", "--force-write-index")


def _hand_over(shelf: Shelf, worktree: Worktree, made_from: Recipe, branch: str) -> None:
    if worktree.base != made_from.commit:
        repository.run(worktree.folder, "reset", "--hard", "--quiet", "--no-recurse-submodules", made_from.commit)
        worktree.ready_ns = findings.stamp(worktree.folder)
    # The empty old value makes git refuse a branch that exists, which may hold work.
    repository.run(worktree.folder, "update-ref", "--create-reflog", f"refs/heads/{branch}", made_from.commit, "")
    repository.run(worktree.folder, "symbolic-ref", "HEAD", f"refs/heads/{branch}")
    worktree.branch, worktree.base, worktree.recipe, worktree.created = branch, made_from.commit, None, time.time()
    shelf.save(worktree)


def _for_person(shelf: Shelf, folder: Path, made_from: Recipe, branch: str) -> Json:
    """`claude --worktree` comes through the same hook. pacer keeps no record of these, and never removes one."""
    if not shelf.repository.registration(folder):
        if re.fullmatch(r"pr-\d+", folder.name):
            raise creation.Irreproducible("it is a pull request's")
        creation.create(shelf, folder, made_from, branch=branch)
    return {"path": str(folder)}
