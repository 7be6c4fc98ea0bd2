"""Reports as CSV."""

import csv
from datetime import datetime
from typing import TextIO

from agent_pacer.prices.usage import COUNTS
from agent_pacer.record import Json
from agent_pacer.report.costs import KINDS

_FIGURES = ("requests", *COUNTS, "unrecorded_output_tokens", "usd", "exact", "priced")
_EFFORT = ("declared", "requested", "effective", "source", "lowered_by")
_AGENT = ("id", "type", "description", "parent", "model")
_ENDING = ("seconds", "stopped_by", "wound_down_by", "failed_with")
_SPLIT = tuple(f"{kind}_usd" for kind in KINDS)


def agents(sessions: list[Json], out: TextIO) -> None:
    """One row for each agent."""
    efforts = {f"effort_{key}": key for key in _EFFORT}
    rows = [
        agent
        | {column: agent["effort"][key] for column, key in efforts.items()}
        | {f"{kind}_usd": usd for kind, usd in agent["usd_by_kind"].items()}
        | {"session": session["id"], "project": session["project"]}
        | {"started": datetime.fromtimestamp(agent["started"]).astimezone().isoformat(timespec="seconds")}
        for session in sessions
        for agent in session["agents"]
    ]
    _write(rows, ("session", "project", *_AGENT, *efforts, *_FIGURES, "started", *_ENDING, *_SPLIT), out)


def groups(rows: list[Json], by: str, out: TextIO) -> None:
    _write(rows, (by, *_FIGURES), out)


def _write(rows: list[Json], columns: tuple[str, ...], out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_as_text(row[column]) for column in columns] for row in rows)


def _as_text(value: object) -> object:
    """A spreadsheet runs a cell that begins like a formula."""
    if not isinstance(value, str):
        return value
    text = "".join(character if character.isprintable() else " " for character in value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
