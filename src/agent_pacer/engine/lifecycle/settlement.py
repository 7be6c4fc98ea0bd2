"""Counting what is left of a session when it ends, or when its client has gone."""

from agent_pacer import events
from agent_pacer.answers import Answer
from agent_pacer.client.transcripts import latest
from agent_pacer.engine.context import AgentContext, EventContext
from agent_pacer.engine.effort import record as effort
from agent_pacer.engine.lifecycle import agents
from agent_pacer.engine.limits import admission, pausing
from agent_pacer.engine.usage import reconcile, transcripts
from agent_pacer.ledger import spend
from agent_pacer.ledger.rows import Agent, Session
from agent_pacer.ledger.session_cache import SessionCache
from agent_pacer.record import changed


def take_over(ctx: EventContext, session: Session) -> None:
    """Another client, or the other transport, goes on with this session."""
    if not session.settled:
        settle(_as_it_was(ctx, session), for_good=session.client != ctx.env.client)
    if session.transport.counts_exactly and not ctx.event.transport.counts_exactly:
        session.since = ctx.clock.wall()
    session.bill_offset, session.ended, session.settled = None, None, False


def settle_abandoned(ctx: EventContext, *, since: float = 0, most: int | None = None, live_too: bool = False) -> None:
    """Settles the sessions whose client died. `live_too` brings the running ones up to date as well."""
    found = [(one, ctx.is_open(one)) for one in ctx.ledger.unsettled_sessions(since)]
    for session, is_open in [pair for pair in found if live_too or not pair[1]][:most]:
        settle(_as_it_was(ctx, session), for_good=not is_open)


def settle_namesakes(ctx: EventContext, running: list[Agent]) -> None:
    """This client may have the process id of a dead one, whose agents would be taken for its own."""
    for session in filter(None, map(ctx.ledger.session, {agent.session for agent in running})):
        if not ctx.is_open(session):
            settle(_as_it_was(ctx, session), for_good=True)


def settle(outer: EventContext, *, for_good: bool, sparing_background: bool = False) -> None:
    session, lead, spared = outer.session, None, False
    for agent in outer.ledger.agents(session.id):
        ctx = AgentContext(outer, agent)
        if agent.transcript is None:
            ctx = agents.locate(ctx)
        lead = ctx if agent.id == events.MAIN else lead
        if not session.transport.counts_exactly:
            transcripts.catch_up(ctx)
        if sparing_background and agent.ended is None and agent.id != events.MAIN:
            spared = True
        elif for_good:
            pausing.abandon(ctx)
            agent.end(agent.seen)
            agents.finish(ctx)
            _confirm_effort(ctx)
    if for_good:
        if lead:
            reconcile.with_bill(lead)
            admission.note_passed(lead, None if lead.agent.seen > lead.turn.started else [])
        last_seen = max((agent.seen for agent in outer.ledger.agents(session.id)), default=session.active)
        session.ended, session.settled = last_seen, not spared


def _as_it_was(ctx: EventContext, session: Session) -> EventContext:
    """A context for another session, or another run of this one, whose answer goes to nobody."""
    event = events.Event(
        session=session.id, transcript=session.transcript, cwd=session.project, transport=session.transport
    )
    cache = SessionCache(session=session.id, data_folder=ctx.cache.data_folder, project=session.project)
    return changed(ctx, event=event, answer=Answer(), cache=cache, session=session, said={})


def _confirm_effort(ctx: AgentContext) -> None:
    """Another hooks module can change a request after the bridge has seen it. The transcript knows."""
    agent = ctx.agent
    if ctx.session.transport.counts_exactly and (recent := latest(agent.transcript)):
        last = recent[-1]
        if last.effort != agent.effort and last.at >= agent.seen - 0.01:
            for request in spend.of_session(ctx.ledger, agent.session):
                if (request.agent, request.effort) == (agent.id, agent.effort):
                    spend.amend(ctx.ledger, request, effort=last.effort)
            agent.effort, agent.source = last.effort, "unknown"
    if not agent.delivered or agent.source == "unknown":
        effort.attribute(ctx, thorough=True)
