"""One agent's worktree, from its start to the word on what became of it."""

import time
from pathlib import Path

from agent_pacer import wording
from agent_pacer.record import Json
from agent_pacer.worktrees import commands, findings, repository, rescue
from agent_pacer.worktrees.gate import SPARE_LOCK, Gate
from agent_pacer.worktrees.records import GONE, KEPT, LIVE, Shelf, Worktree

_FRESH_SECONDS = 600


def adopt(shelf: Shelf, path: Path, *, agent: str, session: str, client: int, policy: Json) -> list[str]:
    """Takes charge of the worktree that an agent starts in, and returns what went wrong with its setup."""
    with shelf.lock(path.name):
        worktree = shelf.load(path.name)
        if worktree is None or worktree.state == GONE:
            earlier, worktree = worktree, discover(shelf, path)
            worktree.state, worktree.holder, worktree.commits = LIVE, client, earlier.commits if earlier else []
            # An older one comes from before pacer knew of it, so anything in it may be work.
            if time.time() - (path / ".git").stat().st_mtime < _FRESH_SECONDS:
                allowed, worktree.problems = commands.runnable(shelf, policy)
                commands.set_up(shelf, worktree, allowed)
        if worktree.agent not in (None, agent):  # a nested agent shares its parent's
            return []
        problems, worktree.problems = worktree.problems, []
        worktree.agent, worktree.session, worktree.state = agent, session, LIVE
        worktree.holder, worktree.held_since = client, time.time()
        shelf.save(worktree)
    return problems


def discover(shelf: Shelf, path: Path) -> Worktree:
    """A record for a worktree that the client made."""
    registration = shelf.repository.registration(path)
    base = next(iter(registration.visited), None) if registration else None
    made = (path / ".git").stat().st_mtime if (path / ".git").exists() else time.time()
    return Worktree(path.name, str(path), KEPT, branch=f"worktree-{path.name}", base=base, created=made)


def save_as_it_goes(shelf: Shelf, path: Path) -> None:
    """For when the client will not wait for pacer before it cleans up."""
    with shelf.lock(path.name):
        worktree = shelf.load(path.name) or discover(shelf, path)
        rescue.save(shelf, worktree, mirror=True)
        rescue.mark(shelf, worktree)


def inspect(shelf: Shelf, path: Path) -> Json | None:
    """Saves the work, and answers the client's `vcs.status`. None lets the client look for itself."""
    with shelf.lock(path.name):
        worktree = shelf.load(path.name) or discover(shelf, path)
        rescue.save(shelf, worktree, mirror=True)
    if worktree.kept_because:
        return {"unknown": worktree.kept_because}
    if worktree.made_by != "pacer":
        return None
    changes = [{"path": name, "state": "modified"} for name in findings.changes(worktree, shelf.repository.root)[:100]]
    return {"changes": changes, "unpublished": 0, "revision": worktree.head}


def release(shelf: Shelf, path: Path, gate: Gate) -> Json | None:
    """Answers `vcs.release`, as the client would delete file by file while the lead waits. None leaves it to others."""
    with shelf.lock(path.name):
        worktree, registration = shelf.load(path.name), shelf.repository.registration(path)
        if worktree is None:
            return None
        # The client must undo its own setting for a sparse one, and one without its lock is another plugin's.
        is_plain = registration and registration.client and not registration.has_own_config
        if worktree.made_by != "pacer" and not is_plain:
            gate.complaints += commands.tear_down(shelf, worktree)
            return None
        reason = gate.remove(worktree, released=True)
    return {"kept": reason} if reason else {"isReleased": True}


def conclude(shelf: Shelf, path: Path, gate: Gate) -> str | None:
    """Where the work of an agent that has ended now is, if it left any."""
    with shelf.lock(path.name):
        if (worktree := shelf.load(path.name)) is None:
            return None
        if worktree.state != GONE and _is_spent(shelf, worktree, gate):
            gate.remove(worktree, released=True)
        if worktree.state != GONE:
            _keep(shelf, worktree)
        elif not rescue.holds_anything(shelf, worktree):
            shelf.forget(worktree.name)
        return _whereabouts(shelf, worktree)


def _is_spent(shelf: Shelf, worktree: Worktree, gate: Gate) -> bool:
    """Whether to offer it to the gate now. One with commits waits for the session's end, as the lead may merge them."""
    registration = shelf.repository.registration(worktree.folder)
    if not (registration and worktree.folder.exists()):
        return True
    # The client unlocks its own when it is done with one, and now and then fails to remove a clean one.
    let_go = worktree.made_by == "pacer" or not registration.lock
    unmoved = repository.commit(shelf.repository.root, registration.head) == worktree.base
    return let_go and unmoved and not gate.is_worked_in(worktree)


def _keep(shelf: Shelf, worktree: Worktree) -> None:
    worktree.state = KEPT
    rescue.save(shelf, worktree)
    registration = shelf.repository.registration(worktree.folder)
    if registration and registration.lock == SPARE_LOCK:  # so that a person can remove it
        repository.attempt(shelf.repository.root, "worktree", "unlock", registration.path)


def _whereabouts(shelf: Shelf, worktree: Worktree) -> str | None:
    parts = []
    if worktree.state == KEPT:
        registration = shelf.repository.registration(worktree.folder)
        on_branch = f", on branch {registration.branch}" if registration and registration.branch else ""
        because = f", as {worktree.kept_because}" if worktree.kept_because else ""
        parts.append(f"Its worktree is kept at {worktree.path}{on_branch}{because}.")
    elif worktree.branch and repository.commit(shelf.repository.root, f"refs/heads/{worktree.branch}"):
        parts.append(f"Its commits are on branch {worktree.branch}.")
    files = len(rescue.saved_files(shelf, worktree.name)) if worktree.state == GONE else 0
    rescued = [rescue.reference(worktree, commit) for commit in worktree.commits[:3]]
    if files:
        rescued.append(f"{wording.counted(files, 'file')} that git does not show")
    if rescued:
        parts.append(
            f"Rescued: {', '.join(rescued)}. `pacer worktree restore {worktree.name} --to DIR` brings that back."
        )
    return " ".join(parts) or None
