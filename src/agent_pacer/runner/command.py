"""Running a command as a job."""

import contextlib
import os
import re
import signal
import subprocess
from types import FrameType

lazy import psutil

from agent_pacer.errors import PacerError
from agent_pacer.runner.job import Job

_LOOK_SECONDS = 0.5
_FROM_THE_TERMINAL = ("SIGINT", "SIGQUIT")
_PASSED_ON = (*_FROM_THE_TERMINAL, "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_WITHOUT_PLUGINS = ("--bare", "--safe-mode")
_CLIENT = re.compile(r"(?:^|[/\\])(?:claude(?:\.exe|\.cmd)?|claude-code[/\\]cli\.js|claude[/\\]versions[/\\][\d.]+)$")


def run(job: Job, command: list[str]) -> int:
    """Returns its status, as a shell would. Raises PacerError if a client of its cannot be limited."""
    added = job.variables(os.environ, _client_flags(command), ".")
    try:
        process = subprocess.Popen(command, env=os.environ | added, close_fds=False)
    except OSError as error:
        raise PacerError(f"{command[0]} cannot be run ({error.strerror}).") from None
    _pass_signals_to(process)
    while True:
        try:
            status = process.wait(_LOOK_SECONDS)
            return 128 - status if status < 0 else status
        except subprocess.TimeoutExpired:
            _end_unlimited(job, process)


def _client_flags(words: list[str]) -> list[str]:
    """What follows the client's name, so that `git clone --bare` is not taken for it."""
    return next((words[index + 1 :] for index, word in enumerate(words) if _CLIENT.search(word)), [])


def _end_unlimited(job: Job, process: subprocess.Popen[bytes]) -> None:
    """A script may start a client in a way that the command line did not show."""
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            words = child.cmdline()
            flags = _client_flags(words) if any(map(_CLIENT.search, words[:2])) else []
            if any(flag in flags for flag in _WITHOUT_PLUGINS):
                try:
                    job.variables(os.environ, flags, ".")
                except PacerError:
                    child.terminate()
                    process.terminate()
                    raise


def _pass_signals_to(process: subprocess.Popen[bytes]) -> None:
    def pass_on(number: int, _: FrameType | None) -> None:
        if not (signal.Signals(number).name in _FROM_THE_TERMINAL and _is_in_the_foreground()):
            process.send_signal(number)

    for name in filter(signal.Signals.__members__.__contains__, _PASSED_ON):
        signal.signal(signal.Signals[name], pass_on)


def _is_in_the_foreground() -> bool:
    """The terminal then sends its signals to the command too, and a second Ctrl-C would mean more than one."""
    if os.name == "nt":
        return True
    try:
        with open("/dev/tty") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
