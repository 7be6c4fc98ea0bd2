"""Whether a request is sent, held or refused, and how long its response may be."""

from agent_pacer.budget import decide, notices
from agent_pacer.budget.decide import Asking
from agent_pacer.effort.levels import traits
from agent_pacer.engine import outcomes
from agent_pacer.engine.context import AgentContext
from agent_pacer.engine.limits import gauges, meters, pausing, quota
from agent_pacer.engine.limits.gauges import Meter
from agent_pacer.events import Requesting
from agent_pacer.ledger.rows import Reservation
from agent_pacer.policy import units
from agent_pacer.policy.rules import Limit
from agent_pacer.record import Record
lazy from agent_pacer.engine.effort import correct

MOST_CUTS = 3  # in a row. At the next, the client would end the agent with an error.
_LARGEST_SHARED_CAP = 64_000  # a cap also reaches the client's side requests, whose model may allow no more
_ROUNDING = 1 + 1e-9


class Terms(Record):
    decisions: dict[decide.Decision, Limit]  # each with the first limit that gives it
    output: float | None = None  # the tokens that every limit on spend allows


def gate(ctx: AgentContext, readings: list[Meter], key: str | None = None) -> None:
    """Sets the answer to a refusal or a hold, or lets the request go. With a `key`, it then has a reservation."""
    note_passed(ctx, readings)
    if ctx.agent.stopped_by and not ctx.is_lead:
        outcomes.refuse_stopped(ctx)
        return
    if pausing.holds(ctx, readings):
        ctx.answer.held = True
        return
    terms = _terms(ctx, readings)
    if (limit := terms.decisions.get("stop")) and ctx.agent.phase != "overdue" and pausing.begin(ctx, limit):
        ctx.answer.held = True
    elif limit:
        stop(ctx, limit, next((meter.gauge for meter in readings if meter.limit is limit), None))
    elif limit := terms.decisions.get("defer"):
        outcomes.refuse(ctx.answer, notices.deferred(limit))
    elif "hold" in terms.decisions:
        ctx.answer.held = True
    else:
        outcomes.let_request_go(ctx.agent)
        if key:
            reserve(ctx, key, terms.output)


def must_wait(ctx: AgentContext, readings: list[Meter]) -> bool:
    """Whether a working request would be held."""
    if ctx.agent.phase != "working" or not any(meter.gauge.peers.reserved for meter in readings):
        return False
    is_tight = any(decide.must_report(meter.gauge) for meter in readings)
    return not is_tight and set(_terms(ctx, readings).decisions) - {"send"} == {"hold"}


def admit_early(ctx: AgentContext, expected: Requesting, readings: list[Meter]) -> None:
    """Spares the bridge a question, where the answer is a plain yes. Any other is given when the request comes."""
    agent, terms = ctx.agent, _terms(ctx, readings)
    if agent.phase == "working" and not (agent.stopped_by or ctx.turn.paused_by) and set(terms.decisions) <= {"send"}:
        correct.steer(ctx, expected.model, expected.effort)
        reserve(ctx, expected.key, terms.output)
        ctx.answer.admitted = True


def stopping_limit(ctx: AgentContext) -> Limit | None:
    return _terms(ctx, gauges.read(ctx)).decisions.get("stop")


def stop(ctx: AgentContext, limit: Limit, gauge: decide.Gauge | None = None) -> None:
    price = gauge.own.prompt if gauge else 0
    too_dear = gauge and price > (left := limit.amount - gauge.spent) > 0
    cause = notices.too_dear(limit, price, left, ctx.is_lead) if too_dear else None
    outcomes.stop_at(ctx, limit, quota.cause(ctx, limit) if limit is quota.unreadable(ctx) else cause)
    outcomes.refuse_stopped(ctx)


def note_passed(ctx: AgentContext, readings: list[Meter] | None = None) -> None:
    used = gauges.spent(ctx) if readings is None else [(one.limit, one.gauge.spent) for one in readings]
    if limit := next((limit for limit, amount in used if amount > limit.amount * _ROUNDING), None):
        outcomes.passed(ctx, limit)


def asking(ctx: AgentContext) -> Asking:
    agent = ctx.agent
    return Asking(
        phase=agent.phase,
        is_lead=ctx.is_lead,
        capped=traits(agent.model or "unknown").adaptive and ctx.session.cap_holds,
        most=max_output(ctx),
        cut_at=agent.last_output if agent.cuts else 0,
        winding_down=ctx.turn.winding_down is not None,
    )


def max_output(ctx: AgentContext) -> int:
    """The length that the client would allow the agent's response."""
    return ctx.turn.surroundings.get("max_output") or traits(ctx.agent.model or "unknown").max_output


def reserve(ctx: AgentContext, key: str, output: float | None) -> None:
    """`output` is None where no limit on spend bears on the request."""
    most = max_output(ctx)
    if output is not None and output < most:
        most = int(output if ctx.agent.cuts else min(output, _LARGEST_SHARED_CAP))
    # A fixed thinking budget must stay below the cap, and cannot be changed without losing the cache.
    if not traits(ctx.agent.model or "unknown").adaptive:
        ctx.answer.cap = {"mode": "bare"}
    else:
        capped = most < max_output(ctx)
        ctx.answer.cap = {"tokens": most, "mode": "alone" if ctx.agent.cuts else "capped" if capped else "free"}
    if earlier := ctx.ledger.reservation(key):
        ctx.ledger.remove(earlier)
    ctx.agent.seen, is_limited = ctx.now, output is not None
    tokens, usd = (gauges.bound(ctx, unit, most) if is_limited else 0 for unit in units.SPEND)
    scopes, now = list(gauges.scope_names(ctx).values()), ctx.outer.clock.wall()
    ctx.ledger.add(
        Reservation(
            key=key, agent=ctx.agent.serial, client=ctx.env.client, scopes=scopes, tokens=tokens, usd=usd, renewed=now
        )
    )
    ctx.answer.tools_may_run = not meters.has_few_calls(ctx)
    ctx.answer.last_word = ctx.has_last_word and bool(ctx.rules.restrictive or ctx.turn.verdict)


def _terms(ctx: AgentContext, readings: list[Meter]) -> Terms:
    terms, agent = Terms(decisions={}), ctx.agent
    is_overdue = agent.phase == "overdue"
    ended = meters.stop_request(ctx, now_only=not is_overdue) or meters.passed_deadline(ctx) or quota.unreadable(ctx)
    if limit := ended or (is_overdue and meters.spent_count(ctx)):
        terms.decisions["stop"] = limit
    request = asking(ctx)
    for meter in readings:
        if ctx.transport.holds:
            decision, output = decide.admit(meter.gauge, request)
            if agent.cuts >= MOST_CUTS and output < request.most and decision == "send":
                decision = "stop"
            terms.output = output if terms.output is None else min(terms.output, output)
        else:
            decision = decide.admit_unheld(meter.gauge, request)
        terms.decisions.setdefault(decision, meter.limit)
    return terms
