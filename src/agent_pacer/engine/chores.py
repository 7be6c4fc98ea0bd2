"""The slow work that an answer waits for. It touches no ledger, so it can run beside other events."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from agent_pacer import places
from agent_pacer.budget.notices import TAG
from agent_pacer.client import layout
from agent_pacer.errors import PacerError
from agent_pacer.events import Answer, WorktreeWanted
from agent_pacer.memo import Memo
from agent_pacer.record import Json
from agent_pacer.worktrees import background, creation, custody, pool
from agent_pacer.worktrees.gate import Gate
from agent_pacer.worktrees.records import Shelf


class Chores:
    """Each method is a chore's name, and adds its outcome to the answer."""

    def __init__(self, answer: Answer, memo: Memo) -> None:
        self._answer, self._memo = answer, memo

    def hold(self) -> None:
        """Keeps an agent from starting, until the client gives up on it or exits."""
        psutil.Process(layout.client_pid()).wait()

    def provide(self, wanted: WorktreeWanted, policy: Json) -> None:
        shelf = Shelf(self._memo.data_folder, places.project_root(wanted.cwd))
        try:
            self._answer.worktree = pool.provide(shelf, wanted.name, Path(wanted.cwd), policy, layout.client_pid())
        except creation.Irreproducible as reason:
            if not wanted.may_decline:
                cure = "Set worktree.pool to 0 and run `pacer install --hooks-only` again, and Claude Code will."
                raise PacerError(f"pacer cannot make this worktree, as {reason}. {cure}") from None
        else:
            if policy["pool"]:
                background.start(self._memo.data_folder, str(shelf.repository.root), policy=policy)

    def refill(self, policy: Json) -> None:
        """Being a chore, it also loads git's library into the warm process before an agent waits for that."""
        background.start(self._memo.data_folder, self._memo.project, policy=policy)

    def adopt(self, path: str, agent: str, session: str, policy: Json) -> None:
        problems = custody.adopt(
            *self._at(path), agent=agent, session=session, client=layout.client_pid(), policy=policy
        )
        self._answer.context += [f"{TAG} {problem}" for problem in problems]
        self._answer.messages += problems

    def save(self, path: str) -> None:
        custody.save_as_it_goes(*self._at(path))

    def inspect(self, path: str) -> None:
        self._answer.worktree = custody.inspect(*self._at(path))

    def release(self, path: str) -> None:
        with self._removing(path) as place:
            self._answer.worktree = custody.release(*place)

    def conclude(self, path: str, who: str) -> None:
        with self._removing(path) as (shelf, folder, gate):
            if whereabouts := custody.conclude(shelf, folder, gate):
                self._answer.context.append(f"{TAG} {who} left work. {whereabouts}")
                self._answer.messages.append(f"{who} left work. {whereabouts}")
            elif gate.has_left_trash:  # the client has told the lead that it is there
                self._answer.context.append(f"{TAG} {who} left no work, so its worktree is removed.")

    def _at(self, path: str) -> tuple[Shelf, Path]:
        return Shelf.holding(self._memo.data_folder, path), Path(path)

    @contextmanager
    def _removing(self, path: str) -> Iterator[tuple[Shelf, Path, Gate]]:
        shelf, folder = self._at(path)
        gate = Gate(shelf)
        yield shelf, folder, gate
        self._answer.messages += gate.complaints
        if gate.has_left_trash:
            background.start(self._memo.data_folder, str(shelf.repository.root))
