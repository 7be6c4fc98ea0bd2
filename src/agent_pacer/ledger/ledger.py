"""What the engine asks of the ledger about sessions, turns and agents."""

from agent_pacer.events import MAIN
from agent_pacer.ledger.rows import REFUSAL, Agent, Call, Loop, Note, Reservation, Session, Turn
from agent_pacer.ledger.store import Store
from agent_pacer.record import Json
lazy from agent_pacer.ledger.rows import Audience

CAP_IGNORED = "cap ignored"  # a fact, with the time at which a response last outran its cap
LEASE_SECONDS = 4.0  # a reservation that its process has not renewed for this long is void
_DUPLICATE_SECONDS = 30.0
_CLOCK_SLACK_SECONDS = 3600


class Ledger(Store):
    def session(self, id_: str) -> Session | None:
        return self.only(Session, id=id_)

    def is_empty(self) -> bool:
        return self.first(Session, "") is None

    def is_sound(self) -> bool:
        self.keep_fact("checked", {})  # which fails if it cannot be written
        return bool(self.execute("PRAGMA quick_check").fetchone()[0] == "ok")

    def unsettled_sessions(self, since: float) -> list[Session]:
        return self.select(Session, "WHERE NOT settled AND active >= ? ORDER BY active", since)

    def others_in_client(self, session: Session, since: float) -> list[Session]:
        clause = "WHERE project = ? AND active >= ? AND client = ? AND id != ? ORDER BY active DESC"
        return self.select(Session, clause, session.project, since, session.client, session.id)

    def sessions_in(self, job: Json) -> list[Session]:
        clause = "WHERE jobs IS NOT NULL AND active >= ? AND instr(jobs, ?) ORDER BY active"
        return self.select(Session, clause, job["started"] - _CLOCK_SLACK_SECONDS, job["id"])

    def turns_in(self, job: Json) -> list[Turn]:
        """A session that was resumed has earlier turns too."""
        clause = "WHERE session = ? AND started >= ?"
        return [turn for one in self.sessions_in(job) for turn in self.select(Turn, clause, one.id, job["started"])]

    def turn_at(self, session: str, at: float) -> Turn | None:
        clause = "WHERE session = ? AND started <= ? AND stopped_by IS NOT ? ORDER BY serial DESC"
        return self.first(Turn, clause, session, at, REFUSAL)

    def firings_of(self, origin: Turn) -> list[Turn]:
        return self.select(Turn, "WHERE serial > ? AND origin = ?", origin.serial, origin.serial)

    def agent(self, session: str, id_: str) -> Agent | None:
        return self.only(Agent, session=session, id=id_)

    def agent_called(self, session: str, name: str) -> Agent | None:
        return self.first(Agent, "WHERE session = ? AND ? IN (id, name) ORDER BY serial DESC", session, name)

    def agents(self, session: str) -> list[Agent]:
        return self.select(Agent, "WHERE session = ? ORDER BY serial", session)

    def unfinished(self, turn: Turn) -> list[Agent]:
        """The turn's subagents that a limit ended early."""
        clause = "WHERE session = ? AND turn = ? AND id != ? AND ended AND coalesce(stopped_by, wound_down_by) NOT NULL"
        return self.select(Agent, clause, turn.session, turn.serial, MAIN)

    def undelivered(self, session: str) -> list[Agent]:
        return self.select(Agent, "INDEXED BY agents_undelivered WHERE session = ? AND NOT delivered", session)

    def running_in_turn(self, turn: int) -> list[Agent]:
        return self.select(Agent, "WHERE turn = ? AND ended IS NULL", turn)

    def running_since(self, seen: float, *, or_in_turn: int) -> list[Agent]:
        clause = "INDEXED BY agents_running WHERE ended IS NULL AND (seen >= ? OR turn = ?)"
        return self.select(Agent, clause, seen, or_in_turn)

    def counted_calls(self, turn: int) -> int:
        recent = "SELECT turn, counted FROM calls ORDER BY rowid DESC LIMIT 1000"
        self._flush()
        return int(self.execute(f"SELECT count(*) FROM ({recent}) WHERE turn = ? AND counted", turn).fetchone()[0])

    def running_in_client(self, client: int) -> list[Agent]:
        """Background agents outlive a `/clear`, so one client can run agents of several sessions."""
        in_client = "(SELECT client FROM sessions WHERE id = session) = ?"
        return self.select(Agent, f"INDEXED BY agents_running WHERE ended IS NULL AND {in_client}", client)

    def call(self, id_: str | None) -> Call | None:
        return self.only(Call, id=id_)

    def loops_of(self, agent: Agent) -> list[Loop]:
        return self.select(Loop, "WHERE session = ? AND agent = ? ORDER BY rowid", agent.session, agent.id)

    def reservations(self) -> list[Reservation]:
        return self.select(Reservation, "")

    def reservations_of(self, agent: Agent) -> list[Reservation]:
        return self.select(Reservation, "WHERE agent = ?", agent.serial)

    def reservation(self, key: str) -> Reservation | None:
        return self.only(Reservation, key=key)

    def note(self, note: Note) -> bool:
        """Keeps a note, unless there has been one on its topic. Returns whether it was kept."""
        query = "INSERT OR IGNORE INTO notes (session, audience, topic, text, about, told) VALUES (?, ?, ?, ?, ?, ?)"
        return (
            self.execute(query, note.session, note.audience, note.topic, note.text, note.about, note.told).rowcount > 0
        )

    def untold(self, session: str, *audiences: Audience) -> list[Note]:
        notes = self.select(Note, "INDEXED BY notes_untold WHERE session = ? AND NOT told ORDER BY rowid", session)
        return [note for note in notes if note.audience in audiences]

    def take_notes(self, session: str, audience: Audience) -> list[Note]:
        notes = self.untold(session, audience)
        for note in notes:
            note.told = True
        return notes

    def is_duplicate(self, fingerprint: str, registration: str | None, now: float) -> bool:
        """Whether another registration has just passed on the same event."""
        self.execute("DELETE FROM seen WHERE abs(at - ?) > ?", now, _DUPLICATE_SECONDS)
        first = self.execute("SELECT registration FROM seen WHERE fingerprint = ?", fingerprint).fetchone()
        if first is None:
            self.execute("INSERT INTO seen VALUES (?, ?, ?)", fingerprint, registration, now)
        return first is not None and first[0] != registration

    def fact(self, name: str) -> Json:
        row = self.execute("SELECT value FROM facts WHERE name = ?", name).fetchone()
        return dict(row[0]) if row else {}

    def keep_fact(self, name: str, value: Json) -> None:
        self.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, value)
