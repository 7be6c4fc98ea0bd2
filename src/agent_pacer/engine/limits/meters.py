"""Reading each limit in force from the ledger, as the values that the decisions take."""

from agent_pacer.budget import clock, estimate
from agent_pacer.budget.decide import Gauge, Peers
from agent_pacer.engine.context import AgentContext
from agent_pacer.engine.usage import record as usage
from agent_pacer.events import MAIN
from agent_pacer.ledger import spend
from agent_pacer.ledger.ledger import LEASE_SECONDS
from agent_pacer.ledger.rows import Agent
from agent_pacer.policy import units
from agent_pacer.policy.rules import Limit
from agent_pacer.prices import rates
from agent_pacer.prices.usage import Usage
from agent_pacer.record import Record, changed


class Meter(Record):
    limit: Limit
    gauge: Gauge
    peers: Peers


class Deadline(Record):
    limit: Limit
    span: clock.Span
    left: float  # until this agent is stopped
    left_to_work: float  # until it is asked for its report


def read(ctx: AgentContext, *, newcomer: bool = False) -> list[Meter]:
    """The limits in tokens and dollars, as the agent's next request meets them, or as a new agent's would."""
    limits = [limit for limit in ctx.rules.limits + ([] if newcomer else ctx.own_limits) if limit.measure == "spend"]
    if not limits:
        return []
    others = ctx.others_running()
    peers = _peers(ctx, others)
    names = scope_names(ctx)
    leading = ctx.is_lead and not newcomer
    reservations = [
        one for one in ctx.ledger.reservations() if abs(ctx.outer.clock.wall() - one.renewed) < LEASE_SECONDS
    ]
    # Hook scripts hear of a request only afterwards, so each agent at work has one that is not yet counted.
    unheard = 0 if ctx.transport.counts_exactly or leading else len(_leaves(others, ctx.agent))
    # Nor can they put off the lead, which answers each background agent's end.
    closings = 1 if ctx.transport.holds else max(1, sum(one.background for one in (ctx.agent, *others)))
    evidence = {unit: evidence_for(ctx, unit, newcomer=newcomer) for unit in {limit.unit for limit in limits}}
    meters = []
    for limit, used in zip(limits, spend.against(ctx.ledger, limits, names, ctx.now), strict=True):
        known = evidence[limit.unit]
        if limit.scope == "agent":
            own = changed(known, peak=getattr(ctx.agent, f"peak_{limit.unit}"))
            meters.append(Meter(limit=limit, gauge=estimate.gauge(limit.amount, used, own), peers=Peers()))
            continue
        if leading:
            known = changed(known, peak=max(known.lead_peak, known.peak if others else 0))
        scope = names[spend.kind_of(limit)]
        reserved = sum(getattr(one, limit.unit) for one in reservations if scope in one.scopes) + unheard * known.peak
        kept = 0 if leading and not peers.running else closings
        gauge = estimate.gauge(limit.amount, used, known, reserved=reserved, closings=kept)
        if not ctx.transport.holds:
            gauge.cautious = gauge.typical  # a request cannot be held, so caution would waste the budget
        meters.append(Meter(limit=limit, gauge=gauge, peers=peers))
    return meters


def exhausted(readings: list[Meter]) -> Limit | None:
    """The first limit in tokens or dollars of which nothing is left."""
    return next((meter.limit for meter in readings if meter.gauge.spent >= meter.limit.amount), None)


def scope_names(ctx: AgentContext) -> dict[str, str]:
    return spend.scopes(ctx.session.id, ctx.session.project, ctx.turn, ctx.owner.serial)


def evidence_for(ctx: AgentContext, unit: str, *, newcomer: bool = False) -> estimate.Evidence:
    turn, agent = ctx.turn, ctx.agent
    lead = agent if ctx.is_lead else ctx.ledger.agent(turn.session, MAIN)
    known = estimate.Evidence(
        peak=getattr(turn, f"peak_{unit}"),
        samples=0 if newcomer or agent.phase == "new" else turn.samples,
        lead_peak=getattr(lead, f"peak_{unit}") if lead and lead.turn == turn.serial else 0,
        short_report=estimate.SHORT_REPORT,
        first_reservation=estimate.FIRST_RESERVATION,
    )
    if not ctx.is_lead:
        known.peak = max(known.peak, getattr(agent, f"peak_{unit}"))
    if unit == units.USD.name:
        model = agent.model or (lead and lead.model) or "unknown"
        first = Usage(model=model, output_tokens=estimate.FIRST_RESERVATION, cache_write_tokens=estimate.FIRST_PROMPT)
        listed = usage.rates_of(ctx, first)
        known.short_report = rates.cost(Usage(model=model, output_tokens=estimate.SHORT_REPORT), listed)
        known.first_reservation = rates.cost(first, listed)
    return known


def deadlines(ctx: AgentContext) -> list[Deadline]:
    found = []
    for limit in ctx.rules.limits + ctx.own_limits:
        if limit.measure == "time":
            own = limit.scope == "agent"
            span = clock.Span(elapsed=max(0.0, ctx.elapsed - (ctx.owner.joined if own else 0)), allowed=limit.amount)
            closing = 0 if own else clock.closing_time(limit.amount)
            left = limit.amount - span.elapsed
            left_to_work = left - closing - clock.reporting_time(limit.amount)
            left -= 0 if ctx.is_lead else closing
            found.append(Deadline(limit=limit, span=span, left=left, left_to_work=left_to_work))
    return sorted(found, key=lambda deadline: deadline.left)


def passed_deadline(ctx: AgentContext) -> Limit | None:
    return next((deadline.limit for deadline in deadlines(ctx) if deadline.left <= 0), None)


def spent_tool_calls(ctx: AgentContext, *, counting_open: bool = False) -> Limit | None:
    made = ctx.agent.tool_calls + (ctx.agent.open_calls if counting_open else 0)
    return next((limit for limit in ctx.own_limits if limit.measure == "calls" and made >= limit.amount), None)


def exceeded_count(ctx: AgentContext, more: int = 0) -> Limit | None:
    count = ctx.turn.agents + more
    return next((limit for limit in ctx.rules.limits if limit.measure == "agents" and count > limit.amount), None)


def _leaves(others: list[Agent], agent: Agent) -> list[Agent]:
    """Those that wait on no agent of their own."""
    parents = {one.parent for one in (agent, *others)}
    return [one for one in others if one.id not in parents]


def _peers(ctx: AgentContext, others: list[Agent]) -> Peers:
    owing = ("working", "asked")
    return Peers(
        running=len(others) if ctx.transport.holds or not ctx.is_lead else 0,
        working=sum(one.phase == "working" for one in others),
        asked=sum(one.phase == "asked" for one in others),
        overdue=sum(one.phase == "overdue" for one in others),
        progressing=any(one.phase in owing for one in _leaves(others, ctx.agent)),
        winding_down=ctx.turn.winding_down is not None,
    )
