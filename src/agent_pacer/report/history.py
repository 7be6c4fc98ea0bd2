"""Sessions from transcripts alone, such as those from before pacer was installed.

Counts are as recorded. What a placeholder hides is estimated beside them, never mixed in.
"""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pydantic_core import from_json

from agent_pacer import wording
from agent_pacer.client import layout, transcripts
from agent_pacer.client.transcripts import Owner
from agent_pacer.errors import PacerError
from agent_pacer.events import MAIN
from agent_pacer.ledger.spend import SUMS, local_day
from agent_pacer.prices import catalog, rates
from agent_pacer.record import Json
from agent_pacer.report import shape
from agent_pacer.usage import Usage

_PARALLEL_BYTES = 20 * 1024 * 1024
_WORKERS = 2  # each is another interpreter's memory


class Entry(NamedTuple):
    id: str
    request: str
    digest: int
    at: float
    group: tuple[str, str, str | None]  # day, model and effort
    sums: tuple[float, ...]  # in the order of SUMS, then the unrecorded output


@dataclass
class Reading:
    entries: list[Entry] = field(default_factory=list)
    cwd: str = ""
    fault: str | None = None
    skipped_lines: int = 0


@dataclass
class History:
    sessions: list[Json] = field(default_factory=list)
    slices: list[Json] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def find(path: Path) -> list[Path]:
    """Oldest first, so that a response belongs to the conversation that made it and not to a copy."""
    if not path.exists():
        raise PacerError(
            f"{path} does not exist. Claude Code's transcripts are in {Path(layout.config_folder(), 'projects')}."
        )
    found = [path, *path.with_suffix("").glob("subagents/**/*.jsonl")] if path.is_file() else path.rglob("*.jsonl")
    files = [file for file in found if file.name != "journal.jsonl"]
    return sorted(files, key=lambda file: (_owner(file)[1] != MAIN, file.lstat().st_mtime, file))


def read(files: list[Path], *, since: float, progress: Callable[[int], object]) -> History:
    history = History()
    counted: dict[str, tuple[str, Owner, int]] = {}  # each message id's first request, owner and digest
    repeats: set[tuple[str, str]] = set()
    reused: set[str] = set()
    agents: dict[str, list[Json]] = defaultdict(list)
    projects: dict[str, str] = {}

    def is_new(entry: Entry, owner: Owner) -> bool:
        first = counted.get(entry.id)
        if first is None:
            counted[entry.id] = (entry.request, owner, entry.digest)
            return True
        namesakes = [(first[1], first[2])] * (2 if entry.id in reused else 1)
        if (
            entry.request == first[0]
            or (entry.id, entry.request) in repeats
            or transcripts.is_copy(entry.digest, owner, namesakes)
        ):
            return False
        repeats.add((entry.id, entry.request))
        reused.add(entry.id)
        return True

    for path, reading in zip(files, _read_all(files), strict=True):
        session, agent = owner = _owner(path)
        progress(path.lstat().st_size)
        if reading.fault or reading.skipped_lines:
            history.skipped.append(
                f"{path}: {reading.fault or wording.counted(reading.skipped_lines, 'unreadable line')}"
            )
        entries = [entry for entry in reading.entries if is_new(entry, owner) and entry.at >= since]
        if entries:
            project = projects.setdefault(session, wording.plain(reading.cwd, 400) or path.parent.name)
            details = layout.agent_details(str(path)) if agent != MAIN else {"type": MAIN}
            slices = _slices(entries, {"session": session, "project": project, "type": details.get("type", "unknown")})
            history.slices += slices
            agents[session].append(_agent(agent, details, entries, slices))
    by_session = shape.split(history.slices, "session")
    history.sessions = [_session(id_, projects[id_], own, by_session[id_]) for id_, own in agents.items()]
    history.sessions.sort(key=lambda session: -max(agent["ended"] for agent in session["agents"]))
    return history


def _read_all(files: list[Path]) -> Iterator[Reading]:
    if len(files) < 2 or sum(file.lstat().st_size for file in files) < _PARALLEL_BYTES or (os.cpu_count() or 1) < 2:
        yield from map(_read_file, files)
        return
    with ProcessPoolExecutor(_WORKERS) as pool:
        yield from pool.map(_read_file, files, chunksize=max(1, min(16, len(files) // 32)))


def _read_file(path: Path) -> Reading:
    reading, reader = Reading(), transcripts.Reader(str(path), loads=from_json)
    best: dict[tuple[str, str], Entry] = {}
    try:
        if not path.is_file():
            return Reading(fault="not a readable file")
        for response in reader:
            reading.cwd = reading.cwd or response.cwd
            hidden = 0 if response.final else response.estimated_output - response.usage.output_tokens
            entry = _entry(response, response.id, response.usage, hidden)
            earlier = best.get((entry.id, entry.request))
            if earlier is None or entry.sums[1] > earlier.sums[1]:
                best[entry.id, entry.request] = entry
            for index, usage in enumerate(response.advice):
                best[f"{index} {entry.id}", entry.request] = _entry(response, f"{index} {entry.id}", usage, 0)
        if not best and not reader.skipped_lines and not transcripts.looks_like_one(str(path)):
            reading.fault = "not a transcript"
    except OSError as error:
        return Reading(fault=error.strerror)
    reading.entries, reading.skipped_lines = list(best.values()), reader.skipped_lines
    return reading


def _entry(response: transcripts.Response, id_: str, usage: Usage, hidden: int) -> Entry:
    day = _day(response.at // 900)
    known = _rates(usage.model, usage.fast, day)
    counts = (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens)
    sums = (*counts, rates.cost(usage, known), 1, not response.final, not known["priced"], hidden)
    return Entry(id_, response.request, response.digest, response.at, (day, usage.model, response.effort), sums)


@cache
def _day(quarter_hour: float) -> str:
    return local_day(quarter_hour * 900)


@cache
def _rates(model: str, fast: bool, day: str) -> Json:
    return catalog.look_up(model, fast=fast, at=time.mktime(time.strptime(f"{day} 12", "%Y-%m-%d %H")))


def _owner(path: Path) -> Owner:
    if "subagents" in path.parts[1:-1]:
        depth = path.parts[::-1].index("subagents")
        return path.parents[depth].name, path.stem.removeprefix("agent-")
    return path.stem, MAIN


def _slices(entries: list[Entry], keys: Json) -> list[Json]:
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.group].append(entry.sums)
    return [
        keys
        | dict(zip(("day", "model", "effort"), group, strict=True))
        | dict(zip((*SUMS, "unrecorded"), map(sum, zip(*sums, strict=True)), strict=True))
        for group, sums in groups.items()
    ]


def _agent(id_: str, details: Json, entries: list[Entry], slices: list[Json]) -> Json:
    started, ended = min(entry.at for entry in entries), max(entry.at for entry in entries)
    _, model, level = entries[-1].group
    return {
        "id": id_,
        "type": wording.plain(details.get("type", "unknown")),
        "description": wording.plain(details.get("description", "")),
        "parent": None if id_ == MAIN else details.get("parent", MAIN),
        "turn": None,
        "workflow": details.get("run"),
        "model": model,
        "effort": shape.effort(level),
        **shape.figures(slices),
        "started": started,
        "ended": ended,
        "seconds": round(ended - started, 3),
        "stopped_by": None,
        "wound_down_by": None,
    }


def _session(id_: str, project: str, agents: list[Json], slices: list[Json]) -> Json:
    return {
        "id": id_,
        "project": project,
        "started": min(agent["started"] for agent in agents),
        "transport": None,
        "started_by": None,
        "stopped_by": None,
        "wound_down_by": None,
        **shape.figures(slices),
        "turns": [],
        "agents": sorted(agents, key=lambda agent: (agent["id"] != MAIN, agent["started"])),
    }
