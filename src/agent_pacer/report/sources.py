"""The two places that a report can come from, behind the same questions."""

from dataclasses import dataclass

from agent_pacer.errors import PacerError
from agent_pacer.ledger import queries
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.record import Json
from agent_pacer.report import recorded, shape


@dataclass
class FromLedger:
    ledger: Ledger
    project: str
    session: str | None
    since: float

    def sessions(self, most: int | None = None) -> list[Json]:
        """Newest first."""
        if self.session:
            found = [recorded.named(self.ledger, self.session)]
        else:
            found = queries.sessions(self.ledger, self.project, since=self.since, most=most or -1)
        return [recorded.describe(self.ledger, session) for session in found]

    def latest(self) -> list[Json]:
        """The session asked for, or the last that a person started, with the clients that its agents started."""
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

    def cut_short(self) -> bool:
        if self.since and not self.session:
            return queries.any_cut_short(self.ledger, self.project, self.since)
        return any(map(shape.cut_short, self.latest()))


@dataclass
class FromTranscripts:
    found: list[Json]
    slices: list[Json]
    session: str | None

    def sessions(self, most: int | None = None) -> list[Json]:
        chosen = [one for one in self.found if one["id"].startswith(self.session or "")]
        if self.session and not chosen:
            raise PacerError(f"No session in those transcripts begins with {self.session!r}.")
        return chosen[:most]

    def latest(self) -> list[Json]:
        return self.sessions(1)

    def summary(self, by: str) -> list[Json]:
        chosen = {session["id"] for session in self.sessions()}
        return shape.summary((part for part in self.slices if part["session"] in chosen), by, by)

    def spending(self, session: str) -> list[Json]:
        return []

    def cut_short(self) -> bool:
        return False  # a transcript does not say


Source = FromLedger | FromTranscripts
