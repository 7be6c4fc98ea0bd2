"""Finding transcripts on disk, and boiling each down to priced entries."""

import gc
import multiprocessing
import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

from agent_pacer import wording
from agent_pacer.client import layout, lookups, old_layouts, transcripts
from agent_pacer.client.responses import Owner, Response
from agent_pacer.errors import PacerError
from agent_pacer.events import MAIN
from agent_pacer.ledger.spend import local_day
from agent_pacer.prices import catalog, rates
from agent_pacer.prices.usage import Usage
from agent_pacer.record import Json, Record, changed
from agent_pacer.report import replay
from agent_pacer.report.findings import Loop

_PARALLEL_BYTES = 20 * 1024 * 1024
_MOST_WORKERS = 4  # each is another interpreter's memory

type Group = tuple[str, str, str | None]  # day, model and effort
# Message id, request id, digest, time, group, the ledger's SUMS followed by the unrecorded output and the tokens
# cached for an hour, and whether it called tools, which is None for an advisor's.
# A plain tuple, as there are very many, and they cross between processes.
type Entry = tuple[str, str, int, float, Group, tuple[float, ...], bool | None]


class File(NamedTuple):
    path: str
    owner: Owner
    size: int
    modified: float


class Reading(Record):
    entries: list[Entry]
    loops: list[Loop]
    nested: dict[str, list[Entry]]  # by each subagent whose responses are in this, the lead's file
    fault: str | None = None  # why all or part of the file was skipped
    cwd: str = ""
    details: Json | None = None
    error: str | None = None
    billed: float = 0  # the client's own total
    is_fork: bool = False


def find(path: Path) -> list[File]:
    """Leads first and oldest first, so that a response belongs to the conversation that made it, not to a copy."""
    if not path.exists():
        usual = Path(layout.config_folder(), "projects")
        hint = f"Claude Code's transcripts are in {usual}." if usual.exists() else "Claude Code has written none yet."
        raise PacerError(f"{path} does not exist. {hint}")
    root = str(path.absolute())
    paths = [root, *_under(root.removesuffix(".jsonl"))] if path.is_file() else _under(root)
    files = [File(one, _owner(one), (status := os.lstat(one)).st_size, status.st_mtime) for one in paths]
    return sorted(files, key=lambda file: (file.owner[1] != MAIN, file.modified, file.path))


def read_all(files: list[File]) -> Iterator[Reading]:
    if len(files) < 2 or sum(file.size for file in files) < _PARALLEL_BYTES:
        yield from map(_read, files)
        return
    # A fork has the price list loaded already. It is unsafe on macOS, and Windows has none.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    with ProcessPoolExecutor(min(_MOST_WORKERS, os.process_cpu_count() or 1), context, gc.disable) as pool:
        yield from pool.map(_read, files, chunksize=max(1, min(64, len(files) // 64)))


def _under(root: str) -> list[str]:
    """With the folders that cannot be listed, so that they are named as skipped."""
    errors: list[OSError] = []
    found = [
        f"{folder}{os.sep}{name}"
        for folder, _, names in os.walk(root, onerror=errors.append)
        for name in names
        if name.endswith(".jsonl") and name != "journal.jsonl"
    ]
    return found + [error.filename for error in errors if isinstance(error, PermissionError)]


def _owner(path: str) -> Owner:
    session, within, _ = path.rpartition(f"{os.sep}subagents{os.sep}")
    name = os.path.basename(path).removesuffix(".jsonl")
    is_flat = not within and name.startswith("agent-") and os.path.isfile(path)
    session = os.path.basename(session) if within else (is_flat and old_layouts.session_of(path)) or ""
    return (session, name.removeprefix("agent-")) if session else (name, MAIN)


def _read(file: File) -> Reading:
    path, is_lead = file.path, file.owner[1] == MAIN
    reader, reading = transcripts.Reader(path, is_lead=is_lead), Reading(entries=[], loops=[], nested={})
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return changed(reading, fault="not a readable file")
        responses = list(reader)
        reading.entries = _entries(responses)
        if not reading.entries and not transcripts.looks_like_one(path):
            return changed(reading, fault="not a transcript")
        reading.loops = replay.loops_in(path, responses)
        if reader.nested:
            reading.nested = {agent: _entries(own) for agent, own in old_layouts.subagents(path, reader.nested).items()}
    except OSError as error:
        return changed(reading, entries=[], fault=error.strerror)
    reading.fault = wording.counted(reader.skipped_lines, "unreadable line") if reader.skipped_lines else None
    reading.error, reading.cwd = reader.error, next((one.cwd for one in responses if one.cwd), "")
    reading.is_fork = any(one.copied_from not in (None, file.owner[0]) for one in responses)
    if is_lead:
        reading.billed = (lookups.bill(path) or {}).get("usd", 0)
    else:
        reading.details = layout.agent_details(path)
    return reading


def _entries(responses: Iterable[Response]) -> list[Entry]:
    best: dict[tuple[str, str], Entry] = {}
    for response in responses:
        key = (response.id, response.request)
        hidden = 0 if response.final else response.estimated_output - response.usage.output_tokens
        if key not in best or response.usage.output_tokens > best[key][5][1]:
            best[key] = _entry(response, response.id, response.usage, hidden, bool(response.calls))
        for index, usage in enumerate(response.advice):
            best[f"{index} {response.id}", response.request] = _entry(
                response, f"{index} {response.id}", usage, 0, None
            )
    return list(best.values())


def _entry(response: Response, id_: str, usage: Usage, hidden: int, has_calls: bool | None) -> Entry:
    group, known = _group(response.at // 900, usage.model, response.effort, usage.fast)
    counts = (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens)
    sums = (*counts, rates.cost(usage, known), 1, not response.final, not known["priced"], hidden)
    return id_, response.request, response.digest, response.at, group, (*sums, usage.hour_cache_write_tokens), has_calls


def rates_on(day: str, model: str) -> Json:
    return _rates(model, False, day)


@cache
def _group(quarter_hour: float, model: str, effort: str | None, fast: bool) -> tuple[Group, Json]:
    day = local_day(quarter_hour * 900)
    return (day, model, effort), _rates(model, fast, day)


@cache
def _rates(model: str, fast: bool, day: str) -> Json:
    year, month, number = map(int, day.split("-"))
    return catalog.look_up(model, fast=fast, at=time.mktime((year, month, number, 12, 0, 0, 0, 0, -1)))
