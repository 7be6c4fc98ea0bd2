"""How one figure or one agent is written, in the terminal and on the page alike."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator

from agent_pacer import wording
from agent_pacer.events import MAIN, WORKFLOW_AGENT
from agent_pacer.record import Json
from agent_pacer.report.costs import KINDS

SPLIT = ("for output", "for cache writes", "for cache reads")
_DEEPEST = 6
_MOST_FINDINGS, _LEAST_FINDING_USD = 5, 0.001


def output(figures: Json) -> str:
    if figures["unrecorded_output_tokens"]:
        return f"{figures['output_tokens']:,} +~{figures['unrecorded_output_tokens']:,}"
    return f"{'' if figures['exact'] else '~'}{figures['output_tokens']:,}"


def cost(figures: Json) -> str:
    return ("?" if not figures["priced"] else "" if figures["exact"] else "~") + wording.dollars(figures["usd"])


def shares(figures: Json) -> str:
    """Of its cost, what went on output, cache writes and cache reads."""
    parts = (100 * figures["usd_by_kind"][kind] / figures["usd"] for kind in KINDS[:3]) if figures["usd"] > 0 else ()
    return "/".join(f"{share:2.0f}" for share in parts)


def split(figures: Json) -> list[str]:
    return [wording.dollars(max(0.0, figures["usd_by_kind"][kind])) for kind in KINDS[:3]]


def title(session: Json) -> str:
    id_ = wording.plain(session["id"][:8])
    return f"{session['title']} ({id_})" if session["title"] else f"Session {id_}"


def findings(session: Json) -> list[Json]:
    """The few that are worth a reader's time, each with its agent's name."""
    names = {agent["id"]: name(agent) for agent in session["agents"]}
    alike: dict[object, list[Json]] = defaultdict(list)
    for index, one in enumerate(session["findings"]):  # a crowd's one habit must not hide all else
        alike[(one["cause"], one["advice"]) if len(session["findings"]) > _MOST_FINDINGS else index].append(one)
    merged = [
        first | {"usd": first["usd"] + sum(one["usd"] for one in rest), "who": names[first["agent"]] + _others(rest)}
        for first, *rest in alike.values()
    ]
    return worth_showing(sorted(merged, key=lambda one: -one["usd"]))


def _others(rest: list[Json]) -> str:
    return f", and {wording.counted(len(rest), 'other')} like it" if rest else ""


def worth_showing(found: list[Json]) -> list[Json]:
    return [one for one in found if one["usd"] >= _LEAST_FINDING_USD][:_MOST_FINDINGS]


def moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))


def name(agent: Json) -> str:
    if agent["id"] == MAIN and not agent["description"]:
        return "lead" if agent["type"] == MAIN else wording.plain(f"lead: {agent['type']}")
    if not agent["description"]:
        return wording.plain(agent["id"] if agent["type"] == "unknown" else agent["type"])
    generic = agent["type"] in ("general-purpose", WORKFLOW_AGENT, "unknown")
    return wording.plain(agent["description"] if generic else f"{agent['type']}: {agent['description']}")


def effort(agent: Json) -> str:
    """What was asked, where that differs, and then each level in turn."""
    record = agent["effort"]
    levels = [change["level"] or "none" for change in record["changes"]] or [record["effective"] or "-"]
    asked = record["requested"] or record["declared"]
    ran = ",".join(levels if len(levels) < 3 else [levels[0], "…", levels[-1]])
    return wording.plain(f"{asked}→{ran}" if asked and asked != levels[0] and agent["requests"] else ran)


def ending(holder: Json) -> str:
    if holder["stopped_by"]:
        return f"stopped by {holder['stopped_by']}"
    if holder.get("failed_with"):
        return f"ended by the API: {holder['failed_with']}"
    return f"wound down by {holder['wound_down_by']}" if holder["wound_down_by"] else ""


def legend(figures: Iterable[Json]) -> list[str]:
    parts = list(figures)
    notes = []
    if any(part["unrecorded_output_tokens"] for part in parts):
        notes.append("+~ estimates the output of responses whose final size was never recorded.")
    if not all(part["exact"] for part in parts):
        notes.append("~ marks a figure that is not exact.")
    if not all(part["priced"] for part in parts):
        notes.append("? marks an unpriced model, whose cost is a guess until the client's own bill is known.")
    return notes


def in_tree_order(agents: list[Json]) -> Iterator[tuple[str, Json]]:
    """Subagents beneath their parents, each with the lines that lead to it."""
    known = {agent["id"] for agent in agents}
    children = defaultdict(list)
    for agent in agents:
        if agent["id"] != MAIN:
            has_parent = agent["parent"] in known and agent["parent"] != agent["id"]
            children[agent["parent"] if has_parent else MAIN].append(agent)

    def walk(parent: str, indent: str) -> Iterator[tuple[str, Json]]:
        own = children.pop(parent, [])
        for agent in own:
            last = agent is own[-1]
            yield indent + ("└ " if last else "├ "), agent
            yield from walk(agent["id"], (indent + ("  " if last else "│ "))[: 2 * _DEEPEST])

    yield from walk(MAIN, "")
    while children:  # parents that name each other, in a damaged history
        yield from walk(next(iter(children)), "")
