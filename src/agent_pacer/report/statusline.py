"""`pacer statusline`: Claude Code gives a status line's command the session on standard input."""

import os
import sqlite3
import sys
import time

from agent_pacer import codec
from agent_pacer.budget.clock import Clock
from agent_pacer.client import quota
from agent_pacer.errors import PacerError
from agent_pacer.events import MAIN, Reading
from agent_pacer.ledger import database, session_cache, spend
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Turn
from agent_pacer.report import status
lazy from agent_pacer import places
lazy from agent_pacer.ledger import queries


def print_line() -> None:
    try:
        line = _line(*_given())
    except sqlite3.Error, OSError, PacerError:
        line = "the ledger cannot be read; run `pacer doctor`"
    sys.stdout.buffer.write(f"pacer: {line or 'no turn yet'}\n".encode())
    sys.stdout.flush()


def _given() -> tuple[str | None, dict[str, Reading]]:
    """The session, and its readings of the quota."""
    try:
        given = {} if sys.stdin.isatty() else codec.loads(sys.stdin.buffer.read())
        session, readings = given["session_id"], quota.from_status_line(given.get("rate_limits") or {})
    except ValueError, KeyError, TypeError, AttributeError:
        return None, {}
    return session if isinstance(session, str) else None, readings


def _pass_on(ledger: Ledger, id_: str, readings: dict[str, Reading]) -> None:
    """Hook scripts have no other way to learn of the quota."""
    with ledger:
        session, lead = ledger.session(id_), ledger.agent(id_, MAIN)
        if session and lead and not session.bridged:
            running = ledger.running_in_client(session.client)
            for serial in {lead.turn, *(agent.turn for agent in running)}:
                spend.take_readings(ledger, ledger.by_serial(Turn, serial), readings, time.time())


def _line(id_: str | None, readings: dict[str, Reading]) -> str | None:
    if remembered := id_ and session_cache.recall(id_):
        folder, project = remembered.data_folder, remembered.project
    else:
        folder, project = str(places.data_folder()), str(places.project_root("."))
    if not os.path.exists(os.path.join(folder, database.FILE)):
        return None
    ledger = Ledger(folder)
    if id_:
        if readings:
            _pass_on(ledger, id_, readings)
        session = ledger.session(id_)
    else:
        session = queries.latest(ledger, project)
    standing = status.read(ledger, session, Clock()) if session else None
    return status.line(standing) if standing else None
