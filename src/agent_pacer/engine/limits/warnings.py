"""What an agent is told before a request: the clock, the notice, and the call for its report."""

from agent_pacer.budget import clock, decide
from agent_pacer.engine import outcomes
from agent_pacer.engine.context import AgentContext
from agent_pacer.engine.limits import admission, looping, meters, notes, pausing
from agent_pacer.engine.limits.gauges import Meter
from agent_pacer.engine.limits.meters import Deadline
from agent_pacer.ledger import session_cache

_NEAR_SECONDS = 20 * 60  # a command may take ten minutes, and the response that asks for it as long
USUAL_TIMEOUT_SECONDS = 120  # of a command that names none
_WORTH_A_RETRY = 1.5  # times the length at which the response was cut


def show_clock(ctx: AgentContext) -> None:
    spans = [deadline.span for deadline in meters.deadlines(ctx)]
    if ctx.rules.pace:
        spans.append(clock.Span(elapsed=ctx.elapsed, allowed=ctx.rules.pace))
    if line := clock.reading(ctx.elapsed, spans, show=ctx.rules.show_clock, urge=ctx.rules.urge):
        ctx.answer.context.append(line)


def note_if_unwatched(ctx: AgentContext) -> None:
    is_steered = meters.stop_request(ctx) or ctx.agent.stopped_by or ctx.turn.verdict
    ctx.answer.unwatched = not (ctx.outer.cache.limited or ctx.bounds or is_steered)


def brief(ctx: AgentContext, readings: list[Meter], *, with_clock: bool) -> None:
    """The bridge is asked again when the request is ready. For hook scripts this is the last chance."""
    agent, deadlines = ctx.agent, meters.deadlines(ctx)
    has_notes = ctx.is_lead and ctx.ledger.untold(ctx.session.id, "lead", "worktrees")
    if has_notes:
        outcomes.allow_another_report(agent)
    admission.note_passed(ctx, readings)
    warnings = looping.notice(ctx) + _warn(ctx, readings, deadlines)
    watch_tools_if_near(ctx, deadlines)
    if not ctx.transport.holds:
        agent.near_limit = any(decide.must_report(one.gauge, margin=2) for one in readings)
        admission.gate(ctx, readings)
        if ctx.answer.refusal:
            return
    note_if_unwatched(ctx)
    if with_clock:
        show_clock(ctx)
    if has_notes:
        notes.pass_on(ctx)
    ctx.answer.context += warnings


def watch_tools_if_near(ctx: AgentContext, deadlines: list[Deadline]) -> None:
    """Hook scripts start before each tool only once one could pass a limit."""
    near = [one for one in deadlines if one.left < _NEAR_SECONDS and not ctx.transport.interrupts]
    if (few_calls := meters.has_few_calls(ctx)) or near:
        ctx.outer.flag(session_cache.SKIP_TOOLS, False)
        until = 0 if few_calls else ctx.now + min(one.left_to_work for one in near) - USUAL_TIMEOUT_SECONDS
        ctx.outer.cache.usual_tools_until = min(ctx.outer.cache.usual_tools_until, int(until))


def after_cut(ctx: AgentContext, readings: list[Meter]) -> None:
    """The client asks again at once. If there cannot be more room for that, the agent is asked for its report."""
    agent = ctx.agent
    if agent.phase == "overdue" and agent.cuts == 1:  # it may have been its report
        outcomes.allow_another_report(agent)
        return
    request = admission.asking(ctx)
    for meter in readings if agent.phase == "working" else ():
        own = meter.gauge.own
        more = own.prompt + min(_WORTH_A_RETRY * agent.last_output, request.most) * own.per_token
        is_last_try = agent.cuts == admission.MOST_CUTS - 1 and agent.last_output < request.most
        if decide.must_report(meter.gauge) or more > decide.allowance(meter.gauge, request) or is_last_try:
            if not pausing.begin(ctx, meter.limit):
                ctx.answer.context.append(outcomes.wind_down(ctx, meter.limit))
            return


def _warn(ctx: AgentContext, readings: list[Meter], deadlines: list[Deadline]) -> list[str]:
    agent = ctx.agent
    used = [(meter.limit, meter.gauge.spent) for meter in readings]
    used += [(deadline.limit, deadline.span.elapsed) for deadline in deadlines]
    used += [(limit, agent.tool_calls) for limit in ctx.own_limits if limit.measure == "calls"]
    near = (limit for limit, amount in used if decide.nearly_spent(amount, limit.amount))
    warnings = [outcomes.warn(ctx, limit) for limit in near if limit.key not in agent.warned]
    if agent.phase in ("new", "working") and not agent.stopped_by and not pausing.holds(ctx, readings):
        # A lead whose agents are still out is put off instead, until they have reported.
        tight = [one.limit for one in readings if not one.gauge.peers.awaited and decide.must_report(one.gauge)]
        tight += [deadline.limit for deadline in deadlines if deadline.left_to_work <= 0]
        if limit := meters.stop_request(ctx) or next(iter(tight), None) or meters.spent_count(ctx):
            warnings.append(outcomes.wind_down(ctx, limit))
    return warnings
