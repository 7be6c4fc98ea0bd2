"""Offering what agents have left to the gate, unprompted or for `gc`."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil
from filelock import Timeout

from agent_pacer import places, wording
from agent_pacer.client import layout
from agent_pacer.errors import PacerError
from agent_pacer.record import Json
from agent_pacer.worktrees import lifecycle, occasions, pool
from agent_pacer.worktrees.gate import Gate
from agent_pacer.worktrees.records import Worktree, WorktreeStore
from agent_pacer.worktrees.repository import Repository
from agent_pacer.worktrees.trash import Trash

_EXIT_SECONDS = 5
_AGENTS_BRANCHES = ("refs/heads/worktree-agent-*", "refs/heads/worktree-wf_*")


def known(store: WorktreeStore) -> list[Worktree]:
    """Those on record, and agents' worktrees from before pacer was installed."""
    recorded = {one.name: one for one in store.all()}
    others = [
        lifecycle.discover(one)
        for one in (store.repository.registrations() if store.repository.exists else [])
        if layout.agent_worktree(str(one.path)) == str(one.path)
        and one.path.name not in recorded
        and not _is_a_siblings(store, one.path)
    ]
    return [*recorded.values(), *others]


def collect(
    store: WorktreeStore, *, dry_run: bool = False, unprompted: bool = False, empty_trash: bool = False
) -> Iterator[str]:
    """Says what became of each agent's worktree and branch."""
    if not store.repository.exists:
        return
    gate = Gate(store, dry_run=dry_run)
    if not dry_run:
        gate.trash.recover()
    # First, so that what this run removes can still be restored.
    for entry in gate.trash.expire(everything=empty_trash, dry_run=dry_run):
        yield f"{'would delete' if dry_run else 'deleted'} {entry.name} from the trash"
    for found in known(store):
        if found.state != "gone" and not (found.state == "spare" and found.stands):
            try:
                with store.lock(found.name, timeout=0):
                    yield from _offer(store, gate, store.load(found.name) or found, unprompted, dry_run)
            except Timeout:
                yield f"kept {found.name}: pacer is at work on it"
            except (PacerError, OSError) as error:
                yield f"kept {found.name}: {error}"
    checked_out = {one.branch for one in store.repository.registrations()}
    for ref in () if unprompted else store.repository.branches(*_AGENTS_BRANCHES):
        if (branch := ref.removeprefix("refs/heads/")) not in checked_out:
            yield _outcome(f"branch {branch}", gate.remove_branch(branch), dry_run)
    yield from gate.complaints
    if not dry_run and (rest := gate.trash.free_space()):
        yield f"could not delete all of {rest}, which holds no work. Delete it yourself."


def remove_spares(data_folder: Path, project: Path | None, *, dry_run: bool) -> Iterator[str]:
    """Of one project, or of all."""
    for store in [WorktreeStore(data_folder, project)] if project else WorktreeStore.every(data_folder):
        if store.repository.exists:
            with store.lock("filling"):
                for path in pool.drain(store, keeping=[], dry_run=dry_run):
                    yield f"{'would remove' if dry_run else 'removed'} the spare {path}"


def _offer(store: WorktreeStore, gate: Gate, worktree: Worktree, unprompted: bool, dry_run: bool) -> Iterator[str]:
    registrations = store.repository.registrations()
    if not worktree.folder.exists() and not store.repository.registration(worktree.folder):
        if worktree.branch and any(one.branch == worktree.branch and one.path != store.root for one in registrations):
            worktree.teardown = []  # a person has moved it, and still needs what setup made
        if not dry_run:
            gate.settle(worktree)
    elif worktree.state != "spare":
        occasion = occasions.HALF_BUILT if worktree.recipe else occasions.IDLE if unprompted else occasions.COLLECTED
        yield _outcome(worktree.name, gate.remove(worktree, occasion), dry_run)


def _outcome(what: str, reason: str | None, dry_run: bool) -> str:
    if reason:
        return f"kept {what}: {wording.plain(reason, 300)}"
    return f"would remove {what}" if dry_run else f"removed {what}"


def _is_a_siblings(store: WorktreeStore, path: Path) -> bool:
    """A bare repository and each of its checkouts have a store of their own, and one list of worktrees."""
    theirs = Repository(places.project_root(path.parents[2]))
    return theirs.root != store.root and theirs.exists and theirs.common == store.repository.common


def _tidy(data_folder: str, project: str, leaving_client: int) -> None:
    if leaving_client:
        with contextlib.suppress(psutil.Error):
            psutil.Process(leaving_client).wait(_EXIT_SECONDS)
    for store in WorktreeStore.serving(data_folder, project):
        list(collect(store, unprompted=True))


def _refill(data_folder: str, project: str, policy: Json) -> None:
    store = WorktreeStore(data_folder, project)
    with contextlib.suppress(PacerError):  # which is told when an agent next asks for a worktree
        if policy["pool"]:
            pool.fill(store, policy)
        else:
            pool.drain(store, keeping=[])


def _free(data_folder: str, project: str) -> None:
    Trash(Repository(Path(project))).free_space()


def _watch(data_folder: str, path: str) -> None:
    lifecycle.watch(WorktreeStore.holding(data_folder, path), Path(path))


in_background: dict[str, Callable[..., None]] = {"tidy": _tidy, "refill": _refill, "free": _free, "watch": _watch}
