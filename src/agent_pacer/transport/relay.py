"""Answers a hook script from the bridge's process, which spares the script the start of a Python.

It serves clients that hide classic events from the bridge. `hooks/run` takes its turn by making the file `busy`.
It sends its registration and its event down one named pipe, each followed by a dot on a line, reads the answer
from another, and sends one more dot. A script that finds `busy` starts Python as usual, so an unfinished
turn only costs time.
"""

import os
import tempfile
import threading
from io import BufferedReader
from pathlib import Path

from agent_pacer import codec
from agent_pacer.client import hooks, layout
from agent_pacer.engine.core import Engine
from agent_pacer.transport import script

_EVENT = "PostToolBatch"  # the only one that is on every request


def start(session: str) -> str | None:
    """Returns its folder, or None where there are no named pipes."""
    try:
        folder = tempfile.mkdtemp(prefix="pacer-relay-", dir=layout.session_folder(session))
        events, answers = (_pipe(Path(folder, name)) for name in ("events", "answers"))
    except AttributeError, OSError:
        return None
    threading.Thread(target=_serve, args=(events, answers, Path(folder, "busy")), daemon=True).start()
    return folder


def _pipe(path: Path) -> int:
    os.mkfifo(path, 0o600)
    return os.open(path, os.O_RDWR)  # which waits for no other end


def _serve(incoming: int, outgoing: int, busy: Path) -> None:
    engine = Engine()  # its own, as a script's would be
    with open(incoming, "rb") as events, open(outgoing, "wb") as answers:
        while True:
            registration = os.fsdecode(_receive(events))
            answer = script.respond(engine, _receive(events), _EVENT, registration)
            answers.write(codec.dumps(hooks.render(_EVENT, answer)) + b"\n")
            answers.flush()
            _receive(events)
            busy.unlink()


def _receive(events: BufferedReader) -> bytes:
    return b"".join(iter(events.readline, b".\n")).removesuffix(b"\n")
