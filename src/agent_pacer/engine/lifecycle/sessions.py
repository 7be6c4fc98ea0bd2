"""Finding the session that an event belongs to."""

from agent_pacer import events
from agent_pacer.client import command_line, layout, transcripts
from agent_pacer.engine.context import EventContext
from agent_pacer.errors import PacerError
from agent_pacer.ledger.rows import Agent, Session
lazy from agent_pacer.engine.lifecycle import settlement

_ORPHAN_SECONDS = 3600  # how long after its end a session still answers for clients that it started


def find(ctx: EventContext) -> Session:
    session = ctx.ledger.session(ctx.event.session)
    if session is None:
        return _create(ctx)
    if session.client != ctx.env.client or session.transport is not ctx.event.transport:
        ctx.session = session
        settlement.take_over(ctx, session)
        _attach(ctx, session)
        session.active = ctx.clock.wall()
    return session


def _create(ctx: EventContext) -> Session:
    event, cache, now = ctx.event, ctx.cache, ctx.clock.wall()
    starts_afresh = isinstance(event, events.Prompted) and event.author != "machine"
    if cache.begun and cache.limited and not starts_afresh:
        raise PacerError(f"{cache.complaint or 'The ledger is gone.'} This turn's count is lost: send a new prompt.")
    session = Session(
        id=event.session, project=cache.project, transcript="", client=0, bridged=False, started=now, active=now
    )
    if host := _attach(ctx, session):
        session.project = (ctx.ledger.session(host.session) or session).project
    ctx.session = ctx.ledger.add(session)
    if session.client and (running := ctx.ledger.running_in_client(session.client)):
        settlement.settle_namesakes(ctx, running)
    return session


def _attach(ctx: EventContext, session: Session) -> Agent | None:
    """Notes which client has the session open, and returns the agent that started that client."""
    session.client, session.bridged = ctx.env.client, ctx.event.transport is events.BRIDGE
    session.transcript = ctx.event.transcript or session.transcript
    session.jobs = ctx.env.jobs or None
    host = _host(ctx, session)
    session.host = host.serial if host else None
    return host


def _host(ctx: EventContext, session: Session) -> Agent | None:
    """A teammate's lead, or the parent session's agent that last ran a command."""
    ledger = ctx.ledger
    if teammate := command_line.teammate():
        return ledger.agent(teammate.lead_session, events.MAIN)
    parent_id = ctx.env.parent_session
    parent = ledger.session(parent_id) if parent_id and parent_id != session.id else None
    if parent is None or (parent.ended and ctx.clock.wall() - parent.ended > _ORPHAN_SECONDS):
        return None
    running = ledger.running_in_client(parent.client)
    for agent in running if not parent.transport.sees_agents else ():  # whose script for commands seldom runs
        path = agent.transcript or layout.agent_transcript(parent.transcript, agent.id)
        if (recent := transcripts.latest(path)) and recent[-1].runs_command:
            agent.shell_at = max(agent.shell_at, recent[-1].at)
    in_shell = [agent for agent in running if agent.shell_at]
    return max(in_shell, key=lambda agent: agent.shell_at, default=None) or ledger.agent(parent.id, events.MAIN)
