"""What a handler works with."""

lazy from collections.abc import Callable
lazy from typing import Concatenate

from agent_pacer import wording
from agent_pacer.answers import Answer
from agent_pacer.budget.clock import Clock
from agent_pacer.client.environment import Environment
from agent_pacer.events import MAIN, Event
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Agent, Session, Turn
from agent_pacer.ledger.session_cache import SessionCache
from agent_pacer.ledger.transaction import Attempt
from agent_pacer.policy import rules
from agent_pacer.record import Json, Record, changed

FLUSH_SECONDS = 0.3  # the client writes its transcripts about ten times a second
_CLOCK_SLACK_SECONDS = 2


class Context(Record):
    """One event, and all that needs no ledger."""

    event: Event
    answer: Answer
    cache: SessionCache
    env: Environment
    clock: Clock

    def later[**Arguments](
        self,
        job: Callable[Concatenate[Context, Arguments], None],
        *given: Arguments.args,
        **named: Arguments.kwargs,
    ) -> None:
        """Leaves slow work until the ledger is unlocked. The answer waits for it."""
        self.answer.jobs.append(lambda: job(self, *given, **named))

    def inside(self, ledger: Ledger, attempt: Attempt, said: dict[str, str] | None = None) -> EventContext:
        """Its answer and cache are copies, as the transaction may be begun again. It has no session yet."""
        copies: Json = {
            "answer": self.answer.copy(),
            "cache": changed(self.cache),
            "said": {} if said is None else said,
        }
        return EventContext(**vars(self) | copies, ledger=ledger, attempt=attempt, rates={}, flags={})


class EventContext(Context):
    """One event's time in the ledger."""

    ledger: Ledger
    attempt: Attempt
    session: Session
    said: dict[str, str]  # agents' recent words, which are content and so live in memory only
    rates: dict[str, Json]  # those that this event has looked up
    flags: dict[tuple[str, str], bool]  # by session and name, to be set when the event is done

    def flag(self, name: str, raised: bool, session: str | None = None) -> None:
        self.flags[session or self.session.id, name] = raised

    def wait_for(self, topic: str, arrived: Callable[[], object]) -> None:
        """Gives a transcript a moment to catch up."""
        if not arrived():
            self.attempt.unlocked(topic, lambda: self.clock.wait(arrived, FLUSH_SECONDS))

    def wait_for_rows(self, until: float) -> None:
        self.wait_for("rows", lambda: self.clock.wall() - until > FLUSH_SECONDS / 2)

    def is_open(self, session: Session) -> bool:
        """Whether its client still runs. A process that began later has only inherited the id."""
        began = self.env.start_of(session.client)
        return began is not None and began <= session.active + _CLOCK_SLACK_SECONDS

    def siblings(self, session: Session) -> list[Session]:
        """The others that its client has had open, latest first. Their agents and schedules outlive a `/clear`."""
        began = self.env.start_of(session.client)  # a process id is used again
        return [] if began is None else self.ledger.others_in_client(session, began - _CLOCK_SLACK_SECONDS)


class AgentContext:
    """An event, as it concerns one agent and the turn that the agent is charged to."""

    def __init__(self, outer: EventContext, agent: Agent, turn: int | None = None) -> None:
        self.outer, self.answer, self.ledger, self.agent = outer, outer.answer, outer.ledger, agent
        self.transport, self.env = outer.event.transport, outer.env
        own = outer.session if agent.session == outer.session.id else outer.ledger.session(agent.session)
        self.session = own or outer.session
        self.turn = self.ledger.by_serial(Turn, turn or agent.turn)
        self.rules = rules.from_json(self.turn.rules)
        self.rules.limits = rules.of_jobs(self.session.jobs) + self.rules.limits
        self.now = self.turn.now(outer.clock)

    def about(self, agent: Agent, turn: int | None = None) -> AgentContext:
        return AgentContext(self.outer, agent, turn)

    @property
    def is_lead(self) -> bool:
        """The main agent of a client that was started from a shell, or in a pane, is one more subagent."""
        return self.agent.id == MAIN and self.session.host is None

    @property
    def has_last_word(self) -> bool:
        """Whether its answer is a headless run's result. A command that runs as a fork answers in the lead's place."""
        if self.env.attended or self.agent.id == MAIN or self.agent.call or self.agent.run:
            return self.agent.id == MAIN and not self.env.attended
        lead = self.ledger.agent(self.agent.session, MAIN)
        return lead is not None and lead.turn == self.agent.turn and lead.phase == "new"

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
