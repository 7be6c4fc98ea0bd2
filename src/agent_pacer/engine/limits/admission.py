"""Whether a request is sent, held or refused."""

from agent_pacer.budget import decide, estimate, notices
from agent_pacer.engine import outcomes
from agent_pacer.engine.context import AgentContext
from agent_pacer.engine.limits import meters
from agent_pacer.engine.limits.meters import Meter
from agent_pacer.events import Requesting
from agent_pacer.ledger.rows import Reservation
from agent_pacer.policy import units
from agent_pacer.policy.rules import Limit


def gate(ctx: AgentContext, readings: list[Meter]) -> None:
    """Sets the answer to a refusal or a hold, or lets the request go."""
    agent = ctx.agent
    if agent.stopped_by and not ctx.is_lead:
        outcomes.refuse_stopped(ctx)
        return
    decisions = _decisions(ctx, readings)
    if limit := decisions.get("stop"):
        stop(ctx, limit)
    elif limit := decisions.get("defer"):
        outcomes.refuse(ctx.answer, notices.deferred(limit))
    elif "hold" in decisions:
        ctx.answer.held = True
    else:
        outcomes.let_request_go(agent)


def stopping_limit(ctx: AgentContext) -> Limit | None:
    return _decisions(ctx, meters.read(ctx)).get("stop")


def _decisions(ctx: AgentContext, readings: list[Meter]) -> dict["decide.Decision", Limit]:
    """Each decision, with the first limit that gives it."""
    phase = ctx.agent.phase
    passed = meters.passed_deadline(ctx)
    decisions: dict[decide.Decision, Limit] = {"stop": passed} if passed else {}
    if phase == "overdue" and (limit := meters.spent_tool_calls(ctx)):
        decisions.setdefault("stop", limit)
    admit = decide.admit_lead if ctx.is_lead else decide.admit_subagent
    for meter in readings:
        decision = admit(meter.gauge, phase, meter.peers)
        if decision == "hold" and not ctx.transport.holds:
            decision = "send" if ctx.is_lead else "stop"
        decisions.setdefault(decision, meter.limit)
    return decisions


def stop(ctx: AgentContext, limit: Limit) -> None:
    outcomes.stop_at(ctx, limit)
    outcomes.refuse_stopped(ctx)


def admit_early(ctx: AgentContext, expected: Requesting, readings: list[Meter]) -> None:
    """Spares the bridge a question, where the answer is a plain yes. Any other is given when the request comes."""
    agent = ctx.agent
    if agent.phase == "working" and not agent.stopped_by and set(_decisions(ctx, readings)) <= {"send"}:
        from agent_pacer.engine.effort import correct  # which hook scripts have no use for

        correct.steer(ctx, expected.model, expected.effort)
        if not ctx.ledger.reservation(expected.key):
            reserve(ctx, expected.key)
        ctx.answer.admitted = True


def reserve(ctx: AgentContext, key: str) -> None:
    reserved = {unit.name: estimate.reservation(meters.evidence_for(ctx, unit.name)) for unit in units.SPEND}
    reservation = Reservation(
        key=key,
        agent=ctx.agent.serial,
        client=ctx.session.client,
        scopes=list(meters.scope_names(ctx).values()),
        tokens=reserved["tokens"],
        usd=reserved["usd"],
        renewed=ctx.outer.clock.wall(),
    )
    ctx.ledger.add(reservation)
    if ctx.turn.verdict and ctx.has_last_word:
        ctx.answer.text = notices.footer(ctx.turn.verdict)
