"""What an agent is told before a request: the clock, the notice, and the call for its report."""

from agent_pacer.budget import clock, decide
from agent_pacer.engine import outcomes
from agent_pacer.engine.context import AgentContext
from agent_pacer.engine.limits import admission, meters, notes
from agent_pacer.engine.limits.meters import Deadline, Meter
from agent_pacer.ledger import session_cache

_NEAR_SECONDS = 20 * 60  # a command may take ten minutes, and the response that asks for it as long
_NEAR_CALLS = 50


def show_clock(ctx: AgentContext) -> None:
    spans = [deadline.span for deadline in meters.deadlines(ctx)]
    if ctx.rules.pace:
        spans.append(clock.Span(elapsed=ctx.elapsed, allowed=ctx.rules.pace))
    if line := clock.reading(ctx.elapsed, spans, show=ctx.rules.show_clock, urge=ctx.rules.urge):
        ctx.answer.context.append(line)


def brief(ctx: AgentContext, readings: list[Meter], *, with_clock: bool) -> None:
    """The bridge is asked again when the request is ready. For hook scripts this is the last chance."""
    agent, deadlines = ctx.agent, meters.deadlines(ctx)
    has_notes = ctx.is_lead and ctx.ledger.untold(ctx.session.id, "lead", "worktrees")
    if has_notes:
        outcomes.allow_another_report(agent)
    warnings = _warn(ctx, readings, deadlines)
    watch_tools_if_near(ctx, deadlines)
    if not ctx.transport.holds:
        agent.near_limit = any(decide.must_report(one.gauge, one.peers, margin=2) for one in readings)
        admission.gate(ctx, readings)
        if ctx.answer.refusal:
            return
    if with_clock:
        show_clock(ctx)
    if has_notes:
        notes.pass_on(ctx)
    ctx.answer.context += warnings


def watch_tools_if_near(ctx: AgentContext, deadlines: list[Deadline]) -> None:
    """Hook scripts start before each tool only once one could pass a limit."""
    made = ctx.agent.tool_calls
    few_calls = any(limit.amount - made < _NEAR_CALLS for limit in ctx.own_limits if limit.measure == "calls")
    if few_calls or (not ctx.transport.interrupts and any(deadline.left < _NEAR_SECONDS for deadline in deadlines)):
        ctx.outer.flag(session_cache.SKIP_TOOLS, False)


def _warn(ctx: AgentContext, readings: list[Meter], deadlines: list[Deadline]) -> list[str]:
    agent, warnings = ctx.agent, []
    if not agent.noticed:
        used = [(meter.limit, meter.gauge.spent) for meter in readings]
        used += [(deadline.limit, deadline.span.elapsed) for deadline in deadlines]
        used += [(limit, agent.tool_calls) for limit in ctx.own_limits if limit.measure == "calls"]
        if limit := next((limit for limit, amount in used if decide.nearly_spent(amount, limit.amount)), None):
            warnings.append(outcomes.warn(ctx, limit))
    if agent.phase in ("new", "working") and not agent.stopped_by:
        # A lead whose agents are still out is put off instead, until they have reported.
        tight = [one.limit for one in readings if not (ctx.is_lead and one.peers.running) and _is_tight(one)]
        tight += [deadline.limit for deadline in deadlines if deadline.left_to_work <= 0]
        if limit := next(iter(tight), None) or meters.spent_tool_calls(ctx):
            warnings.append(outcomes.wind_down(ctx, limit))
    return warnings


def _is_tight(meter: Meter) -> bool:
    return decide.must_report(meter.gauge, meter.peers)
