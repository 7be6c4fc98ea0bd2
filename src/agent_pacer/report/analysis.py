"""Reading the ledger's requests for what their cost went on, and for findings."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

from agent_pacer.ledger import database, queries
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Agent
from agent_pacer.record import Json
from agent_pacer.report import costs, findings
from agent_pacer.report.findings import Loop, Step


def slices(ledger: Ledger, session: str, *, agent: str | None = None, after: float = 0) -> list[Json]:
    rates, found = _rates(ledger), queries.slices(ledger, session, agent=agent, after=after)
    return [
        part | {"usd_by_kind": costs.by_kind(part, rates(part["model"]), part["hour_cache"] or 0)} for part in found
    ]


def findings_of(ledger: Ledger, agents: list[Agent], after: float = 0) -> list[Json]:
    """Of agents in one session."""
    rows, rates, found = defaultdict(list), _rates(ledger), []
    for row in queries.conversations(ledger, agents[0].session, [one.id for one in agents]) if agents else ():
        rows[row[0]].append(row)
    for agent in (one for one in agents if len(rows[one.id]) > 1):
        # Between two requests of one turn, nothing much but tools' results joins a conversation.
        pairs = pairwise([*rows[agent.id], (None, None)])
        steps = [Step._make((*row[2:], agent.hour_cache, row[1] == following[1])) for row, following in pairs]
        loops = (Loop(one.cause, one.at, one.length, one.repeats) for one in ledger.loops_of(agent))
        found += findings.of(agent.id, steps, loops, rates, after)
    return findings.dearest_first(found)


def findings_since(ledger: Ledger, project: str | None, since: float) -> list[Json]:
    """Each with its session. Those of a session that has ended are kept, so history is read once."""
    found, fresh = [], []
    for id_, started, ended, kept in queries.kept_findings(ledger, project, since):
        if started < since or kept is None:
            kept = findings_of(ledger, ledger.agents(id_), since)
            fresh += [(id_, ended, kept)] if ended and started >= since else []
            ledger.refresh()
        found += [one | {"session": id_} for one in kept]
    with contextlib.suppress(database.Error), ledger if fresh else contextlib.nullcontext():  # it may be read-only
        queries.keep_findings(ledger, fresh)
    return found


def _rates(ledger: Ledger) -> Callable[[str], Json]:
    return functools.cache(lambda model: costs.USUAL_RATES | ledger.fact(f"rates {model}"))
