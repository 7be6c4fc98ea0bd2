"""Holding every agent where winding down would begin, until a person decides or the quota resets."""

from agent_pacer.budget import decide, notices
from agent_pacer.engine import outcomes
from agent_pacer.engine.context import AgentContext
from agent_pacer.engine.limits import meters
from agent_pacer.engine.limits.gauges import Meter
from agent_pacer.policy.rules import Limit

_RESET_SLACK_SECONDS = 5  # the server's clock may be behind this one


def holds(ctx: AgentContext, readings: list[Meter]) -> bool:
    """Whether the turn is paused. It begins the pause when a limit is reached, and ends it at a reset."""
    if not ctx.rules.pausing:
        return False
    limit = paused_for(ctx)
    if limit and (at := reset_of(ctx, limit)) and ctx.now > at + _RESET_SLACK_SECONDS:
        outcomes.unpause(ctx.turn, ctx.now)
        outcomes.tell(ctx, "person", f"reset {ctx.turn.serial} {at}", "The quota has reset, so the job goes on.")
    if not ctx.turn.paused_by and ctx.agent.phase in ("new", "working"):
        reached = [one.limit for one in readings if decide.must_report(one.gauge)]
        reached += [one.limit for one in meters.deadlines(ctx) if one.left_to_work <= 0]
        any(begin(ctx, limit) for limit in reached)
    return bool(ctx.turn.paused_by) and not meters.stop_request(ctx) and not ctx.agent.stopped_by


def begin(ctx: AgentContext, limit: Limit) -> bool:
    """Pauses the turn for a limit that has been reached, if it can. Returns whether it is paused for such a one."""
    turn = ctx.turn
    if limit.scope not in ctx.rules.pausing or turn.winding_down or meters.stop_request(ctx):
        return False
    if limit.measure in ("agents", "repeats") or (limit.measure == "quota" and not turn.quota):
        return False
    if not is_possible(ctx, limit.scope):
        why = "A headless run pauses only for [quota]" if ctx.transport.holds else "Hook scripts cannot pause a job"
        outcomes.tell(ctx, "person", f"no pause {turn.serial}", f"{why}, so this one stops.")
        return False
    if not turn.paused_by:
        outcomes.pause(ctx, limit, notices.paused(limit, reset_of(ctx, limit), ctx.now))
    return True


def is_possible(ctx: AgentContext, scope: str) -> bool:
    return ctx.transport.holds and (ctx.env.attended or scope == "quota")


def abandon(ctx: AgentContext) -> None:
    """The agent was interrupted, or its client has gone. If it was being held, its work is incomplete."""
    if (limit := paused_for(ctx)) and ctx.agent.ended is None:
        outcomes.stop(ctx, notices.cause(limit))
        if not ctx.ledger.running_in_turn(ctx.turn.serial):
            outcomes.unpause(ctx.turn, ctx.now)


def paused_for(ctx: AgentContext) -> Limit | None:
    return next((limit for limit in ctx.rules.limits if limit.key == ctx.turn.paused_by), None)


def reset_of(ctx: AgentContext, limit: Limit) -> float | None:
    return ctx.turn.windows()[limit.unit].resets if limit.scope == "quota" else None
