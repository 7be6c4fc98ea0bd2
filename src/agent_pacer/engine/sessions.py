"""Finding the session that an event belongs to."""

import time

from agent_pacer import events
from agent_pacer.client import layout
from agent_pacer.errors import PacerError
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Agent, Session
from agent_pacer.memo import Memo

_ORPHAN_SECONDS = 3600  # how long after its end a session still answers for clients that it started
_CLOCK_SLACK_SECONDS = 2


def find(event: events.Event, memo: Memo, ledger: Ledger) -> Session:
    session = ledger.session(event.session)
    if session is None:
        return _create(event, memo, ledger)
    if session.client != layout.client_pid() or session.bridged != event.bridged:
        from agent_pacer.engine import settlement

        settlement.take_over(session, event, memo, ledger)
        _attach(session, event, ledger)
    return session


def siblings(session: Session, ledger: Ledger) -> list[Session]:
    """The others that its client has had open, latest first. Their agents and schedules outlive a `/clear`."""
    import psutil

    try:  # a process id is used again, so only those since this process began count
        return ledger.others_in_client(session, psutil.Process(session.client).create_time() - _CLOCK_SLACK_SECONDS)
    except psutil.Error:
        return []


def _create(event: events.Event, memo: Memo, ledger: Ledger) -> Session:
    starts_afresh = isinstance(event, events.Prompted) and event.author != "machine"
    if memo.begun and memo.limited and not starts_afresh:
        raise PacerError(f"{memo.complaint or 'The ledger is gone.'} This turn's count is lost: send a new prompt.")
    now = time.time()
    session = Session(
        id=event.session, project=memo.project, transcript="", client=0, bridged=False, started=now, active=now
    )
    if host := _attach(session, event, ledger):
        session.project = (ledger.session(host.session) or session).project
    return ledger.add(session)


def _attach(session: Session, event: events.Event, ledger: Ledger) -> Agent | None:
    """Notes which client has the session open, and returns the agent that started that client."""
    session.client, session.bridged = layout.client_pid(), event.bridged
    session.transcript = event.transcript or session.transcript
    host = _host(session, ledger)
    session.host = host.serial if host else None
    return host


def _host(session: Session, ledger: Ledger) -> Agent | None:
    """A teammate's lead, or the parent session's agent that last ran a command."""
    from agent_pacer.client import command_line

    if teammate := command_line.teammate():
        return ledger.agent(teammate.lead_session, events.MAIN)
    parent_id = layout.parent_session()
    parent = ledger.session(parent_id) if parent_id and parent_id != session.id else None
    if parent is None or (parent.ended and time.time() - parent.ended > _ORPHAN_SECONDS):
        return None
    in_shell = [agent for agent in ledger.running_in_client(parent.client) if agent.shell_at]
    return max(in_shell, key=lambda agent: agent.shell_at, default=None) or ledger.agent(parent.id, events.MAIN)
