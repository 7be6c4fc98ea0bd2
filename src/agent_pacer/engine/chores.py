"""The slow work that an answer waits for. It touches no ledger, so it can run beside other events."""

from pathlib import Path

import psutil

from agent_pacer import places
from agent_pacer.budget.notices import TAG
from agent_pacer.client import layout, workflows
from agent_pacer.errors import PacerError
from agent_pacer.events import Answer, WorktreeWanted
from agent_pacer.memo import Memo
from agent_pacer.record import Json
from agent_pacer.worktrees import background, creation, lifecycle, notices, pool
from agent_pacer.worktrees.gate import Gate
from agent_pacer.worktrees.records import Ending, WorktreeStore


class Chores:
    """Each method is a chore's name, and adds its outcome to the answer."""

    def __init__(self, answer: Answer, memo: Memo) -> None:
        self._answer, self._memo = answer, memo

    def hold(self) -> None:
        """Keeps an agent from starting, until the client gives up on it or exits."""
        psutil.Process(layout.client_pid()).wait()

    def provide(self, wanted: WorktreeWanted, policy: Json) -> None:
        store = WorktreeStore(self._memo.data_folder, places.project_root(wanted.cwd))
        try:
            self._answer.worktree = pool.provide(store, wanted.name, Path(wanted.cwd), policy, layout.client_pid())
        except creation.Irreproducible as reason:
            if not wanted.may_decline:
                cure = "Set worktree.pool to 0 and run `pacer install --hooks-only` again, and Claude Code will."
                raise PacerError(f"pacer cannot make this worktree, as {reason}. {cure}") from None
        else:
            if policy["pool"] and str(store.root) == self._memo.project:  # the pool is the project's alone
                self.refill(policy)

    def refill(self, policy: Json) -> None:
        background.start("refill", self._memo.data_folder, self._memo.project, policy)

    def adopt(self, path: str, tenant: Json, policy: Json, watching: bool) -> None:
        problems = lifecycle.adopt(*self._at(path), lifecycle.Tenant(**tenant), policy)
        self._answer.context += [f"{TAG} {problem}" for problem in problems]
        self._answer.messages += problems
        if watching:
            background.start("watch", self._memo.data_folder, path)

    def save(self, path: str, task: str = "") -> None:
        lifecycle.save_as_it_goes(*self._at(path), task)

    def note_end(self, path: str, agent: str, ending: Ending, task: str) -> None:
        lifecycle.note_end(*self._at(path), agent, ending, task)

    def inspect(self, path: str) -> None:
        self._answer.worktree = lifecycle.inspect(*self._at(path))

    def release(self, path: str) -> None:
        store, folder = self._at(path)
        gate = Gate(store)
        self._answer.worktree = lifecycle.release(store, folder, gate)
        self._finish(store, gate)

    def conclude(self, ended: list[Json], transcript: str) -> None:
        lines, landable, removed = [], [], 0
        for one in ended:
            store, folder = self._at(one["path"])
            gate = Gate(store)
            verification = workflows.verification(transcript, one["run"], folder.name) if one["run"] else None
            try:
                worktree = lifecycle.conclude(store, folder, gate, one["task"], verification)
                whereabouts = worktree and notices.whereabouts(store, worktree)
            except (PacerError, OSError) as error:  # the others are still told of
                worktree, whereabouts = None, f"has a worktree at {folder} that could not be read ({error})."
            if whereabouts:
                lines.append(f"{one['who']} {whereabouts}")
                landable += [folder.name] * bool(worktree and worktree.stands and not worktree.doubt)
            else:
                removed += gate.has_removed
            self._finish(store, gate)
        if lines:
            self._answer.context.append(f"{TAG} {notices.left_work(lines, landable)}")
            self._answer.messages.append(notices.left_work(lines, landable))
        if removed:  # the client has told the lead that they are there
            self._answer.context.append(f"{TAG} {notices.left_none(removed)}")

    def _at(self, path: str) -> tuple[WorktreeStore, Path]:
        return WorktreeStore.holding(self._memo.data_folder, path), Path(path)

    def _finish(self, store: WorktreeStore, gate: Gate) -> None:
        self._answer.messages += gate.complaints
        if gate.has_removed:
            background.start("free", self._memo.data_folder, str(store.root))
