"""Running `[notify] command`, in a process that nothing waits for."""

import json
import subprocess

from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Note
from agent_pacer.record import Json

_TIMEOUT_SECONDS = 60


def run(data_folder: str, command: str, event: Json) -> None:
    """A failure is told without the command or its output, either of which may hold a secret address."""
    nowhere, given = subprocess.DEVNULL, f"{json.dumps(event)}\n".encode()
    try:
        done = subprocess.run(
            command, shell=True, input=given, stdout=nowhere, stderr=nowhere, timeout=_TIMEOUT_SECONDS
        )
        fault = f"exited with {done.returncode}" if done.returncode else None
    except subprocess.TimeoutExpired:
        fault = "ran for over a minute"
    if fault:
        text = f"notify.command {fault}, so its notice may not have arrived."
        with Ledger(data_folder) as ledger:
            ledger.note(Note(session=event["session"], audience="person", topic=f"notify {event['turn']}", text=text))


in_background = {"notify": run}
