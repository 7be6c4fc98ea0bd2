"""An agent starts, ends, or waits for the person."""

from agent_pacer import events
from agent_pacer.engine import outcomes, worktrees
from agent_pacer.engine.context import AgentContext, Context, EventContext
from agent_pacer.engine.lifecycle import agents, entry
from agent_pacer.engine.limits import admission, meters, pausing, warnings
from agent_pacer.engine.usage import bill, forecast, transcripts
from agent_pacer.engine.usage import record as usage
from agent_pacer.ledger import session_cache
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import UNKNOWN_ERROR
lazy from agent_pacer.engine.lifecycle import schedules
lazy from agent_pacer.engine.limits import telemetry, workflows


def prepare(ctx: Context, ledger: Ledger) -> None:
    if isinstance(ctx.event, events.AgentEnded):
        transcripts.await_count(ctx, ledger, calls=None)


def handle(outer: EventContext) -> None:
    event = outer.event
    if isinstance(event, events.AgentStarted):
        _started(entry.enter(outer), event)
    elif agents.find(outer):  # the client's own helpers, such as the summariser, end without having started
        ctx = entry.enter(outer)
        if isinstance(event, events.AgentEnded):
            _ended(ctx, event)
        elif isinstance(event, events.Waiting) and event.began:
            ctx.turn.begin_waiting(ctx.now, ctx.agent.id)
            outer.flag(session_cache.WAITED, True)  # the tool's end tells how long the wait was
        elif ctx.agent.ended is None or ctx.others_running():
            ctx.turn.end_waiting(ctx.now)


def _started(ctx: AgentContext, event: events.AgentStarted) -> None:
    agent = ctx.agent
    if event.announced:
        names = ("type", "description", "name", "parent", "call", "run", "background")
        agents.describe(ctx, {name: getattr(event, name) for name in names})
        agent.added = agent.added if agent.context else forecast.tokens_in(event.task_bytes)
        return
    if agent.type == "unknown":
        ctx = agents.describe(ctx, {"type": event.type})
    agents.mark_active(ctx)
    if not ctx.transport.holds:  # its first request cannot be prevented
        outcomes.begin_work(agent)
    worktrees.agent_started(ctx, event.cwd)
    warnings.show_clock(ctx)
    warnings.note_if_unwatched(ctx)
    warnings.watch_tools_if_near(ctx, meters.deadlines(ctx))
    if not ctx.transport.holds and (agent.run or agent.type == events.WORKFLOW_AGENT):
        workflows.hold_if_late(ctx)


def _ended(ctx: AgentContext, event: events.AgentEnded) -> None:
    agent = ctx.agent
    usage.remember_words(ctx, event.said)
    if event.unsent and (reservation := ctx.ledger.reservation(event.unsent)):
        ctx.ledger.remove(reservation)
    if event.ending == "stopped":
        pausing.abandon(ctx)
    elif event.ending == "failed":
        agent.failed_with = event.error or UNKNOWN_ERROR
    agents.finish(ctx)
    if event.billed is not None:
        bill.follow(ctx, event.billed, key=f"{agent.serial} {ctx.now}")
    admission.note_passed(ctx)
    if ctx.transport.holds:
        ctx.answer.halts = bool(agent.stopped_by)  # even if another hook would send it back to work
    else:
        agent.seen = ctx.now  # so that its next end waits for a newer response
        if event.sent_back and (limit := admission.stopping_limit(ctx)):
            admission.stop(ctx, limit)
    worktrees.agent_ended(ctx, event)
    if ctx.env.has_collector and not event.by_script:
        telemetry.agent_ended(ctx)
    if agent.run:
        workflows.publish_spend(ctx)
    if agent.id != events.MAIN:
        return
    if event.schedules:
        schedules.remember(ctx, event.schedules)
    for other in ctx.ledger.undelivered(agent.session) if event.alone else ():
        agents.deliver(ctx.about(other))
    if ctx.is_lead and (event.alone or event.ending == "failed"):  # as when it waits for a usage limit to reset
        ctx.turn.begin_waiting(ctx.now, ctx.agent.id)
