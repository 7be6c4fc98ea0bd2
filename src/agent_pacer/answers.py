"""What the engine answers. Both transports obey it, as far as they can."""

lazy from collections.abc import Callable
lazy from typing import Literal

from agent_pacer.record import Json, Record

type OutcomeKind = Literal["nearly spent", "paused", "wound down", "stopped", "cut short", "passed"]


class Outcome(Record):
    """Something that a limit did."""

    kind: OutcomeKind
    key: str  # the limit's
    agent: str
    turn: int


class Answer:
    """Everything is optional: an empty answer lets the client go on as it would without pacer."""

    def __init__(self) -> None:
        self.context: list[str] = []  # for the model
        self.messages: list[str] = []  # for the person
        self.alerts: list[str] = []  # for one who is away
        self.records: list[Json] = []  # for the organisation's telemetry collector
        self.refusal: str | None = None  # the prompt, request, tool or spawn does not happen
        self.halts = False  # and the agent ends
        self.held = False  # ask again when something has changed
        self.admitted = False  # the request that a batch expects need not ask
        self.cap: Json | None = None  # on its response, as `hooks/cap.js` takes it
        self.last_word = False  # its response may be a headless run's result, and so need a footer
        self.input: Json | None = None
        self.model: str | None = None
        self.effort: str | None = None
        self.text: str | None = None  # to show: a message or its footer, the status, or a parting line
        self.alarming = False  # the status is of a limit that is near, or has acted
        self.unwatched = False  # nothing can come of the agent's next request or spawn, so neither need wait
        self.relay: str | None = None  # the folder through which a script can reach the bridge's process
        self.tools_may_run = False  # those of the response that is admitted, without asking
        self.overdue: list[str] = []  # subagents to end now
        self.interruption: str | None = None  # end the lead now, and tell it this
        self.may_pause = False  # the turn that this prompt begins
        self.paused: str | None = None  # names the pause that is in force
        self.question: Json | None = None  # about that pause, for the client's dialog
        self.busy = False  # an agent is running, so the ticks go on
        self.parent: str | None = None  # for the environment of the client's commands
        self.worktree: Json | None = None
        self.outcomes: list[Outcome] = []
        self.jobs: list[Callable[[], None]] = []  # slow work, to do once the ledger is unlocked and before answering

    def carry(self, unsent: Answer) -> None:
        """Takes on all that another answer had for people."""
        for name in ("messages", "alerts", "records", "jobs"):
            getattr(self, name)[:0] = getattr(unsent, name)

    def copy(self) -> Answer:
        other = Answer()
        vars(other).update((name, list(one) if type(one) is list else one) for name, one in vars(self).items())
        return other
