"""All that a session asks about worktrees."""

from pathlib import Path
from typing import TypedDict

from agent_pacer import places
from agent_pacer.client import workflows
from agent_pacer.errors import PacerError
from agent_pacer.record import Json
from agent_pacer.worktrees import background, lifecycle, notices, pool
from agent_pacer.worktrees.gate import Gate
from agent_pacer.worktrees.lifecycle import Tenant
from agent_pacer.worktrees.records import Ending, WorktreeStore

__all__ = ["Ended", "Ending", "Keeper", "Tenant"]


class Ended(TypedDict):
    """An agent whose lead is about to hear of it."""

    path: str
    who: str
    task: str
    run: str | None


class Keeper:
    def __init__(self, data_folder: str, project: str, *, complaints: list[str]) -> None:
        self._data_folder, self._project, self._complaints = data_folder, project, complaints

    def refill(self, policy: Json) -> None:
        background.start("refill", self._data_folder, self._project, policy)

    def provide(self, name: str, cwd: str, policy: Json, client: int) -> Json:
        store = WorktreeStore(self._data_folder, places.project_root(cwd))
        provided = pool.provide(store, name, Path(cwd), policy, client)
        if policy["pool"] and str(store.root) == self._project:  # the pool is the project's alone
            self.refill(policy)
        return provided

    def adopt(self, path: str, tenant: Tenant, policy: Json, *, watching: bool) -> list[str]:
        problems = lifecycle.adopt(*self._at(path), tenant, policy)
        if watching:
            background.start("watch", self._data_folder, path)
        return problems

    def save(self, path: str, task: str | None) -> None:
        lifecycle.save_as_it_goes(*self._at(path), task)

    def note_end(self, path: str, agent: str, ending: Ending, task: str) -> None:
        lifecycle.note_end(*self._at(path), agent, ending, task)

    def inspect(self, path: str) -> Json | None:
        return lifecycle.inspect(*self._at(path))

    def release(self, path: str) -> Json | None:
        store, folder = self._at(path)
        answer = lifecycle.release(store, folder, gate := Gate(store))
        self._finish(store, gate)
        return answer

    def conclude(self, ended: list[Ended], transcript: str) -> tuple[str | None, str | None]:
        """What to say of the agents that left work, and of worktrees that the client has said are still there."""
        lines, landable, removed = [], [], 0
        for one in ended:
            store, folder = self._at(one["path"])
            gate = Gate(store)
            verification = workflows.verification(transcript, one["run"], folder.name) if one["run"] else None
            try:
                worktree = lifecycle.conclude(store, folder, gate, one["task"], verification)
                visible = worktree and notices.visible_work(store, worktree)
                whereabouts = visible or (worktree and notices.other_work(store, worktree))
            except (PacerError, OSError) as error:  # the others are still told of
                worktree, visible, whereabouts = (
                    None,
                    None,
                    f"has a worktree at {folder} that could not be read ({error}).",
                )
            if whereabouts:
                lines.append(f"{one['who']} {whereabouts}")
                landable += [folder.name] * bool(visible and worktree and not worktree.doubt)
            else:
                removed += gate.has_removed
            self._finish(store, gate)
        return notices.left_work(lines, landable) if lines else None, notices.left_none(removed) if removed else None

    def _at(self, path: str) -> tuple[WorktreeStore, Path]:
        return WorktreeStore.holding(self._data_folder, path), Path(path)

    def _finish(self, store: WorktreeStore, gate: Gate) -> None:
        self._complaints += gate.complaints
        if gate.has_removed:
            background.start("free", self._data_folder, str(store.root))
