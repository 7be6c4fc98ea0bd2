"""The shape of a report, which is the shape of `--json`. The ledger and old transcripts both end up here.

A slice is a sum of requests that agree in turn, agent, day, type, model and effort.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from agent_pacer.prices.usage import COUNTS
from agent_pacer.record import Json
from agent_pacer.report.costs import KINDS


def figures(slices: Iterable[Json]) -> Json:
    parts = list(slices)
    sums = {name: sum(part[name] for part in parts) for name in (*COUNTS, "requests")}
    splits = [part["usd_by_kind"] for part in parts if "usd_by_kind" in part]
    if len(splits) == len(parts):  # sums over a period have none
        sums["usd_by_kind"] = {kind: round(sum(one[kind] for one in splits), 8) for kind in KINDS}
    return sums | {
        "usd": round(sum((part["usd"] for part in parts), 0.0), 8),
        "exact": not any(part["estimated"] for part in parts),
        "priced": not any(part["unpriced"] for part in parts),
        "unrecorded_output_tokens": sum(part.get("unrecorded", 0) for part in parts),
    }


def total(holders: Iterable[Json]) -> Json:
    """Of sessions, agents or groups, which have figures and not slices."""
    return figures(
        one
        | {"estimated": not one["exact"], "unpriced": not one["priced"], "unrecorded": one["unrecorded_output_tokens"]}
        for one in holders
    )


def split(slices: Iterable[Json], key: str) -> dict[Any, list[Json]]:
    groups = defaultdict(list)
    for part in slices:
        groups[part[key]].append(part)
    return groups


def summary(slices: Iterable[Json], key: str, by: str) -> list[Json]:
    """Days in order, and anything else dearest first."""
    groups = [{by: name, **figures(parts)} for name, parts in split(slices, key).items()]
    return sorted(groups, key=lambda group: group["day"] if by == "day" else -group["usd"])


def effort(effective: str | None, **known: object) -> Json:
    unknown = {"declared": None, "requested": None, "effective": effective, "source": "unknown", "lowered_by": None}
    return unknown | {"changes": []} | known


def cut_short(session: Json) -> bool:
    return bool(session["stopped_by"] or session["wound_down_by"] or session["passed"])
