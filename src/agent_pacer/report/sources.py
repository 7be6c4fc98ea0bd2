"""What a report asks of its source, and the ledger's answers."""

from dataclasses import dataclass
from typing import Protocol

from agent_pacer import wording
from agent_pacer.client import lookups
from agent_pacer.ledger import queries
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.record import Json
from agent_pacer.report import analysis, findings, recorded, shape


class Source(Protocol):
    def sessions(self, most: int | None = None, *, with_findings: bool = True) -> list[Json]:
        """Newest first. Findings take a reading of every request, so they can be left out."""

    def latest(self) -> list[Json]:
        """The session asked for, or the last that a person started, with the clients that its agents started."""

    def summary(self, by: str) -> list[Json]: ...

    def spending(self, session: str) -> list[Json]: ...

    def findings(self, *, everywhere: bool = False) -> list[Json]:
        """Totals for each kind and cause."""

    def cut_short(self) -> bool: ...


@dataclass
class FromLedger:
    ledger: Ledger
    project: str
    session: str | None
    since: float

    def sessions(self, most: int | None = None, *, with_findings: bool = True) -> list[Json]:
        if self.session:
            found = [recorded.named(self.ledger, self.session)]
        else:
            found = queries.sessions(self.ledger, self.project, since=self.since, most=most or -1)
        return [recorded.describe(self.ledger, session, with_findings=with_findings) for session in found]

    def latest(self) -> list[Json]:
        found = recorded.named(self.ledger, self.session) if self.session else queries.latest(self.ledger, self.project)
        family = [found, *queries.hosted_by(self.ledger, found)] if found else []
        return [recorded.describe(self.ledger, session) for session in family]

    def summary(self, by: str) -> list[Json]:
        if self.session:
            found = recorded.named(self.ledger, self.session)
            return shape.summary(
                (part | {"project": found.project} for part in queries.slices(self.ledger, found.id)), by, by
            )
        return shape.summary(
            queries.summary(self.ledger, by, None if by == "project" else self.project, self.since), "key", by
        )

    def spending(self, session: str) -> list[Json]:
        return queries.spending(self.ledger, session)

    def findings(self, *, everywhere: bool = False) -> list[Json]:
        if self.session:
            return findings.totals(one | {"session": own["id"]} for own in self.sessions() for one in own["findings"])
        return findings.totals(analysis.findings_since(self.ledger, None if everywhere else self.project, self.since))

    def cut_short(self) -> bool:
        if self.since and not self.session:
            return queries.any_cut_short(self.ledger, self.project, self.since)
        return any(map(shape.cut_short, self.latest()))

    def gap(self) -> str | None:
        """Why the ledger may not have seen the run that is being asked about."""
        if self.session:
            return None
        if not (recorded_ := queries.sessions(self.ledger, self.project, since=self.since, most=1)):
            return "Nothing is recorded"
        unseen = (id_ for id_ in lookups.sessions_in(self.project, recorded_[0].active) if not self.ledger.session(id_))
        return next((f"Session {wording.plain(id_[:8])} ran without pacer" for id_ in unseen), None)
