"""Takes an event to its handler, inside one transaction and one error boundary."""

import os
import sys
lazy from collections.abc import Callable
lazy from types import ModuleType

from agent_pacer import events
from agent_pacer.answers import Answer
from agent_pacer.budget.clock import Clock
from agent_pacer.client import environment, layout
from agent_pacer.client.environment import Environment
from agent_pacer.engine.context import Context, EventContext
from agent_pacer.engine.lifecycle import sessions
from agent_pacer.errors import PacerError
from agent_pacer.events import MAIN, Event
from agent_pacer.ledger import database, session_cache, transaction
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Note
from agent_pacer.ledger.session_cache import SessionCache
from agent_pacer.record import changed
lazy from agent_pacer import faults
lazy from agent_pacer.engine import failure
lazy from agent_pacer.engine.lifecycle import settlement, turns
lazy from agent_pacer.engine.limits import alerts, telemetry
lazy from agent_pacer.engine.usage import shared

_IMPATIENT_SECONDS = 0.05
_SHOWING_NOTES = (events.BatchFinished, events.Prompted, events.AgentEnded, events.Tick, events.Decided)

# Each module in `on` has `handle(ctx)`, and may have `prepare(ctx, ledger)` for before the ledger is locked.
_HANDLERS = {
    "prompt": (events.Prompted,),
    "request": (events.Requesting, events.Responded, events.Compacting),
    "batch": (events.BatchFinished,),
    "tool": (events.ToolStarting, events.ToolFinished, events.Spawning),
    "agent": (events.AgentStarted, events.AgentEnded, events.Waiting),
    "tick": (events.Tick, events.StatusWanted, events.Displaying),
    "decision": (events.Decided,),
    "session": (events.SessionStarted, events.SessionEnded),
    "worktree": (events.WorktreeWanted, events.WorktreeInspected, events.WorktreeReleased),
}
_MODULES: dict[type, str] = {
    kind: f"agent_pacer.engine.on.{name}" for name, kinds in _HANDLERS.items() for kind in kinds
}


class Engine:
    def __init__(self, env: Environment = environment.OWN, clock: Clock | None = None) -> None:
        self.env, self.clock = env, clock or Clock()
        self._ledger: Ledger | None = None
        self._cache: SessionCache | None = None
        self._said: dict[str, str] = {}
        self._unrecorded: list[events.Responded] = []  # counts that the ledger could not take yet

    @property
    def limited(self) -> bool | None:
        return self._cache.limited if self._cache else None

    @property
    def data_folder(self) -> str | None:
        return self._cache.data_folder if self._cache else None

    def handle(self, event: Event) -> Answer:
        """Never raises. A failure of pacer's own is an answer like any other."""
        if self._is_off() and not (isinstance(event, events.WorktreeWanted) and not event.may_decline):
            return Answer()
        try:
            return self._handle_with_recovery(event)
        except Exception as error:
            if isinstance(event, events.Responded) and isinstance(error, database.Error | OSError | PacerError):
                self._unrecorded.append(event)
            if self._ledger:  # or each waiting event would sit out a locked ledger in its turn
                self._ledger.reopen(patience=_IMPATIENT_SECONDS)
            return failure.answer(error, event, self._context(event, self._cache) if self._cache else None, self.env)

    def do_jobs(self, answer: Answer, event: Event) -> None:
        """Never raises, and is safe on another thread. One job's failure does not stop the others."""
        for job in answer.jobs:
            try:
                job()
            except Exception as error:
                failure.tell_of_job(answer, event, faults.describe(error, self.data_folder))
        if answer.jobs and answer.messages and not event.reaches_person and self._ledger:
            try:  # the client shows no message from a subagent's hook, so the lead's next hook shows these
                with self._ledger as ledger:
                    for message in answer.messages:
                        ledger.note(Note(session=event.session, audience="person", topic=message, text=message))
            except database.Error, PacerError:  # which that hook tells of
                pass

    def settle_all(self, ledger: Ledger) -> None:
        """Brings every session's count up to date, for a report."""
        self.outside_any_event(ledger, lambda ctx: settlement.settle_abandoned(ctx, live_too=True))

    def outside_any_event[Result](self, ledger: Ledger, work: Callable[[EventContext], Result]) -> Result:
        """One transaction, for a command."""
        cache = SessionCache(session=MAIN, data_folder=os.path.dirname(ledger.path), project=os.curdir)
        ctx = self._context(Event(session=cache.session, transcript="", cwd=cache.project), cache)
        return transaction.run(ledger, lambda attempt: work(ctx.inside(ledger, attempt)))

    def close(self, *, hastily: bool = False) -> None:
        """`hastily` is for a process that is about to exit, and leaves tidying the ledger to a later one."""
        if self._ledger and not (hastily and database.has_short_log(self._ledger.path)):
            self._ledger.close()

    def _is_off(self) -> bool:
        """It cannot be switched off for a client that an agent starts, inside a job, or for the managed layer."""
        env = self.env
        return env.switched_off and not (env.parent_session or env.jobs or os.path.lexists(layout.managed_policy()))

    def _context(self, event: Event, cache: SessionCache) -> Context:
        return Context(event=event, answer=Answer(), cache=cache, env=self.env, clock=self.clock)

    def _handle_with_recovery(self, event: Event) -> Answer:
        cache, ledger = self._recall(event)
        try:
            return self._handle(self._context(event, cache), ledger)
        except Exception as error:
            if not database.is_corrupt(error):
                raise
            failure.replace_ledger(ledger, cache)
        return self._handle(self._context(event, cache), ledger)

    def _recall(self, event: Event) -> tuple[SessionCache, Ledger]:
        # A script begins the turn of a command that runs as a fork, and its agent's start is the bridge's first news.
        may_be_stale = event.by_script or isinstance(event, events.AgentStarted)
        if not self._cache or self._cache.session != event.session or may_be_stale:
            known = self._cache if self._cache and self._cache.session == event.session else None
            self._cache = session_cache.recall(event.session) or known
        if self._cache is None or (isinstance(event, events.SessionStarted) and not event.compacted):
            self._cache = session_cache.work_out(event.session, self.env.starting_folder or event.cwd, self.env.jobs)
        if not self._ledger or os.path.dirname(self._ledger.path) != self._cache.data_folder:
            self.close()
            self._ledger = Ledger(self._cache.data_folder)
        return self._cache, self._ledger

    def _handle(self, before: Context, ledger: Ledger) -> Answer:
        event = before.event
        ledger.refresh()
        if prepare := getattr(_handler(event), "prepare", None):
            prepare(before, ledger)
        if before.answer.refusal:
            return before.answer
        if before.cache.shared and event.precedes_a_request and not _share(before, ledger):
            return before.answer
        answer = transaction.run(ledger, lambda attempt: self._route(before, ledger, attempt))
        self._unrecorded.clear()
        ledger.be_patient()
        if before.cache.shared and event.agent == MAIN and (isinstance(event, events.AgentEnded) or answer.halts):
            _share(before, ledger)
        return answer

    def _route(self, before: Context, ledger: Ledger, attempt: transaction.Attempt) -> Answer:
        """It may be begun again, so nothing outside the ledger changes until its end."""
        ctx = before.inside(ledger, attempt, self._said)
        event, answer, cache = ctx.event, ctx.answer, ctx.cache
        if event.fingerprint and ledger.is_duplicate(event.fingerprint, event.registration, self.clock.wall()):
            return Answer()
        ctx.session = sessions.find(ctx)  # first, as only a new prompt gets over a lost ledger
        for missed in self._unrecorded:
            _handler(missed).handle(changed(ctx, event=missed, session=ledger.session(missed.session) or ctx.session))
        _handler(event).handle(ctx)
        if answer.outcomes:
            alerts.announce(ctx)
            if self.env.has_collector:
                telemetry.limits_acted(ctx)
        if isinstance(event, _SHOWING_NOTES) and event.reaches_person:
            answer.messages += [note.text for note in ledger.take_notes(event.session, "person")]
        if cache != before.cache:
            vars(before.cache).update(vars(cache))
            cache.save()
        for (session, name), raised in ctx.flags.items():
            session_cache.flag(session, name, raised)
        return answer


def _handler(event: Event) -> ModuleType:
    """Imported when it is first needed, because a hook script pays for each import."""
    name = _MODULES[type(event)]
    __import__(name)
    return sys.modules[name]


def _share(ctx: Context, ledger: Ledger) -> bool:
    """Returns whether the event may go on."""
    fault = shared.exchange(ctx, ledger)
    if fault and isinstance(ctx.event, events.Prompted) and ctx.event.opening:
        turns.refuse_prompt(ctx, ledger, fault)
    return not ctx.answer.refusal
