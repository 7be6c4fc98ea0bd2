"""Where earlier clients kept subagents: in the lead's file (1.0), beside it (2.0), or in its `progress` rows."""

import contextlib
from collections import defaultdict

from agent_pacer.client import responses, transcripts
from agent_pacer.client.responses import Response
from agent_pacer.record import Json


def session_of(flat_file: str) -> str | None:
    with contextlib.suppress(OSError):
        return next((str(row["sessionId"]) for row in transcripts.rows(flat_file) if row.get("sessionId")), None)
    return None


def subagents(lead_file: str, nested: list[Json]) -> dict[str, list[Response]]:
    """The responses among a `Reader`'s nested rows, by agent."""
    nameless = any(row.get("type") == "assistant" and not row.get("agentId") for row in nested)
    roots = _roots(lead_file) if nameless else {}
    found: dict[str, list[Response]] = defaultdict(list)
    for outer in nested:
        with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError, OverflowError):  # other progress
            holder = outer["data"] if outer["type"] == "progress" else outer
            row = holder["message"] if holder is not outer else outer
            agent = str(
                holder.get("agentId") or outer.get("parentToolUseID") or roots.get(str(row.get("uuid")), "sidechain")
            )
            last = found[agent][-1] if found.get(agent) else None
            if row["type"] == "assistant" and (response := responses.absorb(row, last, 0)) and response is not last:
                found[agent].append(response)
    return found


def _roots(path: str) -> dict[str, str]:
    """A subagent then had no id, so the first row of its chain names it."""
    roots: dict[str, str] = {}
    for row in transcripts.rows(path, b'"isSidechain"'):
        if row.get("isSidechain") and isinstance(uuid := row.get("uuid"), str):
            roots[uuid] = roots.get(str(row.get("parentUuid")), uuid)
    return roots
