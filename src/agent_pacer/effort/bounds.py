"""Holding an agent's effort and model within the policy."""

from agent_pacer.effort import chain, models
from agent_pacer.effort.levels import LEVELS, rank, supported, traits
from agent_pacer.effort.models import FAMILIES
from agent_pacer.policy.rules import Bounds
from agent_pacer.record import Record


class Correction(Record):
    level: str | None  # None when the agent may run as it is
    clash: str | None = None  # the person's own level, which kept the project from raising this one


def correct_effort(natural: chain.Outcome, model: str, bounds: list[Bounds], around: chain.Surroundings) -> Correction:
    """The level that the policy wants in place of `natural`, which is what the client would send."""
    if not bounds or not traits(model).levels or natural.source == "locked":
        return Correction(level=None)
    start = natural.level if natural.level in LEVELS else "high"  # what the API does when sent none
    layers = {bound.layer: bound for bound in bounds}
    own = layers.get("own", Bounds(layer="own"))
    persons = [*chain.persons_levels(around, model), *filter(None, (own.effort, own.max_effort))]
    ceiling = min(persons, key=rank, default=LEVELS[-1])

    def lifted(level: str, wanted: str, layer: str) -> tuple[str, str | None]:
        if layer == "project" and rank(wanted) > max(rank(ceiling), rank(level)):
            return max(level, ceiling, key=rank), ceiling
        return wanted, None

    level, clash = start, None
    default = next(
        (layers[name] for name in ("own", "managed", "project") if name in layers and layers[name].effort), None
    )
    if default and default.effort and natural.source in chain.UNASKED:
        level, clash = lifted(level, default.effort, default.layer)
    for bound in bounds:
        if bound.min_effort and rank(level) < rank(bound.min_effort):
            level, clash = lifted(level, bound.min_effort, bound.layer)
        if bound.max_effort and rank(level) > rank(bound.max_effort):
            level = bound.max_effort
    return Correction(level=None if supported(level, model) == start else level, clash=clash)


def exceeded_effort(level: str | None, bounds: list[Bounds]) -> str | None:
    """The `max_effort` that an agent running at `level` is above."""
    ceiling = LEVELS[-1]
    for bound in bounds:
        ceiling = min(max(ceiling, bound.min_effort or ceiling, key=rank), bound.max_effort or LEVELS[-1], key=rank)
    return ceiling if level in LEVELS and rank(level) > rank(ceiling) else None


def correct_model(model: str, bounds: list[Bounds], pins: dict[str, str] | None = None) -> str | None:
    """The nearest allowed model, preferring a cheaper one, or None if `model` is allowed.

    `pins` gives the model behind each name that a person or a gateway has made up.
    """

    def behind(name: str) -> models.Model:
        return models.read((pins or {}).get(name.lower(), name.lower()))

    def is_allowed(name: str) -> bool:
        real = behind(name)
        return all(any(one == real.family or behind(one).name == real.name for one in names) for names in lists)

    def tier(name: str) -> int:
        family = behind(name).family
        return FAMILIES.index(family) if family in FAMILIES else len(FAMILIES)

    lists = [bound.models for bound in bounds if bound.models]
    while lists:
        if is_allowed(model):
            return None
        if choices := sorted((name for names in lists for name in names if is_allowed(name)), key=tier):
            return next((name for name in reversed(choices) if tier(name) <= tier(model)), choices[0])
        lists = lists[1:]  # no model suits every layer, so the weakest gives way
    return None
