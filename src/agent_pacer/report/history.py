"""Sessions from transcripts alone, such as those from before pacer was installed.

Counts are as recorded. What a placeholder hides is estimated beside them, never mixed in.
"""

import functools
import os
from collections import defaultdict
from collections.abc import Callable

from agent_pacer import wording
from agent_pacer.client import lookups, responses
from agent_pacer.client.responses import Owner
from agent_pacer.errors import PacerError
from agent_pacer.events import MAIN
from agent_pacer.ledger.spend import SUMS
from agent_pacer.record import Json, Record, changed
from agent_pacer.report import archive, costs, findings, shape
from agent_pacer.report.archive import Entry, Group, Reading
from agent_pacer.report.findings import Step

_COLUMNS = ("day", "model", "effort", *SUMS, "unrecorded", "hour_cache_write_tokens")
_ROUNDING_USD = 1e-6


class Conversation(Record):
    """One agent's."""

    agent: str
    details: Json
    started: float
    ended: float
    last: Group
    slices: list[Json]
    findings: list[Json]
    error: str | None


class History:
    """A `sources.Source`."""

    def __init__(
        self,
        files: list[archive.File],
        *,
        session: str | None,
        since: float,
        progress: Callable[[int], object],
        keeps_requests: bool = False,
    ) -> None:
        """Single requests take memory, so they are kept only where they are needed."""
        self.skipped: list[str] = []
        self.requests: dict[str, list[Entry]] = defaultdict(list)
        self.leads: dict[str, str] = {}  # each session's own file
        self._sessions: dict[str, dict[str, Conversation]] = defaultdict(dict)
        self._projects: dict[str, str] = {}
        self._counted, self._wanted, self._since, self._keeps = _Counted(), session or "", since, keeps_requests
        bills, nested = {}, []
        for file, reading in zip(files, archive.read_all(files), strict=True):
            progress(file.size)
            if reading.fault:
                self.skipped.append(f"{file.path}: {reading.fault}")
            is_whole = self._add(file.owner, file.path, reading)
            if file.owner[1] == MAIN:
                self.leads[file.owner[0]] = file.path
                # A fork's bill holds its parent's too.
                bills[file.owner[0]] = reading.billed if is_whole and not reading.is_fork else 0
            for agent, entries in reading.nested.items():
                own = changed(reading, entries=entries, loops=[], nested={}, error=None)
                nested.append(((file.owner[0], agent), file.path, own))
        for one in nested:  # last, as an agent's own file is the better record
            self._add(*one)
        for id_ in self._sessions:
            self._make_up(id_, bills.get(id_, 0))
        if session and not self._sessions:
            raise PacerError(f"No session in those transcripts begins with {wording.plain(session)}.")

    def sessions(self, most: int | None = None, *, with_findings: bool = True) -> list[Json]:
        newest = sorted(self._sessions, key=lambda id_: -max(one.ended for one in self._sessions[id_].values()))
        return [self._session(id_, with_findings=with_findings) for id_ in newest[:most]]

    def latest(self) -> list[Json]:
        return self.sessions(1)

    def summary(self, by: str) -> list[Json]:
        conversations = (one for own in self._sessions.values() for one in own.values())
        return shape.summary((part for one in conversations for part in one.slices), by, by)

    def spending(self, session: str) -> list[Json]:
        names = (*SUMS, "unrecorded_output_tokens")
        requests = [dict(zip(names, sums, strict=False), at=at) for *_, at, _, sums, _ in self.requests[session]]
        return sorted(requests, key=lambda request: request["at"])

    def findings(self, *, everywhere: bool = False) -> list[Json]:
        conversations = ((id_, one) for id_, own in self._sessions.items() for one in own.values())
        return findings.totals(found | {"session": id_} for id_, one in conversations for found in one.findings)

    def cut_short(self) -> bool:
        return False  # a transcript does not say

    def _add(self, owner: Owner, path: str, reading: Reading) -> bool:
        """Returns whether all of its responses count."""
        (session, agent), is_new = owner, self._counted.is_new
        entries = [entry for entry in reading.entries if is_new(entry, owner) and entry[3] >= self._since]
        if not (entries and session.startswith(self._wanted)):
            return False
        if session not in self._projects:
            self._projects[session] = wording.plain(reading.cwd or os.path.dirname(path), 400)
        if self._keeps:
            self.requests[session] += entries
        one = _conversation(agent, reading, entries, self._projects[session])
        if (earlier := self._sessions[session].setdefault(agent, one)) is not one:
            earlier.slices += one.slices
            earlier.findings += one.findings
            earlier.started, earlier.ended = min(earlier.started, one.started), max(earlier.ended, one.ended)
        return len(entries) == len(reading.entries)

    def _make_up(self, session: str, billed: float) -> None:
        """The bill has what no row does, such as a `/goal`'s evaluations. The difference is charged to the lead."""
        own = self._sessions[session]
        missing = billed - sum(part["usd"] for one in own.values() for part in one.slices)
        if billed and missing > _ROUNDING_USD:
            nothing = dict.fromkeys(_COLUMNS[3:], 0) | {"usd": missing}
            split = dict.fromkeys(costs.KINDS, 0.0) | {"input": missing}
            own[MAIN].slices.append(own[MAIN].slices[-1] | nothing | {"usd_by_kind": split})

    def _session(self, id_: str, *, with_findings: bool) -> Json:
        conversations = sorted(self._sessions[id_].values(), key=lambda one: (one.agent != MAIN, one.started))
        found = (finding for one in conversations for finding in one.findings)
        return {
            "id": id_,
            "title": wording.plain(lookups.title(self.leads.get(id_, ""))) or None,
            "project": self._projects[id_],
            "started": min(one.started for one in conversations),
            **dict.fromkeys(("transport", "started_by", "stopped_by", "wound_down_by", "passed")),
            **shape.figures(part for one in conversations for part in one.slices),
            "turns": [],
            "agents": list(map(_agent, conversations)),
            "findings": findings.dearest_first(found) if with_findings else [],
        }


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


def _conversation(agent: str, reading: Reading, entries: list[Entry], project: str) -> Conversation:
    details, groups, steps, hour_cache = reading.details or {}, defaultdict(list), [], False
    for _, _, _, at, group, sums, has_calls in entries:
        groups[group].append(sums)
        if has_calls is not None:
            new, output, read, write, usd, _, _, _, hidden, for_an_hour = sums
            hour_cache = for_an_hour > 0 if write else hour_cache
            steps.append(Step._make((at, group[1], new, output + hidden, read, write, usd, hour_cache, has_calls)))
    slices: list[Json] = []
    for group, rows in groups.items():
        part: Json = dict(zip(_COLUMNS, (*group, *map(sum, zip(*rows, strict=True))), strict=True))
        hour_share = part["hour_cache_write_tokens"] / (part["cache_write_tokens"] or 1)
        part["usd_by_kind"] = costs.by_kind(part, archive.rates_on(*group[:2]), hour_share)
        slices.append(part | {"type": MAIN if agent == MAIN else details.get("type", "unknown"), "project": project})
    moments, last = [entry[3] for entry in entries], entries[-1][4]
    return Conversation(
        agent=agent,
        details=details,
        started=min(moments),
        ended=max(moments),
        last=last,
        slices=slices,
        findings=findings.of(agent, steps, reading.loops, functools.partial(archive.rates_on, last[0])),
        error=reading.error,
    )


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
        "failed_with": one.error and wording.plain(one.error, 40),
    }
