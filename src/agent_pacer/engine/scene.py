"""What every handler works with."""

from agent_pacer import wording
from agent_pacer.budget.decide import NEW
from agent_pacer.events import MAIN, Answer, Event
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Agent, Note, Session, Turn
from agent_pacer.memo import Memo
from agent_pacer.policy import rules
from agent_pacer.record import Record

LEAD, PERSON = "lead", "person"


class Visit(Record):
    """One event's time in the ledger."""

    event: Event
    answer: Answer
    ledger: Ledger
    memo: Memo
    session: Session
    said: dict[str, str]  # agents' recent words, which are content and so live in memory only


class Scene:
    """A visit, as it concerns one agent and the turn that it is charged to."""

    def __init__(self, visit: Visit, agent: Agent, turn: int | None = None) -> None:
        self.visit, self.answer, self.ledger, self.agent = visit, visit.answer, visit.ledger, agent
        self.bridged = visit.event.bridged
        own = visit.session if agent.session == visit.session.id else visit.ledger.session(agent.session)
        self.session = own or visit.session
        self.turn = self.ledger.by_serial(Turn, turn or agent.turn)
        self.rules = rules.revive(self.turn.rules)
        self.now = self.turn.now()

    def about(self, agent: Agent) -> "Scene":
        return Scene(self.visit, agent)

    @property
    def is_lead(self) -> bool:
        """The main agent of a client that was started from a shell, or in a pane, is one more subagent."""
        return self.agent.id == MAIN and self.session.host is None

    @property
    def has_last_word(self) -> bool:
        """Whether its answer is a headless run's result. A command that runs as a fork answers in the lead's place."""
        if self.agent.id == MAIN or self.agent.call or self.agent.run:
            return self.agent.id == MAIN
        lead = self.ledger.agent(self.agent.session, MAIN)
        return lead is not None and lead.turn == self.agent.turn and lead.phase == NEW

    @property
    def owner(self) -> Agent:
        """The agent whose own limits this one's spending counts against."""
        hosted = not self.agent.is_delegate and self.session.host
        return self.ledger.by_serial(Agent, hosted) if hosted else self.agent

    @property
    def own_limits(self) -> list[rules.Limit]:
        return self.rules.for_agent(self.owner.type).limits if self.owner.is_delegate else []

    @property
    def bounds(self) -> list[rules.Bounds]:
        return self.rules.for_agent(self.agent.type).bounds if self.agent.is_delegate else []

    @property
    def elapsed(self) -> float:
        return self.turn.elapsed(self.now)

    @property
    def who(self) -> str:
        agent = self.agent
        title = wording.plain(agent.description or agent.type, 60)
        return f'Teammate "{title}"' if agent.is_teammate else f'Agent "{title}" ({agent.id})'

    def others_running(self) -> list[Agent]:
        """The turn's other subagents in this client."""
        running = self.ledger.running_in_turn(self.turn.serial)
        return [
            one for one in running if one is not self.agent and one.id != MAIN and one.session == self.agent.session
        ]

    def tell(self, audience: str, topic: str, text: str, *, quoting: bool = False) -> None:
        """Says something to the lead or the person at the next chance, once for each topic."""
        session = self.turn.session if self.session.host else self.visit.session.id
        about = self.agent.serial if quoting else None
        self.ledger.note(Note(session=session, audience=audience, topic=topic, text=text, about=about))

    def begin_waiting(self) -> None:
        if self.turn.waiting_since is None:
            self.turn.waiting_since, self.turn.waiter = self.now, self.agent.id

    def end_waiting(self, seconds_ago: float = 0) -> None:
        if self.turn.waiting_since is not None:
            self.turn.waited += max(0.0, self.now - seconds_ago - self.turn.waiting_since)
            self.turn.waiting_since = self.turn.waiter = None

    def note_work(self) -> None:
        """Time in which an agent worked was not spent only waiting."""
        if self.turn.waiting_since is not None:
            self.turn.waiting_since = self.now
