"""Single facts from a transcript, found from its end so that its length does not matter."""

import json
import mmap
import os
import re
from collections.abc import Iterator
from pathlib import Path

from agent_pacer.client import layout
from agent_pacer.prices.usage import COUNTS
from agent_pacer.record import Json

NOTHING = dict.fromkeys((*COUNTS, "usd"), 0)
_BILL_REACH = 1024 * 1024
_PROMPT_REACH = 8 * 1024 * 1024
_BILL_KEYS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


def bill(transcript: str) -> Json | None:
    """The client's own totals, which it writes at exit. They cover what a fork or a resume began with."""
    row = _last_row(transcript, b'{"type":"cost-state"', _BILL_REACH)
    if not row and os.path.isfile(transcript) and os.path.getsize(transcript) <= _BILL_REACH:
        return dict(NOTHING)
    try:
        models = row["modelUsage"].values()
        counts = {ours: sum(int(model[key]) for model in models) for ours, key in zip(COUNTS, _BILL_KEYS, strict=True)}
        return counts | {"usd": float(row["totalCostUSD"])}
    except AttributeError, KeyError, TypeError, ValueError:
        return None


def tool_input(transcript: str, call: str) -> Json | None:
    """A tool call as the model wrote it. Hooks are not shown an Agent call's effort once it is overridden."""
    blocks = _last_row(transcript, f'"type":"tool_use","id":"{call}"'.encode()).get("message", {}).get("content", [])
    return next((block["input"] for block in blocks if block.get("id") == call), None)


def has_prompt(transcript: str, prompt_id: str | None) -> bool:
    return bool(prompt_id and _last_row(transcript, f'"promptId":"{prompt_id}"'.encode(), _PROMPT_REACH))


def is_compacted(transcript: str, since: int) -> bool:
    """Whether the conversation was summarised after that byte."""
    return bool(_last_row(transcript, b'"subtype":"compact_boundary"', max(1, os.path.getsize(transcript) - since)))


def title(transcript: str) -> str:
    """The session's name, or else the one that the client made up for it."""
    kinds = (("custom-title", "customTitle"), ("ai-title", "aiTitle"))
    found = (_last_row(transcript, f'{{"type":"{kind}"'.encode(), _BILL_REACH).get(key) for kind, key in kinds)
    return next((one for one in found if isinstance(one, str) and one), "")


def last_error(transcript: str) -> str:
    return str(_last_row(transcript, b'"isApiErrorMessage":true', _BILL_REACH).get("error", ""))


def sessions_in(project: str, since: float) -> Iterator[str]:
    """Those that have asked a model since then, in that folder or below it."""
    name = re.sub("[^a-zA-Z0-9]", "-", project)[:200]
    for path in Path(layout.config_folder(), "projects").glob(f"{name}*/*.jsonl"):
        folder = path.stat().st_mtime > since and _last_row(str(path), b'"output_tokens"', _BILL_REACH).get("cwd")
        if isinstance(folder, str) and Path(folder).is_relative_to(project):
            yield path.stem


def _last_row(transcript: str, mark: bytes, reach: int | None = None) -> Json:
    try:
        with open(transcript, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            found = content.rfind(mark, max(0, len(content) - reach) if reach else 0)
            if found < 0:
                return {}
            return dict(json.loads(content[content.rfind(b"\n", 0, found) + 1 : content.find(b"\n", found)]))
    except OSError, ValueError, TypeError:
        return {}
