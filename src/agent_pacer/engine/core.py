"""Takes an event to its handler, inside one transaction and one error boundary."""

import os
import time

from agent_pacer import events, memo
from agent_pacer.client import layout
from agent_pacer.engine import agents, sessions
from agent_pacer.engine.scene import PERSON, Visit
from agent_pacer.errors import PacerError
from agent_pacer.events import MAIN, Answer, Event
from agent_pacer.ledger import database
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.memo import Memo

_IMPATIENT_SECONDS = 0.05
_SHOWING_NOTES = (events.BatchFinished, events.Prompted, events.AgentEnded, events.Tick)


class Engine:
    def __init__(self) -> None:
        self._ledger: Ledger | None = None
        self._memo: Memo | None = None
        self._said: dict[str, str] = {}
        self._unrecorded: list[events.Responded] = []  # counts that the ledger could not take yet

    @property
    def limited(self) -> bool | None:
        return self._memo.limited if self._memo else None

    @property
    def data_folder(self) -> str | None:
        return self._memo.data_folder if self._memo else None

    def handle(self, event: Event) -> Answer:
        """Never raises. A failure of pacer's own is an answer like any other."""
        if _switched_off() and not (isinstance(event, events.WorktreeWanted) and not event.may_decline):
            return Answer()
        try:
            return self._handle_with_recovery(event)
        except Exception as error:
            from agent_pacer.engine import failure

            if isinstance(event, events.Responded) and isinstance(error, database.Error | OSError | PacerError):
                self._unrecorded.append(event)
            if self._ledger:  # or each waiting event would sit out a locked ledger in its turn
                self._ledger.reopen(patience=_IMPATIENT_SECONDS)
            return failure.answer(error, event, self._memo)

    def do_chores(self, answer: Answer, event: Event) -> None:
        """Never raises, and is safe on another thread. One chore's failure does not stop the others."""
        if not (remembered := self._memo):
            return
        for chore in answer.chores:
            try:
                from agent_pacer.engine.chores import Chores

                getattr(Chores(answer, remembered), chore.name)(**chore.arguments)
            except Exception as error:
                from agent_pacer.engine import failure

                failure.tell_of_chore(answer, event, failure.describe(error, self.data_folder))
        if answer.chores and answer.messages and not event.reaches_person and self._ledger:
            from agent_pacer.engine import news

            news.keep_for_person(self._ledger, event, answer.messages)

    def close(self, *, hastily: bool = False) -> None:
        """`hastily` is for a process that is about to exit, and leaves tidying the ledger to a later one."""
        if self._ledger and not (hastily and database.has_short_log(self._ledger.path)):
            self._ledger.close()

    def _handle_with_recovery(self, event: Event) -> Answer:
        remembered, ledger = self._recall(event)
        try:
            return self._handle(event, remembered, ledger)
        except Exception as error:
            if not database.is_corrupt(error):
                raise
            from agent_pacer.engine import failure

            failure.replace_ledger(ledger, remembered)
        return self._handle(event, remembered, ledger)

    def _recall(self, event: Event) -> tuple[Memo, Ledger]:
        # A script begins the turn of a command that runs as a fork, and its agent's start is the bridge's first news.
        if not self._memo or self._memo.session != event.session or isinstance(event, events.AgentStarted):
            known = self._memo if self._memo and self._memo.session == event.session else None
            self._memo = memo.recall(event.session) or known
        if self._memo is None or isinstance(event, events.SessionStarted):
            self._memo = memo.work_out(event.session, event.cwd)
        if not self._ledger or os.path.dirname(self._ledger.path) != self._memo.data_folder:
            self.close()
            self._ledger = Ledger(self._memo.data_folder)
        return self._memo, self._ledger

    def _handle(self, event: Event, remembered: Memo, ledger: Ledger) -> Answer:
        answer = Answer()
        _prepare(event, remembered, ledger, answer)
        if answer.refusal:
            return answer
        with ledger:
            if event.fingerprint and ledger.is_twin(event.fingerprint, event.registration, time.time()):
                return Answer()
            current = sessions.find(event, remembered, ledger)  # first, as only a new prompt gets over a lost ledger
            for one in (*self._unrecorded, event):
                session = current if one.session == current.id else ledger.session(one.session) or current
                visit = Visit(
                    event=one, answer=answer, ledger=ledger, memo=remembered, session=session, said=self._said
                )
                _route(visit)
            if isinstance(event, _SHOWING_NOTES) and event.reaches_person:
                answer.messages += [note.text for note in ledger.take_notes(event.session, PERSON)]
        self._unrecorded.clear()
        ledger.be_patient()
        if remembered.shared_url and isinstance(event, events.AgentEnded | events.SessionEnded) and event.agent == MAIN:
            from agent_pacer.engine import sharing

            sharing.exchange(remembered, ledger, last_chance=isinstance(event, events.SessionEnded))
        return answer


def _switched_off() -> bool:
    """An agent cannot switch pacer off for a client that it starts, and nobody can for the managed layer."""
    return layout.switched_off() and not layout.parent_session() and not os.path.lexists(layout.managed_policy())


def _prepare(event: Event, remembered: Memo, ledger: Ledger, answer: Answer) -> None:
    """Slow work that an answer depends on, done before the ledger is locked."""
    ledger.refresh()
    if isinstance(event, events.Prompted):
        from agent_pacer.engine import prompts

        prompts.prepare(event, remembered, answer)
        if answer.refusal and not layout.attended():
            prompts.record_refusal(event, remembered, ledger)
    elif not event.bridged and remembered.limited and isinstance(event, events.BatchFinished | events.AgentEnded):
        from agent_pacer.engine import reading

        reading.await_count(event, ledger)
    if remembered.shared_url and not answer.refusal and _precedes_a_request(event):
        from agent_pacer.engine import sharing

        sharing.exchange(remembered, ledger)


def _precedes_a_request(event: Event) -> bool:
    if isinstance(event, events.Requesting):
        return not event.repeated
    if isinstance(event, events.BatchFinished):
        return not event.bridged or event.expected is not None
    return isinstance(event, events.Prompted)


def _route(visit: Visit) -> None:
    """Handlers are imported as they are needed, because a hook script pays for each import."""
    match event := visit.event:
        case events.BatchFinished():
            from agent_pacer.engine import batches

            # The bridge knows an agent from its requests. The client's own helpers, such as the summariser, show none.
            if not event.bridged or agents.find(visit):
                batches.finished(agents.enter(visit), event)
        case events.Requesting() | events.Responded() | events.Compacting():
            from agent_pacer.engine import requests

            requests.handle(agents.enter(visit), event)
        case events.ToolStarting() | events.ToolFinished() | events.Spawning():
            from agent_pacer.engine import tools

            tools.handle(agents.enter(visit), event)
        case events.Prompted():
            from agent_pacer.engine import prompts

            prompts.submitted(visit, event)
        case events.AgentStarted() | events.AgentEnded() | events.Waiting():
            from agent_pacer.engine import lifecycle

            lifecycle.handle(visit, event)
        case events.Tick() | events.StatusWanted() | events.Displaying():
            from agent_pacer.engine import watching

            watching.handle(visit, event)
        case events.SessionStarted() | events.SessionEnded():
            from agent_pacer.engine import settlement

            settlement.handle(visit, event)
        case events.WorktreeWanted() | events.WorktreeInspected() | events.WorktreeReleased():
            from agent_pacer.engine import isolation

            isolation.handle(visit, event)
