"""Reading each limit in force from the ledger, as the values that the decisions take."""

import time

from agent_pacer import clock
from agent_pacer.budget import decide, estimate
from agent_pacer.budget.decide import Crowd, Gauge
from agent_pacer.engine import counting
from agent_pacer.engine.scene import Scene
from agent_pacer.events import MAIN
from agent_pacer.ledger import spend
from agent_pacer.ledger.ledger import LEASE_SECONDS
from agent_pacer.ledger.rows import Agent
from agent_pacer.policy.rules import Limit
from agent_pacer.prices import rates
from agent_pacer.record import Record, changed
from agent_pacer.usage import Usage

SPEND_UNITS = ("tokens", "usd")


class Meter(Record):
    limit: Limit
    gauge: Gauge
    crowd: Crowd


class Deadline(Record):
    limit: Limit
    span: clock.Span
    left: float  # until this agent is stopped
    left_to_work: float  # until it is asked for its report


def read(scene: Scene, *, newcomer: bool = False) -> list[Meter]:
    """The limits in tokens and dollars, as the agent's next request meets them, or as a new agent's would."""
    limits = [
        limit for limit in scene.rules.limits + ([] if newcomer else scene.own_limits) if limit.unit in SPEND_UNITS
    ]
    if not limits:
        return []
    others = scene.others_running()
    crowd = _crowd(scene, others)
    names = scope_names(scene)
    leading = scene.is_lead and not newcomer
    flights = [one for one in scene.ledger.flights() if abs(time.time() - one.renewed) < LEASE_SECONDS]
    # Hook scripts hear of a request only afterwards, so each agent at work has one that is not yet counted.
    unheard = 0 if scene.bridged or leading else len(_leaves(others, scene.agent))
    # Nor can they put off the lead, which answers each background agent's end.
    closings = 1 if scene.bridged else max(1, sum(one.background for one in (scene.agent, *others)))
    evidence = {unit: evidence_for(scene, unit, newcomer=newcomer) for unit in {limit.unit for limit in limits}}
    meters = []
    for limit, used in zip(limits, spend.against(scene.ledger, limits, names, scene.now), strict=True):
        known = evidence[limit.unit]
        if limit.scope == "agent":
            own = changed(known, peak=getattr(scene.agent, f"peak_{limit.unit}"))
            meters.append(Meter(limit=limit, gauge=estimate.gauge(limit.amount, used, own), crowd=Crowd()))
            continue
        if leading:
            known = changed(known, peak=max(known.lead_peak, known.peak if others else 0))
        scope = names[spend.kind_of(limit)]
        reserved = sum(getattr(one, limit.unit) for one in flights if scope in one.scopes) + unheard * known.peak
        kept = 0 if leading and not crowd.running else closings
        gauge = estimate.gauge(limit.amount, used, known, reserved=reserved, closings=kept)
        if not scene.bridged:
            gauge.cautious = gauge.typical  # a request cannot be held, so caution would waste the budget
        meters.append(Meter(limit=limit, gauge=gauge, crowd=crowd))
    return meters


def exhausted(readings: list[Meter]) -> Limit | None:
    """The first limit in tokens or dollars of which nothing is left."""
    return next((meter.limit for meter in readings if meter.gauge.spent >= meter.limit.amount), None)


def scope_names(scene: Scene) -> dict[str, str]:
    return spend.scopes(scene.session.id, scene.session.project, scene.turn, scene.owner.serial)


def evidence_for(scene: Scene, unit: str, *, newcomer: bool = False) -> estimate.Evidence:
    turn, agent = scene.turn, scene.agent
    lead = agent if scene.is_lead else scene.ledger.agent(turn.session, MAIN)
    known = estimate.Evidence(
        peak=getattr(turn, f"peak_{unit}"),
        samples=0 if newcomer or agent.phase == decide.NEW else turn.samples,
        lead_peak=getattr(lead, f"peak_{unit}") if lead and lead.turn == turn.serial else 0,
        short_report=estimate.SHORT_REPORT,
        first_reservation=estimate.FIRST_RESERVATION,
    )
    if not scene.is_lead:
        known.peak = max(known.peak, getattr(agent, f"peak_{unit}"))
    if unit == "usd":
        model = agent.model or (lead and lead.model) or "unknown"
        first = Usage(model=model, output_tokens=estimate.FIRST_RESERVATION, cache_write_tokens=estimate.FIRST_PROMPT)
        listed = counting.rates_of(scene, first)
        known.short_report = rates.cost(Usage(model=model, output_tokens=estimate.SHORT_REPORT), listed)
        known.first_reservation = rates.cost(first, listed)
    return known


def deadlines(scene: Scene) -> list[Deadline]:
    found = []
    for limit in scene.rules.limits + scene.own_limits:
        if limit.unit == "time":
            own = limit.scope == "agent"
            span = clock.Span(
                elapsed=max(0.0, scene.elapsed - (scene.owner.joined if own else 0)), allowed=limit.amount
            )
            closing = 0 if own else clock.closing_time(limit.amount)
            left = limit.amount - span.elapsed
            left_to_work = left - closing - clock.reporting_time(limit.amount)
            left -= 0 if scene.is_lead else closing
            found.append(Deadline(limit=limit, span=span, left=left, left_to_work=left_to_work))
    return sorted(found, key=lambda deadline: deadline.left)


def passed_deadline(scene: Scene) -> Limit | None:
    return next((deadline.limit for deadline in deadlines(scene) if deadline.left <= 0), None)


def spent_tool_calls(scene: Scene, *, counting_open: bool = False) -> Limit | None:
    made = scene.agent.tool_calls + (scene.agent.open_calls if counting_open else 0)
    return next((limit for limit in scene.own_limits if limit.unit == "tool_calls" and made >= limit.amount), None)


def exceeded_count(scene: Scene, more: int = 0) -> Limit | None:
    count = scene.turn.agents + more
    return next((limit for limit in scene.rules.limits if limit.unit == "agents" and count > limit.amount), None)


def _leaves(others: list[Agent], agent: Agent) -> list[Agent]:
    """Those that wait on no agent of their own."""
    parents = {one.parent for one in (agent, *others)}
    return [one for one in others if one.id not in parents]


def _crowd(scene: Scene, others: list[Agent]) -> Crowd:
    owing = (decide.WORKING, decide.ASKED)
    return Crowd(
        running=len(others) if scene.bridged or not scene.is_lead else 0,
        working=sum(one.phase == decide.WORKING for one in others),
        asked=sum(one.phase == decide.ASKED for one in others),
        overdue=sum(one.phase == decide.OVERDUE for one in others),
        progressing=any(one.phase in owing for one in _leaves(others, scene.agent)),
        winding_down=scene.turn.winding_down is not None,
    )
