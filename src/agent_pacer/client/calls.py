"""What makes two tool calls the same, and what makes one a wait."""

import zlib
lazy from collections.abc import Iterable

_WAITING_TOOLS = ("Sleep", "Monitor", "ScheduleWakeup", "TaskOutput", "BashOutput", "AgentOutputTool")
_WAITING_WORDS = ("sleep ", "sleep(", " wait ", "--wait", "--watch", "run watch")
_FAILURES = ("Exit code ", "<tool_use_error>", "Error", "File does not exist", "EISDIR", "MCP error")


def digest(calls: Iterable[tuple[str, object, object]]) -> int | None:
    """Of each call's name, input and result. None if one of them waits."""
    total = 0
    for name, given, result in calls:
        if isinstance(given, dict) and isinstance(command := given.get("command"), str):
            if any(map(f" {command.lower()} ".__contains__, _WAITING_WORDS)):
                return None
            given = command  # its description is only a label
        if name in _WAITING_TOOLS or "wait" in name.lower():
            return None
        total = zlib.crc32(f"{name} {given} {result}".encode(errors="replace"), total)
    return total


def looks_failed(result: object) -> bool:
    """A hook's event does not say, though a transcript does."""
    return isinstance(result, str) and result.startswith(_FAILURES)
