"""Keeping the ledger's view of each shared budget up to date."""

import uuid
import zlib

from agent_pacer.budget.clock import Clock
from agent_pacer.engine.context import Context
from agent_pacer.errors import PacerError
from agent_pacer.events import Prompted
from agent_pacer.ledger import shared, spend
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Note
from agent_pacer.policy.rules import shared_counter
from agent_pacer.record import Json

_RETRY_SECONDS = 2.0  # so that a server that is down does not slow every request
_DAYS = 8
_STILL_BINDS = "The last known total plus this machine's spend still binds, and that spend is delivered later."


def exchange(ctx: Context, ledger: Ledger) -> str | None:
    """Returns why a new turn cannot be held to a budget. One that is running goes on by the last totals."""
    fault = None
    for name, url in ctx.cache.shared or ():
        server = synchronise(ledger, ctx.clock, name, url, afresh=isinstance(ctx.event, Prompted))
        if not (problem := server.get("problem")):
            continue
        if not server["is_outage"]:
            fault = problem
        elif not server.get("has_answered"):
            fault = f"{problem} This machine knows no total, so the limit cannot hold. Try again when it is back."
        with ledger:
            if turn := ledger.turn_at(ctx.cache.session, float("inf")):
                topic, text = f"unreachable {name} {turn.serial}", f"{problem} {_STILL_BINDS}"
                if not (fault and isinstance(ctx.event, Prompted)):
                    ledger.note(Note(session=ctx.cache.session, audience="person", topic=topic, text=text))
    return fault


def synchronise(ledger: Ledger, clock: Clock, name: str, url: str, *, afresh: bool) -> Json:
    """Gives the server this machine's totals, and keeps the others'. Returns what is known of the server."""
    scope, now = shared_counter(name), clock.wall()
    about_server = f"server of {scope} {zlib.crc32(url.encode())}"
    with ledger:
        known = ledger.fact(scope) or {"machine": uuid.uuid4().hex, "elsewhere": {}}
        ledger.keep_fact(scope, known)
        server, days = ledger.fact(about_server), [spend.utc_day(now - ago * 86_400) for ago in range(_DAYS)]
        mine = {day: spend.total(ledger, scope, day, day) for day in days}
    if not afresh and server.get("failed_at", 0) <= now < server.get("retry_at", 0):
        return server
    theirs: shared.Totals = {}
    try:
        theirs, server = shared.exchange(url, name, known["machine"], mine), {"has_answered": True}
    except PacerError as error:
        at = clock.wall()
        server |= {"problem": str(error), "is_outage": isinstance(error, shared.Outage)}
        server |= {"failed_at": at, "retry_at": at + max(_RETRY_SECONDS, 10 * (at - now))}
    with ledger:
        before = ledger.fact(scope).get("elsewhere", {})
        # Totals only grow, so a server that lost its data lifts no limit.
        known["elsewhere"] = {
            day: {unit: max(one.get(day, {}).get(unit, 0) for one in (before, theirs)) for unit in mine[day]}
            for day in days
        }
        ledger.keep_fact(scope, known)
        ledger.keep_fact(about_server, server)
    return server
