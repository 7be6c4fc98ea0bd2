"""A session's start and end."""

from agent_pacer import events, places
from agent_pacer.engine import jobs
from agent_pacer.engine.context import AgentContext, Context, EventContext
from agent_pacer.engine.lifecycle import agents, settlement
from agent_pacer.engine.usage import forecast, reconcile
from agent_pacer.ledger.ledger import Ledger
lazy from agent_pacer import detached


def prepare(ctx: Context, ledger: Ledger) -> None:
    if isinstance(ctx.event, events.SessionStarted):
        if ctx.event.compacted:
            return
        ctx.answer.parent = ctx.env.mark_children(ctx.event.session)
        ctx.env.shield_commands(ctx.event.session)
    elif ctx.cache.shared:
        detached.start(
            "agent_pacer.engine.parting", "deliver", ctx.cache.data_folder, ctx.cache.session, ctx.env.client
        )
    if any((home / ".claude" / "worktrees").is_dir() for home in places.worktree_homes(ctx.cache.project)):
        leaving = isinstance(ctx.event, events.SessionEnded) and not ctx.event.client_lives
        ctx.later(jobs.tidy, ctx.env.client if leaving else None)


def handle(ctx: EventContext) -> None:
    session, event = ctx.session, ctx.event
    if isinstance(event, events.SessionEnded):
        _ended(ctx, event)
    elif isinstance(event, events.SessionStarted) and event.compacted:
        if not event.transport.counts_exactly and (agent := agents.find(ctx)):
            forecast.note_compaction(AgentContext(ctx, agent), 0)
    elif isinstance(event, events.SessionStarted):
        session.ended, session.bill_offset = None, None
        if event.continued:
            session.since = ctx.clock.wall()
        session.inherited = reconcile.inherited_at_start(ctx.ledger, session, continued=event.continued)


def _ended(ctx: EventContext, event: events.SessionEnded) -> None:
    session = ctx.session
    lead = ctx.ledger.agent(session.id, events.MAIN)
    if lead and lead.ended and event.client_lives and not session.transport.counts_exactly:
        ctx.wait_for_rows(lead.ended)  # only at exit is all written first
    before = AgentContext(ctx, lead).turn.verdict if lead else None
    settlement.settle(ctx, for_good=True, sparing_background=event.client_lives)
    session.ended = ctx.clock.wall()
    if lead and not ctx.env.attended:
        message = AgentContext(ctx, lead).turn.verdict
        shown = before if session.transport.writes_answers else None if lead.stopped_by else ctx.cache.shown_verdict
        ctx.answer.text = message if message != shown else None  # as the run's result does not hold it
