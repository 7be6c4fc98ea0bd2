"""What each turn, agent, session and day of a history used, in the units that limits are in."""

import bisect
import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from agent_pacer.client import authorship, transcripts
from agent_pacer.events import MAIN
from agent_pacer.ledger import queries, spend
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Session
from agent_pacer.record import Json, changed
from agent_pacer.report import cells
from agent_pacer.report.history import History


class Sample(NamedTuple):
    scope: str  # as a limit's
    name: str
    project: str
    at: float
    used: dict[str, float]
    type: str = ""  # an agent's


def from_ledger(ledger: Ledger, since: float) -> list[Sample]:
    return [
        one for session in queries.everywhere(ledger, since) for one in _recorded(ledger, session) if one.at >= since
    ]


def from_transcripts(history: History) -> list[Sample]:
    return [one for session in history.sessions() for one in _transcribed(history, session)]


def by_calendar(samples: list[Sample], scope: str) -> list[Sample]:
    """Days or weeks, summed from the turns that began in them."""
    sums: dict[str, dict[str, float]] = defaultdict(lambda: {"tokens": 0, "usd": 0})
    for one in (one for one in samples if one.scope == "turn"):
        total = sums[spend.first_day(scope, one.at, utc=False)]
        total |= {unit: total[unit] + one.used[unit] for unit in total}
    prefix = "the week of " * (scope == "week")
    return [
        Sample(scope, prefix + day, "", datetime.fromisoformat(day).timestamp(), dict(used))
        for day, used in sums.items()
    ]


def _recorded(ledger: Ledger, session: Session) -> Iterator[Sample]:
    """From the running totals that the limits themselves are measured in."""
    id_, project, agents = session.id[:8], session.project, ledger.agents(session.id)
    last = {
        part["turn"]: part["last"] for part in sorted(queries.slices(ledger, session.id), key=lambda one: one["last"])
    }
    repeats = {
        agent.id: max((one.repeats for one in ledger.loops_of(agent) if one.cause == "repeats"), default=0)
        for agent in agents
    }
    for number, turn in enumerate(queries.turns(ledger, session.id), 1):
        if turn.serial in last:
            used = spend.of_turn(ledger, changed(turn, waiting_since=None), last[turn.serial])
            yield Sample("turn", f"turn {number} of {id_}", project, turn.started, used)
    if not session.host:
        yield Sample(
            "session", f"session {id_}", project, session.started, spend.total(ledger, f"session {session.id}")
        )
    for agent in (one for one in agents if one.is_delegate):
        used = spend.total(ledger, spend.agent_scope(agent.serial, agent.turn))
        used |= {"time": agent.seconds, "tool_calls": agent.tool_calls, "repeats": repeats[agent.id]}
        yield Sample("agent", f"{cells.name(vars(agent))} in {id_}", project, agent.started, used, agent.type)
    ledger.refresh()


def _transcribed(history: History, session: Json) -> Iterator[Sample]:
    id_, project = session["id"][:8], session["project"]
    yield Sample("session", f"session {id_}", project, session["started"], _spend([session]))
    subagents = [agent for agent in session["agents"] if agent["id"] != MAIN]
    for agent in subagents:
        used = _spend([agent]) | {"time": agent["seconds"]}
        yield Sample("agent", f"{cells.name(agent)} in {id_}", project, agent["started"], used, agent["type"])
    starts = sorted(_prompts(history.leads[session["id"]])) if session["id"] in history.leads else []
    turns = defaultdict(list)
    for request in history.spending(session["id"]):
        turns[bisect.bisect(starts, request["at"])].append(request)
    launched = Counter(bisect.bisect(starts, agent["started"]) for agent in subagents)
    for number, (index, requests) in enumerate(turns.items(), 1):
        began = starts[index - 1] if index else requests[0]["at"]
        used = _spend(requests) | {"time": requests[-1]["at"] - began, "agents": launched[index]}
        yield Sample("turn", f"turn {number} of {id_}", project, began, used)


def _spend(holders: list[Json]) -> dict[str, float]:
    tokens = sum(one["output_tokens"] + one.get("unrecorded_output_tokens", 0) for one in holders)
    return {"tokens": tokens, "usd": sum(one["usd"] for one in holders)}


def _prompts(path: str) -> Iterator[float]:
    """When a person began each turn."""
    for row in transcripts.rows(path, b'"user"'):
        with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):
            content = row["message"]["content"]
            text = content if isinstance(content, str) else "".join(block.get("text", "") for block in content)
            is_typed = row["type"] == "user" and not any(map(row.get, ("isMeta", "isSidechain", "isCompactSummary")))
            if is_typed and text and "toolUseResult" not in row and authorship.prompted(text, {}).author == "person":
                yield datetime.fromisoformat(row["timestamp"]).timestamp()
