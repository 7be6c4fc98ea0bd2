"""Who has a worktree: the client that owns it, and any process that is using it."""

import contextlib
import os
import socket
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import psutil

from agent_pacer.worktrees.records import Worktree
from agent_pacer.worktrees.repository import Registration

_OWNER_FILE = "pacer-owner"
_OWN_PROGRAMS = ("from agent_pacer.transport.start import", "from agent_pacer.worktrees.tidying import")


def is_running(pid: int, since: float) -> bool:
    """A process that began well after `since` has only inherited the id."""
    try:
        process = psutil.Process(pid)
        return pid > 0 and process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= since + 60
    except psutil.NoSuchProcess:
        return False
    except psutil.Error:
        return True


def is_held(worktree: Worktree) -> bool:
    """Whether it is being built, or has an agent whose client is open."""
    return worktree.state in ("building", "live") and is_running(worktree.holder, since=worktree.held_since)


def claim(registration: Registration) -> None:
    """Notes where its owner runs. The note lies in git's record, so a container with another home sees it too."""
    (registration.admin / _OWNER_FILE).write_text(_here(), encoding="utf-8")


def is_claimed(registration: Registration) -> bool:
    return (registration.admin / _OWNER_FILE).exists()


def is_owned_elsewhere(registration: Registration) -> bool:
    """Whether its owner's process id belongs to another machine or container, and so means nothing here."""
    return is_claimed(registration) and (registration.admin / _OWNER_FILE).read_text(encoding="utf-8") != _here()


def _here() -> str:
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.readlink() if namespace.is_symlink() else ''}"


class Processes:
    """One look at every process that can be seen, other than pacer's own."""

    def user_of(self, worktree: Worktree) -> str | None:
        """A process that works in it, runs from it, has a file open in it or was given a path in it."""
        inside = os.path.join(worktree.folder.resolve(), "")
        for process in self._all:
            uses_it = any(os.path.join(path, "").startswith(inside) for path in _paths(process))
            if uses_it and not _awaits_teardown(process, worktree):
                return f"{process.info['name']}, process {process.pid}"
        return None

    def has_client_in(self, checkouts: list[Path]) -> bool:
        clients = (one.info["cwd"] for one in self._all if "claude" in " ".join((one.info["cmdline"] or [])[:2]))
        return any(Path(cwd).is_relative_to(checkout) for cwd in clients if cwd for checkout in checkouts)

    @cached_property
    def _all(self) -> list[psutil.Process]:
        found = psutil.process_iter(["name", "cmdline", "cwd", "exe"])
        return [one for one in found if one.pid != os.getpid() and not _is_pacer(one)]


def _is_pacer(process: psutil.Process) -> bool:
    """An agent's last hook can still be in its worktree."""
    command = " ".join(process.info["cmdline"] or [])
    return any(program in command for program in _OWN_PROGRAMS)


def _awaits_teardown(process: psutil.Process, worktree: Worktree) -> bool:
    """Setup started it, so it is teardown's to end."""
    try:
        return bool(worktree.teardown) and process.environ().get("PACER_WORKTREE_PATH") == worktree.path
    except psutil.Error:
        return False


def _paths(process: psutil.Process) -> Iterator[str]:
    cwd = process.info["cwd"] or ""
    yield from (cwd, process.info["exe"] or "")
    for word in process.info["cmdline"] or []:
        yield os.path.normpath(os.path.join(cwd, word.rpartition("=")[2]))
    with contextlib.suppress(psutil.Error):
        yield from (file.path for file in process.open_files())
