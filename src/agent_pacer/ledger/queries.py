"""What reports ask of the ledger."""

import math
from typing import Any

from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Session, Turn
from agent_pacer.ledger.spend import SUMS
from agent_pacer.prices.usage import COUNTS
from agent_pacer.record import Json

GROUPINGS = ("type", "model", "effort", "project", "day")

_AS_SUMS = f"{','.join(COUNTS)}, usd, 1 AS requests, estimated, NOT priced AS unpriced"
_SUMMED = ",".join(f"sum({name}) AS {name}" for name in SUMS)
_HAS_ROWS = "EXISTS (SELECT 1 FROM {} WHERE session = sessions.id)"
_HAS_WORK = f"({_HAS_ROWS.format('agents')} OR {_HAS_ROWS.format('turns')})"  # a refused prompt has only its turn
_SINCE = "(ended IS NULL OR ended >= ?)"


def sessions(ledger: Ledger, project: str, *, since: float = 0, most: int = -1) -> list[Session]:
    """Newest first."""
    clause = f"WHERE project = ? AND {_SINCE} AND {_HAS_WORK} ORDER BY active DESC LIMIT ?"
    return ledger.select(Session, clause, project, since, most)


def open_sessions(ledger: Ledger) -> list[Session]:
    """In any project, newest first, without the clients that agents started."""
    return ledger.select(Session, "WHERE NOT settled AND ended IS NULL AND host IS NULL ORDER BY active DESC")


def everywhere(ledger: Ledger, since: float) -> list[Session]:
    return ledger.select(Session, f"WHERE {_SINCE} ORDER BY started", since)


def latest(ledger: Ledger, project: str) -> Session | None:
    """The last one that a person started."""
    return ledger.first(Session, f"WHERE project = ? AND host IS NULL AND {_HAS_WORK} ORDER BY active DESC", project)


def starting_with(ledger: Ledger, prefix: str) -> list[Session]:
    exact = ledger.session(prefix)
    return [exact] if exact else ledger.select(Session, "WHERE id > ? AND id < ? LIMIT 5", prefix, prefix + "\uffff")


def hosted_by(ledger: Ledger, session: Session) -> list[Session]:
    """The clients that its agents started."""
    clause = "WHERE project = ? AND active >= ? AND host IN (SELECT serial FROM agents WHERE session = ?)"
    return ledger.select(Session, clause, session.project, session.started, session.id)


def any_cut_short(ledger: Ledger, project: str, since: float) -> bool:
    recent = f"SELECT id FROM sessions WHERE project = ? AND {_SINCE}"
    return ledger.first(Turn, f"WHERE session IN ({recent}) AND verdict IS NOT NULL", project, since) is not None


def turns(ledger: Ledger, session: str) -> list[Turn]:
    return ledger.select(Turn, "WHERE session = ? ORDER BY serial", session)


def slices(ledger: Ledger, session: str, *, agent: str | None = None, after: float = 0) -> list[Json]:
    """A session's requests, summed wherever they agree in all that a report groups by."""
    keys = "turn, agent, day, type, model, effort"
    rows = f"SELECT {keys}, at, {_AS_SUMS} FROM requests WHERE session = ?1 AND at > ?2 AND agent = ifnull(?3, agent)"
    cache = "(SELECT hour_cache FROM agents WHERE session = ?1 AND id = agent) AS hour_cache"
    sums = f"min(at) AS first, max(at) AS last, {cache}, {_SUMMED}"
    return _dicts(ledger, f"SELECT {keys}, {sums} FROM ({rows}) GROUP BY {keys} ORDER BY first", session, after, agent)


def conversations(ledger: Ledger, session: str, agents: list[str]) -> list[tuple[Any, ...]]:
    """Each request's agent, turn, time, model, counts and cost, without side requests and corrections."""
    has_prompt = "input_tokens + cache_read_tokens + cache_write_tokens"
    own = f"{has_prompt} AND key NOT LIKE 'advice %' AND key NOT LIKE 'remainder:%'"
    query = f"SELECT agent, turn, at, model, {','.join(COUNTS)}, usd FROM requests WHERE session = ? AND {own}"
    only = agents[0] if len(agents) == 1 else None
    return ledger.execute(f"{query} AND agent = ifnull(?, agent) ORDER BY at", session, only).fetchall()


def kept_findings(
    ledger: Ledger, project: str | None, since: float
) -> list[tuple[str, float, float, list[Json] | None]]:
    """Each session's id, start and end, and its findings if they are known and still hold."""
    query = (
        "SELECT id, started, CASE WHEN settled THEN sessions.ended END, found FROM sessions "
        "LEFT JOIN findings ON session = id AND findings.ended = sessions.ended "
        "WHERE project = ifnull(?, project) AND ifnull(sessions.ended, ?) >= ?"
    )
    return ledger.execute(query, project, since, since).fetchall()


def keep_findings(ledger: Ledger, rows: list[tuple[str, float, list[Json]]]) -> None:
    for row in rows:
        ledger.execute("INSERT OR REPLACE INTO findings VALUES (?, ?, ?)", *row)


def effort_changes(ledger: Ledger, session: str, agent: str) -> list[Json]:
    before = "lag(effort, 1, 0) OVER (ORDER BY at) AS before"
    rows = f"SELECT at, effort, {before} FROM requests WHERE session = ? AND agent = ?"
    return _dicts(ledger, f"SELECT at, effort AS level FROM ({rows}) WHERE effort IS NOT before", session, agent)


def spending(ledger: Ledger, session: str) -> list[Json]:
    return _dicts(ledger, "SELECT turn, at, output_tokens, usd FROM requests WHERE session = ? ORDER BY at", session)


def summary(ledger: Ledger, by: str, project: str | None, since: float) -> list[Json]:
    """Whole hours come from their running sums, so only the first, partial one is added up here."""
    key, hour = GROUPINGS[GROUPINGS.index(by)], math.ceil(since / 3600)
    where = "(? IS NULL OR project = ?)"
    whole = f"SELECT {key} AS key, {','.join(SUMS)} FROM hours WHERE hour >= ? AND {where}"
    partial = (
        f"SELECT {key}, {_AS_SUMS} FROM sessions CROSS JOIN requests ON session = id AND at >= ? AND at < ? "
        f"WHERE {where} AND {_SINCE} AND started < ?"
    )
    query = (
        f"SELECT nullif(key, '') AS key, {_SUMMED} FROM ({whole} UNION ALL {partial}) GROUP BY 1 HAVING sum(requests)"
    )
    return _dicts(ledger, query, hour, project, project, since, hour * 3600, project, project, since, hour * 3600)


def _dicts(ledger: Ledger, query: str, *values: object) -> list[Json]:
    cursor = ledger.execute(query, *values)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor]
