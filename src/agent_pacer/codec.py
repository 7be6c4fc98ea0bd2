"""JSON for code that runs on every request, where importing `json` would be a sixth of a hook script's time.

The client can cut a string in mid-emoji, and a model can nest a tool's input as deep as it likes. jiter
refuses both, and neither may hide an event from a limit.
"""

lazy import json
lazy from typing import Any

import jiter


def loads(content: bytes) -> Any:
    """Raises ValueError, or RecursionError."""
    try:
        return jiter.from_json(content, cache_mode="keys")
    except ValueError:
        return json.loads(content.decode("utf-8-sig", errors="replace"))


def dumps(value: object) -> bytes:
    try:
        return jiter.to_json(value)
    except UnicodeEncodeError, RecursionError:
        return json.dumps(value).encode()
