"""`pacer statusline`: Claude Code gives a status line's command the session on standard input."""

import os
import sqlite3
import sys

from agent_pacer import codec
from agent_pacer.budget.clock import Clock
from agent_pacer.errors import PacerError
from agent_pacer.ledger import database, session_cache
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.report import status


def print_line() -> None:
    try:
        line = _line(_session_given())
    except (sqlite3.Error, OSError, PacerError):
        line = "the ledger cannot be read; run `pacer doctor`"
    sys.stdout.buffer.write(f"pacer: {line or 'no turn yet'}\n".encode())
    sys.stdout.flush()


def _session_given() -> str | None:
    try:
        session = None if sys.stdin.isatty() else codec.loads(sys.stdin.buffer.read())["session_id"]
    except (ValueError, KeyError, TypeError):
        return None
    return session if isinstance(session, str) else None


def _line(id_: str | None) -> str | None:
    if remembered := id_ and session_cache.recall(id_):
        folder, project = remembered.data_folder, remembered.project
    else:
        from agent_pacer import places

        folder, project = str(places.data_folder()), str(places.project_root("."))
    if not os.path.exists(os.path.join(folder, database.FILE)):
        return None
    ledger = Ledger(folder)
    if id_:
        session = ledger.session(id_)
    else:
        from agent_pacer.ledger import queries

        session = queries.latest(ledger, project)
    return status.line(ledger, session, Clock()) if session else None
