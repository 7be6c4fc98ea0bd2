"""One self-contained page: no script, and nothing from the network."""

import math
from collections.abc import Callable
from itertools import accumulate

import jinja2

from agent_pacer import wording
from agent_pacer.effort.levels import LEVELS
from agent_pacer.events import MAIN
from agent_pacer.record import Json
from agent_pacer.report import cells, shape

_MOST_POINTS = 600
_MOST_TICKS = 6
_ROUND_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200)
_UNITS = {"tokens": ("output_tokens", "Output tokens", wording.tokens), "usd": ("usd", "Cost", wording.dollars)}


def render(sessions: list[Json], spending: dict[str, list[Json]], totals: list[Json]) -> str:
    """`spending` has each session's requests in order, with their turn, time, output and cost."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("agent_pacer", "report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    views = [_view(session, spending.get(session["id"], [])) for session in sessions]
    names = {"views": views, "totals": cells.worth_showing(totals), "cells": cells, "wording": wording}
    return environment.get_template("page.html").render(names, levels=LEVELS)


def _view(session: Json, requests: list[Json]) -> Json:
    agents = session["agents"]
    requests = requests or sorted(({**agent, "at": _end(agent)} for agent in agents), key=lambda one: one["at"])
    start = min(agent["started"] for agent in agents)
    length = max(0.001, max(*map(_end, agents), requests[-1]["at"]) - start)

    def across(at: float) -> float:
        return round(min(100.0, max(0.0, 100 * float((at - start) / length))), 2)

    rows = [("", agent) for agent in agents if agent["id"] == MAIN] + list(cells.in_tree_order(agents))
    found = shape.split(session["findings"], "agent")
    drawn = [
        {
            "lines": lines,
            "agent": agent,
            "spans": _spans(agent, across),
            "marks": [(across(at), one["what"]) for one in found.get(agent["id"], []) for at in one["at"]],
        }
        for lines, agent in rows
    ]
    used = {span["level"] for row in drawn for span in row["spans"]}
    placed = [request | {"x": across(request["at"])} for request in requests]
    turns = {turn["id"]: (across(turn["started"]), turn["limits"]) for turn in session["turns"]}
    return {
        "session": session,
        "rows": drawn,
        "levels": [level for level in (*LEVELS, "none") if level in used],
        "has_cuts": any(agent["stopped_by"] or agent["failed_with"] for agent in agents),
        "charts": [_chart(unit, placed, turns) for unit in _UNITS],
        "ticks": [(across(start + offset), wording.duration(offset)) for offset in _ticks(length)],
        "subagents": sum(agent["id"] != MAIN for agent in agents),
        "stopped": sum(bool(agent["stopped_by"]) for agent in agents),
    }


def _ticks(length: float) -> range:
    """Round numbers of seconds since the start."""
    days = 86_400 * math.ceil(length / _MOST_TICKS / 86_400)
    step = next((one for one in _ROUND_SECONDS if length / one <= _MOST_TICKS), days)
    return range(0, math.floor(length * 0.97) + 1, step)


def _end(agent: Json) -> float:
    return float(agent["ended"] or agent["started"] + agent["seconds"])


def _spans(agent: Json, across: Callable[[float], float]) -> list[Json]:
    """One for each level that the agent ran at."""
    changes = agent["effort"]["changes"] or [{"level": agent["effort"]["effective"]}]
    edges = [across(at) for at in (agent["started"], *(change["at"] for change in changes[1:]), _end(agent))]
    return [
        {
            "level": change["level"] if change["level"] in LEVELS else "none",
            "left": left,
            "width": round(right - left, 2),
        }
        for change, left, right in zip(changes, edges, edges[1:], strict=False)
    ]


def _chart(unit: str, requests: list[Json], turns: dict[int, tuple[float, list[Json]]]) -> Json:
    """Each turn's running total beneath its own limit; or the session's, where only that has one."""
    column, title, write = _UNITS[unit]
    found = {
        scope: {
            id_: one["amount"]
            for id_, (_, limits) in turns.items()
            for one in limits
            if one["key"] == f"{scope}.{unit}"
        }
        for scope in ("turn", "session")
    }
    if found["turn"]:
        runs = [
            (turns.get(id_, (0.0,))[0], found["turn"].get(id_), part)
            for id_, part in shape.split(requests, "turn").items()
        ]
    else:
        runs = [(0.0, next(reversed(found["session"].values()), None), requests)]
    top = 1.15 * max(max(limit or 0, sum(one[column] for one in part)) for _, limit, part in runs) or 1
    lines = []
    for left, limit, part in runs:
        points = list(zip((one["x"] for one in part), accumulate(one[column] for one in part), strict=True))
        points = [*points[:: 1 + len(points) // _MOST_POINTS], points[-1]]
        path = f"M{left},100" + "".join(f"H{x}V{100 - 100 * total / top:.2f}" for x, total in points)
        right = 100.0 if len(runs) == 1 else points[-1][0]
        lines.append({"path": path, "left": left, "right": right, "limit": limit and round(100 - 100 * limit / top, 2)})
    labels = {limit for _, limit, _ in runs if limit}
    marks = [(f"limit {write(limit)}", limit) for limit in sorted(labels)[-3:]]
    step = max(wording.round_up(top / 4, (1, 2, 5)), 1 if unit == "tokens" else 0.0001)
    rounds = (step * count for count in range(math.ceil(top / step)))
    marks += [(write(at), at) for at in rounds if all(abs(at - limit) > top / 7 for _, limit in marks)]
    scope = " in each turn" if found["turn"] and len(runs) > 1 else ""
    return {
        "title": title + scope,
        "lines": lines,
        "marks": [(text, round(100 - 100 * at / top, 2)) for text, at in marks],
    }
