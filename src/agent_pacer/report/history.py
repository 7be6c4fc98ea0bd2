"""Sessions from transcripts alone, such as those from before pacer was installed.

Counts are as recorded. What a placeholder hides is estimated beside them, never mixed in.
"""

import os
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from agent_pacer import wording
from agent_pacer.client import responses
from agent_pacer.client.responses import Owner
from agent_pacer.errors import PacerError
from agent_pacer.events import MAIN
from agent_pacer.ledger.spend import SUMS
from agent_pacer.record import Json
from agent_pacer.report import archive, shape
from agent_pacer.report.archive import Entry, Group

_COLUMNS = ("day", "model", "effort", *SUMS, "unrecorded")


class Conversation(NamedTuple):
    """What one file adds."""

    agent: str
    details: Json
    started: float
    ended: float
    last: Group
    slices: list[Json]


class History:
    """A `sources.Source`."""

    def __init__(
        self,
        files: list[archive.File],
        *,
        session: str | None,
        since: float,
        progress: Callable[[int], object],
        for_page: bool = False,
    ) -> None:
        """Single requests take memory, so they are kept only `for_page`."""
        self.skipped: list[str] = []
        self._sessions: dict[str, list[Conversation]] = defaultdict(list)
        self._projects: dict[str, str] = {}
        self._requests: dict[str, list[Entry]] = defaultdict(list)
        counted = _Counted()
        for file, reading in zip(files, archive.read_all(files), strict=True):
            progress(file.size)
            if reading.fault:
                self.skipped.append(f"{file.path}: {reading.fault}")
            entries = [entry for entry in reading.entries if counted.is_new(entry, file.owner) and entry[3] >= since]
            if entries and file.owner[0].startswith(session or ""):
                self._add(file, reading, entries)
                if for_page:
                    self._requests[file.owner[0]] += entries
        if session and not self._sessions:
            raise PacerError(f"No session in those transcripts begins with {wording.plain(session)}.")

    def sessions(self, most: int | None = None) -> list[Json]:
        newest = sorted(self._sessions, key=lambda id_: -max(one.ended for one in self._sessions[id_]))
        return [_session(id_, self._projects[id_], self._sessions[id_]) for id_ in newest[:most]]

    def latest(self) -> list[Json]:
        return self.sessions(1)

    def summary(self, by: str) -> list[Json]:
        return shape.summary((part for own in self._sessions.values() for one in own for part in one.slices), by, by)

    def spending(self, session: str) -> list[Json]:
        requests = [dict(zip(SUMS, sums, strict=False), at=at) for *_, at, _, sums in self._requests[session]]
        return sorted(requests, key=lambda request: request["at"])

    def cut_short(self) -> bool:
        return False  # a transcript does not say

    def _add(self, file: archive.File, reading: archive.Reading, entries: list[Entry]) -> None:
        session, agent = file.owner
        if session not in self._projects:
            self._projects[session] = wording.plain(reading.cwd or os.path.dirname(file.path), 400)
        details = reading.details or {}
        type_ = MAIN if agent == MAIN else details.get("type", "unknown")
        groups, moments = defaultdict(list), []
        for _, _, _, at, group, sums in entries:
            groups[group].append(sums)
            moments.append(at)
        slices = [
            dict(
                zip(_COLUMNS, (*group, *map(sum, zip(*rows, strict=True))), strict=True),
                type=type_,
                project=self._projects[session],
            )
            for group, rows in groups.items()
        ]
        self._sessions[session].append(Conversation(agent, details, min(moments), max(moments), entries[-1][4], slices))


class _Counted:
    """The responses seen so far, in every file."""

    def __init__(self) -> None:
        self._first: dict[str, tuple[str, Owner, int]] = {}  # each message id's request, owner and digest
        self._later: dict[str, set[str]] = {}  # the other requests of an id that a gateway reuses

    def is_new(self, entry: Entry, owner: Owner) -> bool:
        id_, request, digest = entry[:3]
        if id_ not in self._first:
            self._first[id_] = (request, owner, digest)
            return True
        later = self._later.get(id_, ())
        if request == self._first[id_][0] or request in later:
            return False
        if not later and responses.is_copy(digest, owner, [self._first[id_][1:]]):
            return False
        self._later.setdefault(id_, set()).add(request)
        return True


def _agent(one: Conversation) -> Json:
    _, model, level = one.last
    return {
        "id": one.agent,
        "type": wording.plain(one.slices[0]["type"]),
        "description": wording.plain(one.details.get("description", "")),
        "parent": None if one.agent == MAIN else one.details.get("parent", MAIN),
        "turn": None,
        "workflow": one.details.get("run"),
        "model": model,
        "effort": shape.effort(level),
        **shape.figures(one.slices),
        "started": one.started,
        "ended": one.ended,
        "seconds": round(one.ended - one.started, 3),
        "stopped_by": None,
        "wound_down_by": None,
    }


def _session(id_: str, project: str, conversations: list[Conversation]) -> Json:
    return {
        "id": id_,
        "project": project,
        "started": min(one.started for one in conversations),
        **dict.fromkeys(("transport", "started_by", "stopped_by", "wound_down_by", "passed")),
        **shape.figures(part for one in conversations for part in one.slices),
        "turns": [],
        "agents": [_agent(one) for one in sorted(conversations, key=lambda one: (one.agent != MAIN, one.started))],
    }
