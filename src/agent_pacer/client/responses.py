"""Model responses, from the rows of a transcript.

A response has one row for each content block, all with one `message.id`. A row that was flushed before
its stream ended keeps `stop_reason: null` and a placeholder for its output, for good.
"""

import time
import zlib
from collections.abc import Sequence
from datetime import datetime

from agent_pacer.budget import estimate
from agent_pacer.events import MAIN
from agent_pacer.prices.usage import Usage
from agent_pacer.record import Json, Record

type Owner = tuple[str, str]  # session and agent

_LARGEST_PLACEHOLDER = 99  # some clients and gateways give a true count and no stop reason


class Response(Record):
    id: str
    request: str  # tells responses apart where a gateway gives them all one id
    offset: int
    at: float
    effort: str | None
    usage: Usage
    advice: list[Usage]  # what advisors on other models used within it
    calls: list[str]
    uses: list[Json]  # those calls whole
    said: str = ""
    digest: int = 0  # of its first block
    final: bool = False
    opening: bool = False  # the conversation's first
    thought: bool = False
    runs_command: bool = False
    written: int = 0
    appended: int = 0  # characters that joined the conversation after it
    growth: int | None = None  # of the next request's prompt, in tokens
    copied_from: str | None = None  # the session that made it, in a fork
    cwd: str = ""

    @property
    def estimated_output(self) -> int:
        # After the first response the client adds reminders that it does not always record.
        growth = None if self.opening and not self.thought else self.growth
        guess = estimate.output_tokens(
            written=self.written, tool_calls=len(self.calls), growth=growth, appended=self.appended
        )
        return max(self.usage.output_tokens, guess)


def absorb(row: Json, last: Response | None, offset: int) -> Response | None:
    """Adds the row to `last`, or begins the next response."""
    message = row["message"]
    counts, blocks = message["usage"], message.get("content")
    blocks = blocks if isinstance(blocks, list) else [{"text": blocks or ""}]
    response = last
    # Most rows plainly go on with the last response, and only its output can have grown.
    if not (response and response.id == message.get("id") and response.request == row.get("requestId")):
        response = _response_of(row, blocks, last, offset)
        if response is None:
            return last
    if (counts.get("output_tokens") or 0) > response.usage.output_tokens:
        response.usage = usage_of(counts, response.usage.model)
    if steps := counts.get("iterations"):
        advisors = (step for step in steps if step.get("type") == "advisor_message")
        response.advice = [usage_of(step, _name(step.get("model")) or "unknown") for step in advisors]
    if message.get("stop_reason") or response.usage.output_tokens > _LARGEST_PLACEHOLDER:
        response.final = True
    for block in blocks:
        if block.get("type") == "tool_use":
            response.calls.append(_name(block.get("id")))
            response.uses.append(block)
            response.runs_command |= block.get("name") in ("Bash", "PowerShell")
        elif "text" in block:
            response.said += block["text"]
        else:
            response.thought = True
        if not response.final:
            response.written += len(block.get("text") or block.get("thinking") or str(block.get("input", "")))
    return response


def _response_of(row: Json, blocks: list[Json], last: Response | None, offset: int) -> Response | None:
    """None for the client's own words, and for a copy with its usage zeroed."""
    message = row["message"]
    usage = usage_of(message["usage"], _name(message.get("model")) or "unknown")
    prompt = usage.prompt_tokens
    if not (prompt or usage.output_tokens):
        return None
    id_ = _name(message.get("id") or row.get("uuid")) or f"at-{offset}"
    request = _name(row.get("requestId") or row.get("requestRef")) or str(prompt)
    if last and last.id == id_ and last.request == request:
        return last
    if last:
        last.growth = prompt - last.usage.prompt_tokens
    return Response(
        id=id_,
        request=request,
        offset=offset,
        at=datetime.fromisoformat(row["timestamp"]).timestamp() if "timestamp" in row else time.time(),
        effort=_name(row.get("effort")) or None,
        usage=usage,
        advice=[],
        calls=[],
        uses=[],
        digest=zlib.crc32(repr(blocks[:1])[:400].encode()),
        copied_from=_name(row.get("requestSessionId")) or None,
        cwd=_name(row.get("cwd")),
    )


def is_copy(digest: int, owner: Owner, namesakes: Sequence[tuple[Owner, int | None]]) -> bool:
    """Whether a response under a new request id is the lead's, repeated in a side conversation.

    `namesakes` are the owners and digests of the responses known by its message id. Several of them
    mean a gateway that gives every response one id.
    """
    if len(namesakes) != 1:
        return False
    (session, agent), known_digest = namesakes[0]
    return known_digest == digest and session == owner[0] and (agent == MAIN) != (owner[1] == MAIN)


def _name(value: object) -> str:
    if not isinstance(value, str):
        return ""
    return value if value.isascii() else value.encode(errors="replace").decode()


def usage_of(counts: Json, model: str) -> Usage:
    """From the API's `usage`, or from the flatter one that the bridge is given. Raises TypeError or ValueError."""
    get = counts.get
    new, output = get("input_tokens") or 0, get("output_tokens") or 0
    read, write = get("cache_read_input_tokens") or 0, get("cache_creation_input_tokens") or 0
    for_an_hour = (get("cache_creation") or counts).get("ephemeral_1h_input_tokens") or 0
    searches = (get("server_tool_use") or {}).get("web_search_requests") or 0
    if not 0 <= new | output | read | write | for_an_hour | searches < 2**40:  # only whole numbers have `|`
        raise ValueError("usage holds something that is not a count")
    return Usage(
        model=model,
        input_tokens=new,
        output_tokens=output,
        cache_read_tokens=read,
        cache_write_tokens=write,
        hour_cache_write_tokens=for_an_hour,
        web_searches=searches,
        fast=get("speed") == "fast",
        in_one_country=get("inference_geo") == "us",
    )


def added_characters(row: Json) -> int:
    message = row.get("message")
    return len(str(message.get("content", "") if isinstance(message, dict) else row.get("attachment", "")))
