"""A session's start and end, and counting what is left of one whose client has gone."""

import os
import time

from agent_pacer import events, places
from agent_pacer.client import layout, transcripts
from agent_pacer.engine import agents, billing, efforts, lifecycle, reading
from agent_pacer.engine.scene import Scene, Visit
from agent_pacer.ledger import spend
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Session
from agent_pacer.memo import Memo


def handle(visit: Visit, event: events.SessionStarted | events.SessionEnded) -> None:
    session = visit.session
    if isinstance(event, events.SessionEnded):
        _ended(visit, event)
    else:
        session.ended, session.bill_offset = None, None
        visit.answer.parent = layout.mark_children(session.id)
        if event.continued:
            session.since = time.time()
        session.inherited = billing.inherited_at_start(visit.ledger, session, continued=event.continued)
    if any((home / ".claude" / "worktrees").is_dir() for home in places.worktree_homes(visit.memo.project)):
        from agent_pacer.engine import isolation

        isolation.tidy(visit)


def _ended(visit: Visit, event: events.SessionEnded) -> None:
    session = visit.session
    lead = visit.ledger.agent(session.id, events.MAIN)
    if lead and lead.ended and event.client_lives and not session.bridged:  # only at exit is all written first
        transcripts.await_rows_until(lead.ended)
    _settle(visit, for_good=True, sparing_background=event.client_lives)
    session.ended = time.time()
    if lead and not session.bridged and not layout.attended():
        verdict = Scene(visit, lead).turn.verdict
        if lead.stopped_by or verdict != visit.memo.shown_verdict:  # so the run's result does not hold it
            visit.answer.text = verdict


def take_over(session: Session, event: events.Event, memo: Memo, ledger: Ledger) -> None:
    """Another client, or the other transport, goes on with this session."""
    if not session.settled:
        _settle(_visit(ledger, session, memo), for_good=session.client != layout.client_pid())
    if session.bridged and not event.bridged:
        session.since = time.time()
    session.bill_offset, session.ended, session.settled = None, None, False


def settle_abandoned(ledger: Ledger, *, since: float = 0, most: int | None = None, live_too: bool = False) -> None:
    """Settles the sessions whose client died. `live_too` brings the running ones up to date as well."""
    import psutil

    sessions = [(session, psutil.pid_exists(session.client)) for session in ledger.unsettled_sessions(since)]
    for session, is_open in [pair for pair in sessions if live_too or not pair[1]][:most]:
        memo = Memo(session=session.id, data_folder=os.path.dirname(ledger.path), project=session.project)
        _settle(_visit(ledger, session, memo), for_good=not is_open)


def _visit(ledger: Ledger, session: Session, memo: Memo) -> Visit:
    event = events.Event(session=session.id, transcript=session.transcript, cwd=memo.project, bridged=session.bridged)
    return Visit(event=event, answer=events.Answer(), ledger=ledger, memo=memo, session=session, said={})


def _settle(visit: Visit, *, for_good: bool, sparing_background: bool = False) -> None:
    session, lead, spared = visit.session, None, False
    for agent in visit.ledger.agents(session.id):
        scene = Scene(visit, agent)
        if agent.transcript is None:
            scene = agents.locate(scene)
        lead = scene if agent.id == events.MAIN else lead
        if not session.bridged:
            reading.catch_up(scene)
        if sparing_background and agent.ended is None and agent.id != events.MAIN:
            spared = True
        elif for_good:
            agent.end(agent.seen)
            lifecycle.finish(scene)
            _confirm_effort(scene)
    if for_good:
        if lead:
            billing.square(lead)
        last_seen = max((agent.seen for agent in visit.ledger.agents(session.id)), default=session.active)
        session.ended, session.settled = last_seen, not spared


def _confirm_effort(scene: Scene) -> None:
    """Another hooks module can change a request after the bridge has seen it. The transcript knows."""
    agent = scene.agent
    if scene.session.bridged and (recent := transcripts.latest(agent.transcript)):
        last = recent[-1]
        if last.effort != agent.effort and last.at >= agent.seen - 0.01:
            for request in spend.of_session(scene.ledger, agent.session):
                if (request.agent, request.effort) == (agent.id, agent.effort):
                    spend.amend(scene.ledger, request, scene.session.project, effort=last.effort)
            agent.effort, agent.source = last.effort, "unknown"
    if not agent.delivered or agent.source == "unknown":
        efforts.attribute(scene, thorough=True)
