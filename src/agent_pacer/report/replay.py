"""Finding the loops in a transcript, by the rule that finds them live. Few tool results are ever parsed."""

import bisect
import mmap
import re
from collections import Counter
from typing import NamedTuple

from agent_pacer.budget import loops
from agent_pacer.client import calls, transcripts
from agent_pacer.client.responses import Response
from agent_pacer.report.findings import Loop

_ERROR = re.compile(rb'"is_error": ?true')


class Batch(NamedTuple):
    offset: int
    at: float
    digest: int | None  # of its calls alone; None if it waits, or has none
    calls: list[str]


def batch(response: Response) -> Batch:
    made = ((str(use.get("name")), use.get("input"), None) for use in response.uses)
    return Batch(response.offset, response.at, calls.digest(made) if response.uses else None, response.calls)


def loops_in(path: str, batches: list[Batch]) -> list[Loop]:
    if len(batches) < loops.REPEATS:
        return []
    frequent = {digest for digest, count in Counter(one.digest for one in batches).items() if count >= loops.REPEATS}
    offsets = [one.offset for one in batches]
    errors = Counter(bisect.bisect(offsets, at) - 1 for at in _errors(path)) if len(batches) >= loops.FAILURES else {}
    if not frequent - {None} and len(errors) < loops.FAILURES:
        return []
    # Calls that do not loop even with their results left out need no reading.
    suspects = {
        index
        for end, loop in _runs([(one.digest, False) for one in batches])
        for index in range(max(0, end - loop.length - loops.LONGEST_CYCLE), end + 1)
    }
    ends = [*offsets[1:], float("inf")]
    digests = [
        _with_results(path, one, ends[index]) if index in suspects else one.digest for index, one in enumerate(batches)
    ]
    seen = [(digests[index], errors.get(index, 0) >= len(one.calls)) for index, one in enumerate(batches)]
    return [Loop(run.cause, batches[end].at, run.length, run.repeats) for end, run in _runs(seen)]


def _runs(batches: list[tuple[int | None, bool]]) -> list[tuple[int, loops.Run]]:
    """Each at its longest, with the index of its last batch."""
    trail, found = loops.Trail(), list[tuple[int, loops.Run]]()
    for index, (digest, failed) in enumerate(batches):
        if run := trail.add(digest, failed):
            found[len(found) - (not run.is_new) :] = [(index, run)]
    return found


def _errors(path: str) -> list[int]:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return [found.start() for found in _ERROR.finditer(content)]


def _with_results(path: str, one: Batch, end: float) -> int | None:
    """None if a result is missing, as nothing is then known to be the same."""
    results = {}
    for row in transcripts.rows(path, b'"tool_use_id"', one.offset, end):
        blocks = row["message"].get("content") if isinstance(row.get("message"), dict) else None
        for block in (block for block in blocks if isinstance(block, dict)) if isinstance(blocks, list) else ():
            results[str(block.get("tool_use_id"))] = block.get("content")
    if one.digest is None or not all(call in results for call in one.calls):
        return None
    return calls.digest(("", one.digest, results[call]) for call in one.calls)
