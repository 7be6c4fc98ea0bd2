"""The one gate. Every worktree and every branch that pacer removes passes through here."""

import time
from functools import cached_property
from pathlib import Path

import psutil

from agent_pacer import places, wording
from agent_pacer.client import layout
from agent_pacer.worktrees import commands, findings, merging, repository, rescue, trash
from agent_pacer.worktrees.records import GONE, Shelf, Worktree, is_running
from agent_pacer.worktrees.repository import Registration

SPARE_LOCK = "pacer"
_OWN_HOOK = "from agent_pacer.transport.start import"
_SETTLING_SECONDS = 300  # the client makes a worktree, and only then locks it
_TOO_NEW = "it is new, and a client is running here"


class Gate:
    def __init__(self, shelf: Shelf, *, dry_run: bool = False) -> None:
        self._shelf, self._root, self._dry_run = shelf, shelf.repository.root, dry_run
        self.complaints: list[str] = []
        self.has_left_trash = False

    def remove(self, worktree: Worktree, *, released: bool = False) -> str | None:
        """Returns why it stays, or None once it is gone. `released` means that its agent is done. Hold its lock."""
        registration = self._shelf.repository.registration(worktree.folder)
        if reason := self._not_ours(worktree, registration) or (not released and self._in_use(worktree, registration)):
            return reason
        if reason := self._holds_work(worktree, registration):
            return reason
        if self._dry_run:
            return None
        self.complaints += commands.tear_down(self._shelf, worktree)
        if worktree.folder.exists():
            trash.put(self._shelf.repository, worktree.folder)
            self.has_left_trash = True
        if registration:
            with self._shelf.lock():
                repository.run(self._root, "worktree", "remove", "--force", "--force", "--", registration.path)
        worktree.state = GONE
        self._shelf.save(worktree)
        branch_stays = worktree.branch and self.remove_branch(worktree.branch, worktree.base, known=True)
        if not (rescue.holds_anything(self._shelf, worktree) or (released and branch_stays)):  # the lead is yet to hear
            self._shelf.forget(worktree.name)
        return None

    def remove_branch(self, branch: str, base: str | None = None, *, known: bool = False) -> str | None:
        """Returns why it stays, or None once it is gone."""
        folder = str(self._shelf.repository.worktrees / branch.removeprefix("worktree-"))
        if not branch.startswith("worktree-") or layout.agent_worktree(folder) != folder:
            return "it is not an agent's"
        if not (tip := repository.commit(self._root, f"refs/heads/{branch}")):
            return None
        if not known and self._may_be_starting(self._shelf.repository.common / "logs" / "refs" / "heads" / branch):
            return _TOO_NEW
        if count := merging.unmerged(self._root, tip, base=base, branch=branch):
            return f"it has {wording.counted(count, 'unmerged commit')}"
        with self._shelf.lock():
            deleted = (
                self._dry_run or repository.attempt(self._root, "branch", "--delete", "--force", branch) is not None
            )
        return None if deleted else "it is checked out"

    def is_worked_in(self, worktree: Worktree) -> bool:
        return any(folder.is_relative_to(worktree.folder) for _, folder in self._processes)

    def _not_ours(self, worktree: Worktree, registration: Registration | None) -> str | None:
        if layout.agent_worktree(worktree.path) != worktree.path or worktree.folder.is_symlink():
            return "it is not an agent's"
        if places.project_root(worktree.folder.parents[2]) != self._root:
            return "this repository was moved or copied away from it; see `git worktree repair`"
        if registration is None and worktree.folder.exists():
            return "git does not know it"
        if registration and registration.lock not in (None, SPARE_LOCK) and registration.client is None:
            return "someone has locked it"
        return None

    def _in_use(self, worktree: Worktree, registration: Registration | None) -> str | None:
        holder = registration.client if registration else None
        client_lives = holder and registration and is_running(holder, _changed(registration.admin / "locked"))
        if worktree.in_use or client_lives:
            return "its agent may still be running"
        if not worktree.folder.exists():
            return None
        if self.is_worked_in(worktree):
            return "a process is working in it"
        unknown = not (holder or worktree.agent or worktree.made_by == "pacer")
        return _TOO_NEW if unknown and self._may_be_starting(worktree.folder / ".git") else None

    def _holds_work(self, worktree: Worktree, registration: Registration | None) -> str | None:
        if registration is None or worktree.recipe:  # a spare has had no agent
            return None
        if not self._dry_run:
            rescue.save(self._shelf, worktree)
        if worktree.folder.exists():
            if worktree.kept_because:
                return worktree.kept_because
            if changed := [name for name in findings.changes(worktree, self._root) if name != rescue.MARKER]:
                return f"it has {wording.counted(len(changed), 'uncommitted file')}"
            tip = repository.commit(self._root, registration.head)
            if tip and (count := merging.unmerged(self._root, tip, base=worktree.base, branch=registration.branch)):
                return f"it has {wording.counted(count, 'unmerged commit')}"
        return None

    def _may_be_starting(self, made: Path) -> bool:
        if time.time() - _changed(made) >= _SETTLING_SECONDS:
            return False
        checkouts = [self._root, *(one.path for one in self._shelf.repository.registrations())]
        return any(
            "claude" in command and any(map(folder.is_relative_to, checkouts)) for command, folder in self._processes
        )

    @cached_property
    def _processes(self) -> list[tuple[str, Path]]:
        """The start of each one's command line, and its working folder. An agent's last hook can still be there."""
        found = ((one.info["cmdline"] or [], one.info["cwd"]) for one in psutil.process_iter(["cmdline", "cwd"]))
        return [(" ".join(words[:2]), Path(cwd)) for words, cwd in found if cwd and _OWN_HOOK not in " ".join(words)]


def _changed(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return 0
