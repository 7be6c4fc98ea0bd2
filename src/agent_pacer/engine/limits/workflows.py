"""Giving a workflow the figures that `client/guard.js` counts against: output tokens, dollars, seconds and agents."""

from agent_pacer.budget import decide, estimate, notices
from agent_pacer.client import workflows
from agent_pacer.engine import jobs, outcomes
from agent_pacer.engine.context import AgentContext
from agent_pacer.engine.limits import admission, gauges, meters
from agent_pacer.events import WORKFLOW_AGENT, ToolStarting
from agent_pacer.ledger.rows import Call
from agent_pacer.policy import units
from agent_pacer.policy.rules import Limit
from agent_pacer.record import Json

_AGENTS_AT_ONCE = 4


def launching(ctx: AgentContext, event: ToolStarting) -> None:
    if not ctx.ledger.call(event.call):
        ctx.ledger.add(Call(id=event.call, turn=ctx.turn.serial))
    if isinstance(run := event.input.get("resumeFromRunId"), str):
        _resuming(ctx, run)
    project = ctx.outer.cache.project
    ctx.answer.input = workflows.guarded(event.input, _figures(ctx), cwd=event.cwd, project=project)


def _resuming(ctx: AgentContext, run: str) -> None:
    """The client would take what a stopped agent last said for its result. With none, it lets that agent go on."""
    (ctx.ledger.call(run) or ctx.ledger.add(Call(id=run, turn=0))).turn = ctx.turn.serial
    ran = [one for one in ctx.ledger.agents(ctx.session.id) if one.run == run]
    if cut_short := {one.id for one in ran if one.stopped_by or one.wound_down_by}:
        ctx.outer.later(lambda _: workflows.forget_results(ctx.session.transcript, run, cut_short))
    for agent in (one for one in ran if one.id in cut_short and one.turn == ctx.turn.serial):  # its limit was raised
        outcomes.start_clean(agent)


def hold_if_late(ctx: AgentContext) -> None:
    """A workflow's agent that starts past a limit has escaped the guard. Hook scripts can only stall it."""
    uncounted = sum(one.type == WORKFLOW_AGENT and not one.run for one in (ctx.agent, *ctx.others_running()))
    if limit := meters.exceeded_count(ctx, uncounted) or _passed_for_good(ctx):
        admission.stop(ctx, limit)
        outcomes.tell(
            ctx, "person", f"held {ctx.turn.serial}", "A workflow is being held at the limit. End it in /workflows."
        )
        ctx.outer.later(jobs.hold)


def _passed_for_good(ctx: AgentContext) -> Limit | None:
    """A guard may have let some agents start before it knew."""
    if not (limit := meters.stop_request(ctx) or gauges.exhausted(gauges.read(ctx)) or meters.passed_deadline(ctx)):
        return None
    name = f"late starts {ctx.turn.serial}"
    late = ctx.ledger.fact(name).get("count", 0) + 1
    ctx.ledger.keep_fact(name, {"count": late})
    return limit if late > workflows.agents_at_once() else None


def run_ended(ctx: AgentContext, run: str) -> None:
    """Records the stop, if the guard refused the script an agent."""
    logged = workflows.log_of(ctx.session.transcript, run)
    for limit in ctx.rules.limits:
        if any(notices.refuses_agent_for(line, limit) for line in logged):
            outcomes.cut_short(ctx, limit)
            outcomes.tell(ctx, "lead", f"no new agent {ctx.turn.serial}", notices.no_new_agent(limit))


def publish_spend(ctx: AgentContext) -> None:
    """A script can neither count dollars nor hear of a changed limit, so it reads both from a file."""
    if amounts := {limit.key: limit.amount for limit in ctx.rules.limits}:
        dollars = {limit.key: used for limit, used in gauges.spent(ctx) if limit.unit != units.TOKENS.name}
        workflows.write_spend(ctx.session.transcript, ctx.turn.serial, {"spent": dollars, "amounts": amounts})


def _figures(ctx: AgentContext) -> Json | None:
    readings = gauges.for_newcomer(ctx, WORKFLOW_AGENT)
    limits = []
    for meter in readings:
        gauge, own = meter.gauge, meter.gauge.own
        one_agent = own.work + own.report
        calm = max(gauge.room / 2, gauge.room - _AGENTS_AT_ONCE * one_agent)
        unit = units.TOKENS if meter.limit.unit == units.TOKENS.name else units.USD  # points are read as dollars are
        figures = _limit(ctx, meter.limit, unit.name, gauge.limit - gauge.spent, calm, gauge.room - one_agent)
        starting = own.prompt + min(own.usual, estimate.FIRST_RESPONSE) * own.per_token
        limits.append(figures | {"before": gauge.spent, "each": starting, "perToken": own.per_token})
    for one in meters.deadlines(ctx):
        limits.append(_limit(ctx, one.limit, "seconds", one.left, one.left_to_work, one.left_to_work))
    for limit in ctx.rules.limits:
        if limit.measure == "agents":
            left = limit.amount - ctx.turn.agents
            limits.append(_limit(ctx, limit, "agents", left, left, left) | {"calmUntil": left})
    in_tokens = [meter.gauge for meter in readings if meter.limit.unit == units.TOKENS.name]
    tightest = min(in_tokens, key=lambda gauge: gauge.limit - gauge.spent, default=None)
    totals = {"total": tightest and tightest.limit, "spent": tightest.spent if tightest else 0}
    in_dollars = any(meter.limit.unit != units.TOKENS.name for meter in readings)
    file = {"spendFile": workflows.spend_file(ctx.session.transcript, ctx.turn.serial), "countsDollars": in_dollars}
    at_once = None if ctx.transport.holds else workflows.agents_at_once()
    return {**totals, **file, "limits": limits, "atOnce": at_once} if limits else None


def _limit(ctx: AgentContext, limit: Limit, unit: str, size: float, calm_until: float, stops_at: float) -> Json:
    """Each figure is counted from now."""
    return {
        "key": limit.key,
        "amount": limit.amount,
        "unit": unit,
        "size": size,
        "calmUntil": min(calm_until, decide.NOTICE_AT * size),
        "stopsAt": stops_at,
        "refusal": None if ctx.transport.holds else notices.no_new_agent(limit),
    }
