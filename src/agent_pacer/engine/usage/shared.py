"""Keeping the ledger's view of a shared budget up to date."""

import uuid

from agent_pacer.engine.context import Context
from agent_pacer.errors import PacerError
from agent_pacer.ledger import shared, spend
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Note

_RETRY_SECONDS = 2.0  # so that a server that is down does not slow every request
_DAYS = 8


def exchange(ctx: Context, ledger: Ledger, *, last_chance: bool = False) -> None:
    """Gives the server this machine's totals, and keeps the others'. If it is unreachable, the last ones stand."""
    scope, now = f"shared {ctx.cache.shared_name}", ctx.clock.wall()
    with ledger:
        known = ledger.fact(scope) or {"machine": uuid.uuid4().hex, "elsewhere": {}}
        ledger.keep_fact(scope, known)
        days = [spend.utc_day(now - ago * 86_400) for ago in range(_DAYS)]
        mine = {day: spend.total(ledger, scope, day, day) for day in days}
    theirs: shared.Totals = {}
    problem = known.get("problem")
    if last_chance or abs(now - known.get("failed_at", 0)) > _RETRY_SECONDS:
        try:
            theirs = shared.exchange(ctx.cache.shared_url or "", ctx.cache.shared_name or "", known["machine"], mine)
            problem = None
        except PacerError as error:
            problem = str(error)
        known |= {"failed_at": ctx.clock.wall() if problem else 0, "problem": problem}
    with ledger:
        before = ledger.fact(scope).get("elsewhere", {})
        # Totals only grow, so a server that lost its data lifts no limit.
        known["elsewhere"] = {
            day: {unit: max(one.get(day, {}).get(unit, 0) for one in (before, theirs)) for unit in mine[day]}
            for day in days
        }
        ledger.keep_fact(scope, known)
        if problem and (turn := ledger.turn_at(ctx.cache.session, float("inf"))):
            topic = f"unreachable {turn.serial}"
            ledger.note(Note(session=ctx.cache.session, audience="person", topic=topic, text=_unreachable(problem)))


def _unreachable(problem: str) -> str:
    return f"{problem} The last known total plus this machine's spend still binds, and that spend is delivered later."
