"""What only the client's command line tells, and no hook event."""

import os
from functools import cache

lazy import psutil

from agent_pacer.client import environment
from agent_pacer.record import Record


class Teammate(Record):
    """An agent-team member in a terminal pane of its own, which is a client of its own too."""

    lead_session: str
    name: str
    type: str


def values(flag: str, words: list[str] | None = None) -> list[str]:
    """On this client's command line, unless `words` are given."""
    words = _words(environment.OWN.client) if words is None else words
    joined = [word.removeprefix(f"{flag}=") for word in words if word.startswith(f"{flag}=")]
    return joined + [words[index + 1] for index, word in enumerate(words[:-1]) if word == flag]


def value(flag: str) -> str | None:
    return next(reversed(values(flag)), None)


def writes_transcripts() -> bool:
    skipped = os.environ.get("CLAUDE_CODE_SKIP_PROMPT_HISTORY", "").lower() in ("1", "true", "yes", "on")
    return not skipped and "--no-session-persistence" not in _words(environment.OWN.client)


def teammate() -> Teammate | None:
    session, name = value("--parent-session-id"), value("--agent-name")
    return (
        Teammate(lead_session=session, name=name, type=value("--agent-type") or "teammate")
        if session and name
        else None
    )


@cache
def _words(pid: int) -> list[str]:
    try:
        return psutil.Process(pid).cmdline() if pid else []
    except psutil.Error:
        return []
