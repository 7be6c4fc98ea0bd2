"""Requests, and the running sums that make a limit's check cost the same however long the history."""

import time
from datetime import date, timedelta

from agent_pacer.events import Reading
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Request, Session, Turn
from agent_pacer.policy.rules import Limit, job_counter, shared_counter
from agent_pacer.policy.units import AGENTS, QUOTA, TIME
from agent_pacer.prices.usage import COUNTS
from agent_pacer.record import Json, changed

_FIELDS = tuple(Request.__annotations__)
SUMS = (*COUNTS, "usd", "requests", "estimated", "unpriced")


def _adding(table: str, keys: tuple[str, ...], sums: tuple[str, ...]) -> str:
    additions = ",".join(f"{name} = {name} + excluded.{name}" for name in sums)
    marks = ",".join("?" * (len(keys) + len(sums)))
    # SQLite before 3.35 must be told which keys conflict.
    return f"INSERT INTO {table} VALUES ({marks}) ON CONFLICT ({','.join(keys)}) DO UPDATE SET {additions}"


_ADD_TO_HOUR = _adding("hours", ("hour", "day", "project", "type", "model", "effort"), SUMS)
_ADD_TO_TOTAL = _adding("totals", ("scope", "day"), ("tokens", "usd", "estimated", "unpriced"))


def local_day(at: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(at))


def utc_day(at: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(at))


def first_day(period: str, now: float, *, utc: bool) -> str:
    """Of the day or the week that holds `now`. A week begins on Monday."""
    today = date(*(time.gmtime(now) if utc else time.localtime(now))[:3])
    return (today - timedelta(days=today.weekday() if period == "week" else 0)).isoformat()


def scopes(session: Session, turn: Turn | None, owner: int) -> dict[str, str]:
    """The names under which a request is summed."""
    top = turn.session if turn else session.id
    names = {"all": "all", "project": f"project {session.project}", "session": f"session {top}"}
    counters = [job_counter(job) for job in session.jobs or ()]
    if turn:
        names |= {"turn": turn_scope(turn.serial), "agent": agent_scope(owner, turn.serial)}
        counters += map(shared_counter, (turn.shared or "").split())
    return names | {counter: counter for counter in counters}


def turn_scope(turn: int) -> str:
    return f"turn {turn}"


def agent_scope(agent: int, turn: int) -> str:
    return f"agent {agent} of turn {turn}"


def doubts(ledger: Ledger, scope: str, first: str = "") -> tuple[bool, bool]:
    """Whether the total holds an estimate, and whether it holds a model with no known price."""
    query = "SELECT total(estimated), total(unpriced) FROM totals WHERE scope = ? AND day >= ?"
    estimated, unpriced = ledger.execute(query, scope, first).fetchone()
    return estimated > 0, unpriced > 0


def total(ledger: Ledger, scope: str, first: str = "", last: str = "9") -> dict[str, float]:
    """Days after today count too, so that a clock that is set back lifts no limit."""
    query = "SELECT total(tokens), total(usd) FROM totals WHERE scope = ? AND day BETWEEN ? AND ?"
    tokens, usd = ledger.execute(query, scope, first, last).fetchone()
    return {"tokens": tokens, "usd": usd}


def of_turn(ledger: Ledger, turn: Turn, now: float) -> dict[str, float]:
    """What it has used, in each unit that a turn can be limited in."""
    spent, windows = total(ledger, turn_scope(turn.serial)), turn.windows()
    points = {unit.name: windows[unit.name].of_turn(spent["usd"]) if unit.name in windows else 0 for unit in QUOTA}
    return spent | {TIME.name: turn.elapsed(now), AGENTS.name: turn.agents} | points


def take_readings(ledger: Ledger, turn: Turn, readings: dict[str, Reading], now: float) -> None:
    scope = turn_scope(turn.serial)
    in_flight = sum(scope in one.scopes for one in ledger.reservations())
    turn.take_readings(readings, total(ledger, scope)["usd"], in_flight, now)


def carry_over(ledger: Ledger, agent: int, old_turn: int, new_turn: int) -> None:
    """So that an agent which moves to another turn has no more of its own limits."""
    query = "SELECT day, tokens, usd, estimated, unpriced FROM totals WHERE scope = ?"
    for row in ledger.execute(query, agent_scope(agent, old_turn)).fetchall():
        ledger.execute(_ADD_TO_TOTAL, agent_scope(agent, new_turn), *row)


def kind_of(limit: Limit) -> str:
    """Which of `scopes` a limit is measured in."""
    if limit.scope in ("day", "week"):
        return "project" if limit.layer == "project" else "all"
    return "all" if limit.scope == "quota" else limit.counter or limit.scope


def against(ledger: Ledger, limits: list[Limit], names: dict[str, str], turn: Turn, now: float) -> list[float]:
    """What has been spent of each limit, in its own unit."""
    spans = [
        ("turn", "turn") if limit.measure == "quota" else (kind_of(limit), limit.scope.rpartition(".")[2])
        for limit in limits
    ]
    totals = {(kind, period): _in_span(ledger, names[kind], kind, period, now) for kind, period in set(spans)}
    return [_used(limit, totals[span], turn, now) for span, limit in zip(spans, limits, strict=True)]


def _used(limit: Limit, spent: dict[str, float], turn: Turn, now: float) -> float:
    if limit.measure == "time":
        return now - (limit.since or now)
    if limit.measure != "quota":
        return spent[limit.unit]
    if not (window := turn.window(limit.unit)):
        return 0
    return window.of_turn(spent["usd"]) if limit.scope == "turn" else window.of_account(spent["usd"], now)


def _in_span(ledger: Ledger, scope: str, kind: str, period: str, now: float) -> dict[str, float]:
    first = first_day(period, now, utc=_is_shared(kind)) if period in ("day", "week") else ""
    spent = total(ledger, scope, first)
    for day, amounts in ledger.fact(scope).get("elsewhere", {}).items() if _is_shared(kind) else ():
        if day >= first:
            spent = {unit: spent[unit] + amounts[unit] for unit in spent}
    return spent


def _is_shared(kind: str) -> bool:
    return kind.startswith(shared_counter(""))


def find(ledger: Ledger, key: str) -> Request | None:
    return next(iter(_requests(ledger, "key = ?", key)), None)


def with_message_id(ledger: Ledger, message_id: str) -> list[Request]:
    """Two are enough to show that the id is not unique."""
    return _requests(ledger, "key > ? AND key < ? LIMIT 2", f"{message_id} ", f"{message_id}!")


def of_session(ledger: Ledger, session: str, *, estimated_only: bool = False) -> list[Request]:
    return _requests(ledger, "session = ? AND estimated >= ? ORDER BY at", session, estimated_only)


def session_sums(ledger: Ledger, session: str, *, since: float = 0, before: float = float("inf")) -> Json:
    names = (*COUNTS, "usd")
    totals = ",".join(f"total({name})" for name in names)
    query = f"SELECT {totals} FROM requests WHERE session = ? AND at >= ? AND at < ?"
    return dict(zip(names, ledger.execute(query, session, since, before).fetchone(), strict=True))


def add(ledger: Ledger, request: Request) -> None:
    values = (getattr(request, name) for name in _FIELDS)
    ledger.execute(f"INSERT INTO requests VALUES ({','.join('?' * len(_FIELDS))})", *values)
    _sum(ledger, request, 1)


def remove(ledger: Ledger, request: Request) -> None:
    ledger.execute("DELETE FROM requests WHERE key = ?", request.key)
    _sum(ledger, request, -1)


def amend(ledger: Ledger, request: Request, **changes: object) -> None:
    remove(ledger, request)
    add(ledger, changed(request, **changes))


def _requests(ledger: Ledger, clause: str, *values: object) -> list[Request]:
    rows = ledger.execute(f"SELECT * FROM requests WHERE {clause}", *values)
    return [Request(**dict(zip(_FIELDS, row, strict=True))) for row in rows]


def _sum(ledger: Ledger, request: Request, sign: int) -> None:
    turn = ledger.by_serial(Turn, request.turn) if request.turn else None
    session = ledger.session(request.session)
    assert session
    amounts = (request.output_tokens, request.usd, request.estimated, not request.priced)
    for kind, scope in scopes(session, turn, request.owner).items():
        day = request.day if kind in ("all", "project") else utc_day(request.at) if _is_shared(kind) else ""
        ledger.execute(_ADD_TO_TOTAL, scope, day, *(sign * value for value in amounts))
    group = (int(request.at // 3600), request.day, session.project, request.type, request.model, request.effort or "")
    sums = (*(getattr(request, name) for name in COUNTS), request.usd, 1, request.estimated, not request.priced)
    ledger.execute(_ADD_TO_HOUR, *group, *(sign * value for value in sums))
