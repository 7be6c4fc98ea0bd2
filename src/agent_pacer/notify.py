"""Running `[notify] command`, in a process that nothing waits for."""

import hashlib
import json
import subprocess
from pathlib import Path

from agent_pacer import places, shell
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Note
from agent_pacer.record import Json

_TIMEOUT_SECONDS = 60


def run(data_folder: str, command: str, layer: str, event: Json) -> None:
    """A failure is told without the command or its output, either of which may hold a secret address."""
    ledger = Ledger(data_folder)
    if layer == "local" and awaits_approval(ledger, event["project"], command):
        text = "notify.command was not run: it comes with the repository, and waits for `pacer policy allow`."
    elif fault := _run(command, event):
        text = f"notify.command {fault}, so its notice may not have arrived."
    else:
        return
    with ledger:
        ledger.note(Note(session=event["session"], audience="person", topic=f"notify {event['turn']}", text=text))


def awaits_approval(ledger: Ledger, project: str, command: str) -> bool:
    """For a command in the project's local policy."""
    return places.local_policy_is_committed(Path(project)) and ledger.fact(f"notify {project}") != _approval(command)


def allow(ledger: Ledger, project: str, command: str) -> None:
    ledger.keep_fact(f"notify {project}", _approval(command))


def _approval(command: str) -> Json:
    return {"sha256": hashlib.sha256(command.encode()).hexdigest()}


def _run(command: str, event: Json) -> str | None:
    nowhere, given = subprocess.DEVNULL, f"{json.dumps(event)}\n".encode()
    try:
        done = subprocess.run(
            [shell.find(), "-c", command], input=given, stdout=nowhere, stderr=nowhere, timeout=_TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        return "ran for over a minute"
    return f"exited with {done.returncode}" if done.returncode else None


in_background = {"notify": run}
