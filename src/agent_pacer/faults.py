"""Putting any failure into words, for the hooks' error boundary and the commands'."""

import os
import time
lazy import contextlib
lazy import traceback

from agent_pacer import wording
from agent_pacer.errors import PacerError
from agent_pacer.ledger import database
lazy from agent_pacer import installer

_LOG_BYTES = 1024 * 1024


def describe(error: Exception, data_folder: str | None) -> str:
    """An expected failure explains itself. A crash leaves its traceback in a file, never on the screen."""
    if isinstance(error, PacerError):
        return str(error)
    if isinstance(error, ImportError):
        return f"pacer cannot load {error.name}. Run: {installer.command()}"
    if data_folder and (explained := database.explain(error, os.path.join(data_folder, database.FILE))):
        return explained
    if isinstance(error, OSError) and error.strerror:
        cure = "Check that it is writable, and that its disk has space."
        return f"{error.filename or 'A file'} cannot be used ({error.strerror}). {cure}"
    summary = f"pacer failed ({type(error).__name__}: {wording.plain(str(error), 160)})."
    with contextlib.suppress(OSError):
        if data_folder:
            log = os.path.join(data_folder, "errors.log")
            mode = "w" if os.path.exists(log) and os.path.getsize(log) > _LOG_BYTES else "a"
            with open(log, mode, encoding="utf-8", errors="replace") as file:
                file.write(f"{time.ctime()}\n{''.join(traceback.format_exception(error))}\n")
            return f"{summary} The details are in {log}."
    return summary
