"""Reading the limits on time, tool calls, repeats and agents."""

from agent_pacer.budget import clock
from agent_pacer.engine.context import AgentContext
from agent_pacer.policy.rules import STOP, Limit
from agent_pacer.record import Record

_MOST_CALLS = 50  # in one response


class Deadline(Record):
    limit: Limit
    span: clock.Span
    left: float  # until this agent is stopped
    left_to_work: float  # until it is asked for its report


def deadlines(ctx: AgentContext) -> list[Deadline]:
    found = []
    for limit in ctx.rules.limits + ctx.own_limits:
        if limit.measure == "time":
            own = limit.scope == "agent"
            elapsed = ctx.now - limit.since if limit.since else ctx.elapsed - (ctx.owner.joined if own else 0)
            span = clock.Span(elapsed=max(0.0, elapsed), allowed=limit.amount)
            closing = 0 if own else clock.closing_time(limit.amount)
            left = limit.amount - span.elapsed
            left_to_work = left - closing - clock.reporting_time(limit.amount)
            left -= 0 if ctx.is_lead else closing
            found.append(Deadline(limit=limit, span=span, left=left, left_to_work=left_to_work))
    return sorted(found, key=lambda deadline: deadline.left)


def passed_deadline(ctx: AgentContext) -> Limit | None:
    return next((deadline.limit for deadline in deadlines(ctx) if deadline.left <= 0), None)


def stop_request(ctx: AgentContext, *, now_only: bool = False) -> Limit | None:
    """What `pacer stop` has asked of this agent, as a limit of which nothing is left."""
    for scope, how in (("turn", ctx.turn.stop_asked), ("agent", ctx.agent.stop_asked or ctx.owner.stop_asked)):
        if how == "now" or (how and not now_only):
            return Limit(scope=scope, unit=STOP, amount=0, layer="prompt", source="pacer stop")
    return None


def spent_tool_calls(ctx: AgentContext, *, counting_open: bool = False) -> Limit | None:
    made = ctx.agent.tool_calls + (ctx.agent.open_calls if counting_open else 0)
    return next((limit for limit in ctx.own_limits if limit.measure == "calls" and made >= limit.amount), None)


def has_few_calls(ctx: AgentContext) -> bool:
    """Whether one response could pass a limit on tool calls."""
    return any(one.amount - ctx.agent.tool_calls < _MOST_CALLS for one in ctx.own_limits if one.measure == "calls")


def spent_count(ctx: AgentContext) -> Limit | None:
    """A limit on tool calls or on repeats. One that it was asked to report for stays spent."""
    agent, limits = ctx.agent, ctx.rules.limits if ctx.is_lead else ctx.own_limits
    on_repeats = (limit for limit in limits if limit.measure == "repeats")
    reached = (limit for limit in on_repeats if agent.repeats >= limit.amount or agent.wound_down_by == limit.key)
    return next(reached, None) or spent_tool_calls(ctx)


def exceeded_count(ctx: AgentContext, more: int = 0) -> Limit | None:
    count = ctx.turn.agents + more
    return next((limit for limit in ctx.rules.limits if limit.measure == "agents" and count > limit.amount), None)
