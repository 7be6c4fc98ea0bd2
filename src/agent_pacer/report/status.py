"""Where the current turn stands. The status line runs often, so this imports as little as a hook script."""

from agent_pacer import wording
from agent_pacer.budget.clock import Clock
from agent_pacer.budget.decide import nearly_spent
from agent_pacer.events import MAIN
from agent_pacer.ledger import spend
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Agent, Session, Turn
from agent_pacer.policy.rules import Limit, from_json, of_jobs
from agent_pacer.policy.units import FIVE_HOUR, TOKENS, UNITS, USD, WEEK
from agent_pacer.record import Record

_WINDOWS = {FIVE_HOUR.name: "5h", WEEK.name: "week"}
NOTHING_YET = "pacer has recorded no turn in this session yet."


class Bar(Record):
    scope: str
    unit: str
    used: float
    limit: Limit | None = None
    mark: str = ""  # `~` for an estimate, `?` for a model with no known price

    @property
    def figures(self) -> str:
        unit, amounts = UNITS[self.unit], [self.used, self.limit.amount] if self.limit else [self.used]
        return (
            self.mark
            + "/".join(map(unit.figure, amounts))
            + f" {'output tokens' if unit is TOKENS else unit.name}" * unit.labelled
        )


class Standing(Record):
    turn: Turn
    bars: list[Bar]
    running: list[Agent]
    now: float
    paused_by: str | None

    @property
    def is_alarming(self) -> bool:
        is_near = any(bar.limit and nearly_spent(bar.used, bar.limit.amount) for bar in self.bars)
        return bool(is_near or self.paused_by or self.turn.verdict)


def read(ledger: Ledger, session: Session, clock: Clock) -> Standing | None:
    lead = ledger.agent(session.id, MAIN)
    if lead is None:
        return None
    turn = ledger.by_serial(Turn, lead.turn)
    now = session.ended or turn.now(clock)
    names = spend.scopes(session, turn, lead.serial)
    used = spend.of_turn(ledger, turn, now)
    marks = _marks(ledger, names["turn"])
    limits = of_jobs(session.jobs) + from_json(turn.rules).limits
    in_turn = {limit.unit: limit for limit in limits if limit.scope == "turn"}
    bars = [
        Bar(scope="turn", unit=unit, used=amount, limit=in_turn.get(unit), mark=marks.get(unit, ""))
        for unit, amount in used.items()
        if UNITS[unit].measure in ("spend", "time") or unit in in_turn
    ]
    longer = [limit for limit in limits if limit.scope != "turn"]
    for limit, amount in zip(longer, spend.against(ledger, longer, names, turn, now), strict=True):
        first = spend.first_day(limit.scope, now, utc=False) if limit.scope in ("day", "week") else ""
        mark = _marks(ledger, names[spend.kind_of(limit)], first).get(limit.unit, "")
        bars.append(Bar(scope=limit.scope, unit=limit.unit, used=amount, limit=limit, mark=mark))
    running = [agent for agent in ledger.running_in_client(session.client) if agent.id != MAIN]
    paused_by = turn.paused_by
    for serial in sorted({agent.turn for agent in running} - {turn.serial}):  # whose limits still bind its agents
        earlier = ledger.by_serial(Turn, serial)
        paused_by = paused_by or earlier.paused_by
        spent = spend.of_turn(ledger, earlier, earlier.now(clock))
        own = (limit for limit in from_json(earlier.rules).limits if limit.scope == "turn" and limit.unit in spent)
        bars += [Bar(scope="earlier", unit=limit.unit, used=spent[limit.unit], limit=limit) for limit in own]
    return Standing(turn=turn, bars=bars, running=running, now=now, paused_by=paused_by)


def _marks(ledger: Ledger, scope: str, first_day: str = "") -> dict[str, str]:
    estimated, unpriced = spend.doubts(ledger, scope, first_day)
    return {TOKENS.name: "~" * estimated, USD.name: "?" if unpriced else "~" * estimated}


def line(standing: Standing) -> str:
    """The turn's figures, and of the longer limits only the one that is nearest."""
    parts = [bar.figures for bar in standing.bars if bar.scope == "turn"]
    if longer := [(bar.used / bar.limit.amount, bar) for bar in standing.bars if bar.scope != "turn" and bar.limit]:
        nearest = max(longer, key=lambda pair: pair[0])[1]
        parts.append(f"{nearest.scope} {nearest.figures}")
    parts += windows(standing)
    if standing.running:
        parts.append(f"{len(standing.running)} running")
    if standing.paused_by:
        parts.append(f"paused by {standing.paused_by}")
    if standing.turn.stopped_by or standing.turn.wound_down_by:
        parts.append(f"stopped by {standing.turn.stopped_by}" if standing.turn.stopped_by else "wound down")
    if standing.turn.passed:
        parts.append(f"passed {standing.turn.passed}")
    return " · ".join(parts)


def detail(ledger: Ledger, session: Session, clock: Clock) -> str:
    standing = read(ledger, session, clock)
    if standing is None:
        return NOTHING_YET
    lines = ["The latest turn"]
    for bar in standing.bars:
        origin = f"  set by {bar.limit.source}" if bar.limit else ""
        lines.append(f"  {bar.scope + '.' + bar.unit:<13} {bar.figures}{origin}")
    lines += [f"  quota: {window}" for window in windows(standing)]
    lines += [f"  running: {' · '.join(agent_cells(ledger, agent, standing.now))}" for agent in standing.running]
    lines += [f"  paused by {standing.paused_by}"] if standing.paused_by else []
    return "\n".join([*lines, *filter(None, [standing.turn.verdict])])


def windows(standing: Standing) -> list[str]:
    """Each of a subscription's windows, unless its reading is from before a reset."""
    found, now = [], standing.now
    for unit, window in standing.turn.windows().items():
        if now < window.resets:
            out = window.runs_out(standing.turn.elapsed(now), now)
            warning = f", out by {wording.moment(out, now)}" if out else ""
            found.append(f"{_WINDOWS[unit]} {window.used:g}% until {wording.moment(window.resets, now)}{warning}")
    return found


def agent_cells(ledger: Ledger, agent: Agent, now: float) -> list[str]:
    """Name, model, effort, output, cost and time."""
    scope = spend.agent_scope(agent.serial, agent.turn)
    total, (estimated, unpriced) = spend.total(ledger, scope), spend.doubts(ledger, scope)
    return [
        wording.plain(agent.description or agent.type, 40),
        wording.model(agent.model),
        agent.effort or "-",
        "~" * estimated + wording.tokens(total["tokens"]),
        ("?" if unpriced else "~" * estimated) + wording.dollars(total["usd"]),
        wording.duration(agent.seconds + max(0.0, now - agent.resumed)),
    ]
