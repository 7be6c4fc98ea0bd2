"""Listing what agents have left, and removing what holds no work."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from filelock import Timeout

from agent_pacer import places
from agent_pacer.client import layout
from agent_pacer.errors import PacerError
from agent_pacer.record import Json
from agent_pacer.worktrees import custody, pool, repository, rescue, trash
from agent_pacer.worktrees.gate import Gate
from agent_pacer.worktrees.records import GONE, KEPT, SPARE, Shelf, Worktree, is_running
from agent_pacer.worktrees.repository import Repository

_EXIT_SECONDS = 5


def known(shelf: Shelf) -> list[Worktree]:
    """Those on record, and agents' worktrees from before pacer was installed."""
    recorded = {one.name: one for one in shelf.all()}
    paths = [one.path for one in shelf.repository.registrations()] if shelf.repository.exists else []
    others = [path for path in paths if path.name not in recorded and layout.agent_worktree(str(path)) == str(path)]
    return [*recorded.values(), *(custody.discover(shelf, path) for path in others if not _is_a_siblings(shelf, path))]


def _is_a_siblings(shelf: Shelf, path: Path) -> bool:
    """A bare repository and each of its checkouts have a shelf of their own, and one list of worktrees."""
    theirs = Repository(places.project_root(path.parents[2]))
    ours = shelf.repository
    return theirs.root != ours.root and theirs.exists and theirs.common.resolve() == ours.common.resolve()


def listing(shelf: Shelf) -> list[Json]:
    rows = []
    for one in known(shelf):
        files, standing = rescue.saved_files(shelf, one.name), one.folder.exists()
        if not one.recipe and (standing or files or one.commits):
            rows.append(
                {
                    "name": one.name,
                    "state": "rescued" if not standing else "live" if one.in_use else "kept",
                    "path": one.path if standing else None,
                    **{key: getattr(one, key) for key in ("agent", "session", "branch", "base", "kept_because")},
                    "age_seconds": round(max(0.0, time.time() - one.created)),
                    "rescued_commits": [rescue.reference(one, commit) for commit in one.commits],
                    "rescued_files": len(files),
                    "rescued_bytes": sum(path.lstat().st_size for path in files),
                }
            )
    return rows


def collect(shelf: Shelf, *, dry_run: bool = False, unprompted: bool = False) -> Iterator[str]:
    """Offers every agent's worktree and branch to the gate, and says what became of each.

    `unprompted`, it passes over those whose client is still open, as its lead may yet resume their agents.
    """
    if not shelf.repository.exists:
        return
    gate, done = Gate(shelf, dry_run=dry_run), "would remove" if dry_run else "removed"
    for found in known(shelf):
        if unprompted and found.state == KEPT and is_running(found.holder, since=found.held_since):
            continue
        if found.state != GONE and not (found.state == SPARE and found.folder.exists()):
            try:
                with shelf.lock(found.name, timeout=0):
                    current = shelf.load(found.name) or found
                    reason = (
                        "it is a spare" if current.state == SPARE and current.folder.exists() else gate.remove(current)
                    )
            except Timeout:
                reason = "pacer is at work on it"
            except (PacerError, OSError) as error:
                reason = str(error)
            yield f"kept {found.name}: {reason}" if reason else f"{done} {found.name}"
    checked_out = {one.branch for one in shelf.repository.registrations()}
    patterns = ("refs/heads/worktree-agent-*", "refs/heads/worktree-wf_*")
    for branch in repository.run(
        shelf.repository.root, "for-each-ref", "--format=%(refname:lstrip=2)", *patterns
    ).split():
        if branch not in checked_out:
            reason = gate.remove_branch(branch)
            yield f"kept branch {branch}: {reason}" if reason else f"{done} branch {branch}"
    yield from gate.complaints
    if not dry_run and (rest := trash.empty(shelf.repository)):
        yield f"could not delete all of {rest}, which holds no work. Delete it yourself."


def remove_spares(data_folder: Path, project: Path | None, *, dry_run: bool) -> Iterator[str]:
    """Of one project, or of all."""
    for shelf in [Shelf(data_folder, project)] if project else Shelf.every(data_folder):
        if shelf.repository.exists:
            with shelf.lock("filling"):
                for path in pool.drain(shelf, keeping=[], dry_run=dry_run):
                    yield f"{'would remove' if dry_run else 'removed'} the spare {path}"


def in_background(data_folder: str, project: str, policy: Json | None, after: int, collecting: bool) -> None:
    """The detached process's work. `after` is a client that is about to exit."""
    shelf = Shelf(data_folder, project)
    if policy is not None:
        with contextlib.suppress(PacerError):  # which is told when an agent next asks for a worktree
            if policy["pool"]:
                pool.fill(shelf, policy)
            else:
                pool.drain(shelf, keeping=[])
    if after:
        with contextlib.suppress(psutil.Error):
            psutil.Process(after).wait(_EXIT_SECONDS)
    if collecting:
        for one in Shelf.serving(data_folder, project):
            list(collect(one, unprompted=True))
    elif shelf.repository.exists:
        trash.empty(shelf.repository)
