"""The moment between a response's tools and the next request: the one event on every request."""

from agent_pacer.engine import outcomes, worktrees
from agent_pacer.engine.context import AgentContext, Context, EventContext
from agent_pacer.engine.effort import enforce
from agent_pacer.engine.lifecycle import agents, entry
from agent_pacer.engine.limits import admission, gauges, looping, pausing, warnings
from agent_pacer.engine.usage import bill, forecast, transcripts
from agent_pacer.events import BatchFinished
from agent_pacer.ledger.ledger import Ledger


def prepare(ctx: Context, ledger: Ledger) -> None:
    assert isinstance(ctx.event, BatchFinished)
    transcripts.await_count(ctx, ledger, calls=ctx.event.calls)


def handle(ctx: EventContext) -> None:
    assert isinstance(ctx.event, BatchFinished)
    # An agent is known from its requests. The client's own helpers, such as the summariser, show none.
    if not ctx.event.transport.sees_agents or agents.find(ctx):
        _finished(entry.enter(ctx), ctx.event)


def _finished(ctx: AgentContext, event: BatchFinished) -> None:
    if not event.repeated:
        _take_in(ctx, event)
    readings = gauges.read(ctx)
    if event.reported and not (ctx.is_lead or ctx.agent.stopped_by):
        admission.note_passed(ctx, readings)
        warnings.show_clock(ctx)
        return
    # It waits here and not at its request, so that it can still be asked for its report when the wait ends.
    if event.expected and not ctx.answer.jobs and (pausing.holds(ctx, readings) or admission.must_wait(ctx, readings)):
        ctx.answer.held = True
        return
    warnings.brief(ctx, readings, with_clock=True)
    if event.expected and not ctx.answer.jobs:  # after which the readings would be stale
        admission.admit_early(ctx, event.expected, readings)


def _take_in(ctx: AgentContext, event: BatchFinished) -> None:
    agent = ctx.agent
    agents.mark_active(ctx)
    if not ctx.transport.counts_exactly:
        transcripts.catch_up(ctx, event)
        if not agent.tool_calls and agent.parent and (parent := ctx.ledger.agent(agent.session, agent.parent)):
            transcripts.catch_up(ctx.about(parent))  # whose own batch may not end until this agent has
    elif event.calls:
        bill.follow(ctx, event.billed, key=event.calls[0], side_requests=event.side_requests)
    agent.tool_calls, agent.open_calls = agent.tool_calls + len(event.calls), 0
    looping.follow(ctx, event)
    if event.delegations:
        _close_delegations(ctx, event.delegations)
    agent.added = max(agent.added, forecast.tokens_in(event.read))  # which holds any reports that were added
    if event.writes:
        worktrees.agent_wrote(ctx)
    if not ctx.transport.holds and ctx.bounds:
        enforce.enforce(ctx)
    outcomes.begin_work(agent)


def _close_delegations(ctx: AgentContext, calls: list[str]) -> None:
    started = {agent.call for agent in agents.deliver_named(ctx, calls, foreground_only=True)}
    for id_ in calls:
        if id_ not in started and (call := ctx.ledger.call(id_)) and call.counted:
            call.counted = False
            ctx.turn.agents -= 1
