"""Trying limits against a history, and suggesting some from it."""

import math
import statistics
from collections.abc import Iterator
from pathlib import Path

from agent_pacer import wording
from agent_pacer.errors import PacerError
from agent_pacer.policy.rules import ANY_AGENT, Limit, Rules
from agent_pacer.policy.units import TOKENS, UNITS, USD, Unit
from agent_pacer.report import cells, samples
from agent_pacer.report.samples import Sample

FEWEST = {"turn": 20, "agent": 20, "day": 7}
_TABLES = {"turn": "[turn]", "agent": f'[agent."{ANY_AGENT}"]', "day": "[day]"}
_HEADROOM = 1.25  # so that the dearest ordinary one would not have been wound down
_ROUND = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
_MOST_LISTED = 10


def check(rules: Rules, history: list[Sample], project: str) -> Iterator[str]:
    """For each limit, what it would have stopped."""
    for limit in rules.limits:
        yield from _against(limit, limit.key, _bound_by(limit, history, project))
    for name, own in rules.agents.items():
        for limit in own.limits:
            bound = [one for one in _bound_by(limit, history, project) if rules.for_agent(one.type) is own]
            yield from _against(limit, f'agent."{name}".{limit.unit}', bound)


def suggest(history: list[Sample], origin: str) -> Iterator[str]:
    """A policy's lines. Raises PacerError with too little history."""
    groups = {scope: _of_scope(history, scope) for scope in FEWEST}
    if len(groups["turn"]) < FEWEST["turn"]:
        known = wording.counted(len(groups["turn"]), "turn")
        raise PacerError(f"There is too little history: {known}, where {FEWEST['turn']} are needed. Try again later.")
    yield f"# Suggested from {origin}. `pacer policy check FILE --against 30d` lists what it would have stopped."
    for scope, group in groups.items():
        yield ""
        if len(group) < FEWEST[scope]:
            yield f"# There is too little history for {_TABLES[scope]}: {wording.counted(len(group), scope)}."
            continue
        yield _TABLES[scope]
        for unit in (USD,) if scope == "day" else (USD, TOKENS):
            used = [one.used[unit.name] for one in group]
            amount = _above_the_ordinary(used, unit)
            caught = sum(one > amount for one in used)
            line = f"{unit.name} = {amount:.0f}" if unit.whole else f"{unit.name} = {amount:g}"
            yield f"{line:<18}# lets {len(used) - caught} of {len(used)} {scope}s through, and stops {caught}"


def _above_the_ordinary(amounts: list[float], unit: Unit) -> float:
    """Costs spread by ratios, so Tukey's fence is on their logarithms. The dearest twentieth is never ordinary."""
    least = 1000 if unit.whole else 0.05
    ordered = sorted(max(one, least / 100) for one in amounts)
    low, middle, high = statistics.quantiles(map(math.log, ordered), n=4)
    fence = min(ordered[-1 - len(ordered) // 20], max(math.exp(high + 1.5 * (high - low)), 3 * math.exp(middle)))
    return wording.round_up(max(least, _HEADROOM * max(one for one in ordered if one <= fence)), _ROUND)


def _of_scope(history: list[Sample], scope: str) -> list[Sample]:
    if scope in ("day", "week"):
        return samples.by_calendar(history, scope)
    return [one for one in history if one.scope == scope]


def _bound_by(limit: Limit, history: list[Sample], project: str) -> list[Sample]:
    is_everywhere = limit.layer not in ("project", "local") or (
        limit.layer == "local" and limit.scope in ("day", "week")
    )
    own = [one for one in history if is_everywhere or Path(one.project).is_relative_to(project)]
    return _of_scope(own, limit.scope)


def _against(limit: Limit, key: str, bound: list[Sample]) -> Iterator[str]:
    known = [one for one in bound if limit.unit in one.used]
    heading = f"{wording.plain(key)} = {limit.shown}"
    if not known:
        yield f"{heading}: this history has nothing to try it on."
        return
    over = sorted((one for one in known if one.used[limit.unit] > limit.amount), key=lambda one: -one.used[limit.unit])
    show = UNITS[limit.unit].show
    past = f", which used {show(sum(one.used[limit.unit] - limit.amount for one in over))} past it" * bool(over)
    yield f"{heading} would have stopped {len(over)} of {wording.counted(len(known), limit.scope)}{past}."
    for one in over[:_MOST_LISTED]:
        amount, when = one.used[limit.unit], "" if one.scope in ("day", "week") else f"{cells.moment(one.at)}  "
        yield f"  {when}{wording.plain(one.name)}: {show(amount)}, {show(amount - limit.amount)} past"
    if len(over) > _MOST_LISTED:
        yield f"  and {len(over) - _MOST_LISTED} more"
