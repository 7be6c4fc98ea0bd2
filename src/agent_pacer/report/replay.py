"""Finding the loops in a transcript, by the rule that finds them live. Few tool results are ever parsed."""

import mmap
import re
import sys
from collections import Counter

from agent_pacer.budget import loops
from agent_pacer.client import calls, transcripts
from agent_pacer.client.responses import Response
from agent_pacer.report.findings import Loop

_ERROR = re.compile(rb'"is_error": ?true')


def loops_in(path: str, responses: list[Response]) -> list[Loop]:
    if len(responses) < loops.REPEATS:
        return []
    made, ends = list(map(_calls_alone, responses)), [*(one.offset for one in responses[1:]), sys.maxsize]
    failed = _failures(path, responses, ends)
    if not failed and max(Counter(filter(None, made)).values(), default=0) < loops.REPEATS:
        return []
    # Calls that do not loop even with their results left out need no reading.
    suspects = {
        index
        for end, loop in _runs([(digest, False) for digest in made])
        for index in range(max(0, end - loop.length - loops.LONGEST_CYCLE), end + 1)
    }
    for index in suspects:
        made[index] = _with_results(path, responses[index], made[index], ends[index])
    seen = [(digest, index in failed) for index, digest in enumerate(made)]
    return [Loop(run.cause, responses[end].at, run.length, run.repeats) for end, run in _runs(seen)]


def _calls_alone(response: Response) -> int | None:
    """None if it waits, or has none."""
    made = [(str(use.get("name")), use.get("input"), None) for use in response.uses]
    return calls.digest(made) if made else None


def _runs(batches: list[tuple[int | None, bool]]) -> list[tuple[int, loops.Run]]:
    """Each at its longest, with the index of its last batch."""
    trail, found = loops.Trail(), list[tuple[int, loops.Run]]()
    for index, (digest, failed) in enumerate(batches):
        if run := trail.add(digest, failed):
            found[len(found) - (not run.is_new) :] = [(index, run)]
    return found


def _failures(path: str, responses: list[Response], ends: list[int]) -> set[int]:
    """The indexes of those whose calls all failed, or none if no run of them is long enough to matter."""
    if len(responses) < loops.FAILURES:
        return set()
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:

        def has_failed(index: int) -> bool:
            one = responses[index]
            return 0 < len(one.calls) <= len(_ERROR.findall(content, one.offset, ends[index]))

        indexes = range(len(responses))
        probes = indexes[loops.FAILURES - 1 :: loops.FAILURES]  # any such run holds one of these
        return set(filter(has_failed, indexes)) if any(map(has_failed, probes)) else set()


def _with_results(path: str, one: Response, digest: int | None, end: int) -> int | None:
    """None if a result is missing, as nothing is then known to be the same."""
    results = {}
    for row in transcripts.rows(path, b'"tool_use_id"', one.offset, end):
        blocks = row["message"].get("content") if isinstance(row.get("message"), dict) else None
        for block in (block for block in blocks if isinstance(block, dict)) if isinstance(blocks, list) else ():
            results[str(block.get("tool_use_id"))] = block.get("content")
    if digest is None or not all(call in results for call in one.calls):
        return None
    return calls.digest(("", digest, results[call]) for call in one.calls)
