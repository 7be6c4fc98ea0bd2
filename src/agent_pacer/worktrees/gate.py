"""The one gate. Every worktree and every branch that pacer removes passes through here."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from agent_pacer import git
from agent_pacer.client import layout
from agent_pacer.worktrees import commands, commits, occasions, rescue
from agent_pacer.worktrees.occasions import DROPPED, RELEASED, Candidate, Check, Occasion
from agent_pacer.worktrees.processes import Processes
from agent_pacer.worktrees.records import Worktree, WorktreeStore
from agent_pacer.worktrees.trash import Trash

LEFTOVERS = ".build"  # after a worktree's name in the trash, so that the plain name is always its work


class Gate:
    """Each method returns why the thing stays, or None once it is gone. The caller holds the worktree's lock."""

    def __init__(self, store: WorktreeStore, *, dry_run: bool = False) -> None:
        self._store, self._dry_run = store, dry_run
        self._processes = Processes()
        self.complaints: list[str] = []
        self.has_removed = False
        self.last_entry: str | None = None  # the name in the trash of what it last removed

    @cached_property
    def trash(self) -> Trash:
        return Trash(self._store.repository)

    def objection(self, worktree: Worktree, *checks: Check) -> str | None:
        if not (registration := self._store.repository.registration(worktree.folder)):
            return "git does not know it"
        candidate = Candidate(self._store, worktree, registration, self._processes)
        return next(filter(None, (check(candidate) for check in checks)), None)

    def remove(self, worktree: Worktree, occasion: Occasion) -> str | None:
        if (reason := self._prepare(worktree, occasion)) or self._dry_run:
            return reason
        self._move(worktree, occasion)
        if worktree.is_rescue_final:
            self.settle(worktree)
        else:
            rescue.discard(self._store, worktree)
        return None

    def release(self, worktree: Worktree, *, by_client: bool = False) -> str | None:
        """For one that the client would remove now. `by_client`, it is made ready and the client removes it."""
        if reason := self._prepare(worktree, RELEASED, rescuing=True):
            return reason
        if not by_client:
            self._move(worktree, RELEASED)
            self.settle(worktree)
        return None

    def settle(self, worktree: Worktree) -> None:
        """For one that is gone, whoever removed it. What was rescued from it stays."""
        store, copies = self._store, self._store.build_output(worktree.name)
        self.complaints += commands.tear_down(store, worktree)
        self._trash_leftovers(worktree, {str(path.relative_to(copies)): path for path in rescue.files_in(copies)})
        worktree.state, worktree.is_rescue_final, worktree.kept_because = "gone", True, None
        if rescue.holds_anything(store, worktree):
            store.save(worktree)
        else:
            store.forget(worktree.name)

    def drop(self, worktree: Worktree) -> str | None:
        if worktree.state != "gone" and (worktree.stands or self._store.repository.registration(worktree.folder)):
            return self.remove(worktree, DROPPED)
        self.complaints += commands.tear_down(self._store, worktree)
        saved = self._store.files(worktree.name)
        paths = {path.name: path for path in saved.iterdir()} if saved.exists() else {}
        self.last_entry = self.trash.put_parts(worktree, DROPPED.reason, paths=paths, tips=worktree.commits).name
        rescue.discard(self._store, worktree)
        return None

    def remove_branch(self, branch: str) -> str | None:
        """For an agent's branch whose worktree is gone."""
        store = self._store
        folder = str(store.repository.worktrees / branch.removeprefix("worktree-"))
        if layout.agent_worktree(folder) != folder or not (logged := commits.logged(store.root, branch)):
            return "it is not an agent's"
        last = git.run(store.root, "log", "--walk-reflogs", "-1", "--date=unix", "--format=%gd", f"refs/heads/{branch}")
        if last and occasions.may_be_starting(store, self._processes, float(last.rpartition("{")[2].rstrip("}"))):
            return occasions.TOO_NEW
        if (reason := occasions.count_unmerged(store, logged[:1], None)) or self._dry_run:
            return reason
        gone = Worktree(Path(folder).name, folder, "gone", branch=branch, head=logged[0])
        self.trash.put_parts(
            gone, "its branch was merged", paths={}, tips=git.tips(store.root, logged), with_branch=True
        )
        return None

    def _prepare(self, worktree: Worktree, occasion: Occasion, *, rescuing: bool = False) -> str | None:
        if (reason := self.objection(worktree, *occasion.checks, *occasion.contents)) or self._dry_run:
            return reason
        built = rescue.save(self._store, worktree, mirror=True) if rescuing else []
        if worktree.teardown and not (rescuing and worktree.kept_because):
            self.complaints += commands.tear_down(self._store, worktree)
            if reason := self.objection(worktree, *occasion.contents):
                return reason
            built = rescue.save(self._store, worktree) if rescuing else []
        if rescuing:
            self._store.save(worktree)
            if worktree.kept_because:
                return worktree.kept_because
            rescue.copy_build_output(self._store, worktree, [])  # the originals go instead
            self._trash_leftovers(worktree, {name: worktree.folder / name for name in built})
        return None

    def _move(self, worktree: Worktree, occasion: Occasion) -> None:
        with self._store.lock():  # git's list of worktrees does not bear concurrent changes
            if registration := self._store.repository.registration(worktree.folder):
                self.last_entry = self.trash.put(
                    worktree, registration, occasion.reason, for_good=occasion.for_good
                ).name
        self.has_removed = True

    def _trash_leftovers(self, worktree: Worktree, build_output: dict[str, Path]) -> None:
        if build_output or worktree.amended:
            reason = "it was build output" if build_output else "its commits were amended"
            self.trash.put_parts(
                replace(worktree, name=worktree.name + LEFTOVERS), reason, paths=build_output, tips=worktree.amended
            )
            worktree.amended = []
            self._store.save(worktree)
