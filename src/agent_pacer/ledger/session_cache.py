"""The little that a session remembers outside the ledger.

It spares each hook script the work of finding the ledger, and says whether a limit is in force when the
ledger cannot. It lies in the client's own folder for the session, and goes when that does.
"""

import os

from agent_pacer import codec
from agent_pacer.client import layout
from agent_pacer.record import Json, Record
lazy from agent_pacer import places

# Empty files that `hooks/run` looks for, to start Python only when there is something to do.
SKIP_TOOLS = "pacer-skip-tools"
WAITED = "pacer-waited"
FOOTER = "pacer-footer"
PAUSED = "pacer-paused"


class SessionCache(Record):
    session: str
    data_folder: str
    project: str
    limited: bool = False
    begun: bool = False  # the ledger holds a turn of this session
    client_asks_before_removing: bool = False  # a worktree, which only a recent client does
    usual_tools_until: int = 0  # till when a tool that names no timeout cannot pass a limit
    is_asking: bool = False  # about a pause, in the client's dialog
    complaint: str | None = None  # the failure that the person was last told of
    shown_verdict: str | None = None  # the one that a headless result already ends with
    shared: list[list[str]] | None = None  # each budget's name and address, which may hold a password
    notify_command: str | None = None  # which is kept out of the ledger for the same reason
    notify_layer: str | None = None

    def save(self) -> None:
        path = _path(self.session, "pacer.json")
        draft = f"{path}.{os.getpid()}"
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.write(codec.dumps(vars(self)))
            if self.usual_tools_until:  # a shell can compare files' times without starting a program
                os.utime(draft, (self.usual_tools_until,) * 2)
            os.replace(draft, path)
        except OSError:
            pass  # it is worked out again when it is missing


def flag(session: str, name: str, raised: bool) -> None:
    path = _path(session, name)
    try:
        if raised:
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
        else:
            os.unlink(path)
    except OSError:
        pass  # it is down already, or cannot be raised: neither lifts a limit


def recall(session: str) -> SessionCache | None:
    try:
        with open(_path(session, "pacer.json"), "rb") as file:
            return SessionCache(**codec.loads(file.read()))
    except OSError, ValueError:
        return None


def work_out(session: str, folder: str, jobs: list[Json]) -> SessionCache:
    project = places.project_root(folder)
    cache = SessionCache(session=session, data_folder=str(places.data_folder(jobs)), project=str(project))
    cache.save()
    return cache


def _path(session: str, name: str) -> str:
    return os.path.join(layout.session_folder(session), name)
