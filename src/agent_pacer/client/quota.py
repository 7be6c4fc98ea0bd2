"""A subscription's windows, as the client gives them to the bridge and to a status line."""

from datetime import datetime

from agent_pacer.events import Reading
from agent_pacer.policy.units import FIVE_HOUR, WEEK
from agent_pacer.record import Json

_UNITS = {"five_hour": FIVE_HOUR.name, "seven_day": WEEK.name}


def from_bridge(limits: list[Json]) -> dict[str, Reading]:
    return {
        _UNITS[one["kind"]]: Reading(
            used=one["percentUsed"], resets=datetime.fromisoformat(one["resetsAt"]).timestamp()
        )
        for one in limits
        if one["kind"] in _UNITS and one.get("resetsAt")
    }


def from_status_line(limits: Json) -> dict[str, Reading]:
    return {
        _UNITS[kind]: Reading(used=round(float(one["used_percentage"]), 1), resets=float(one["resets_at"]))
        for kind, one in limits.items()
        if kind in _UNITS and one
    }
