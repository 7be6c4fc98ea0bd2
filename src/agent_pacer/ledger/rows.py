"""The ledger's rows. Each class is the table of its name, in the plural, unless it names another."""

lazy from typing import Literal

from agent_pacer.budget.clock import Clock, steady_now
from agent_pacer.budget.quota import Window
from agent_pacer.events import BRIDGE, MAIN, SCRIPTS, Reading, Transport
from agent_pacer.record import Json, Record
lazy from agent_pacer.budget.decide import Phase
lazy from agent_pacer.policy.rules import StopKind

# "worktrees" is for the lead, once git has been asked. "away" only marks that an alert has gone out.
type Audience = Literal["lead", "person", "worktrees", "away"]

REFUSAL = "refusal"  # what stopped a turn whose prompt was not taken
UNKNOWN_ERROR = "error"  # what ended an agent, where only its transcript says more


class Session(Record):
    id: str
    project: str
    transcript: str
    client: int  # the process that has it open
    bridged: bool
    started: float
    active: float
    ended: float | None = None
    since: float = 0  # transcript rows from before this are counted elsewhere, or predate pacer
    host: int | None = None  # the agent whose shell started this client
    schedule_turns: Json | None = None  # a checksum of each loop's prompt, with the turn that set it up
    inherited: Json | None = None  # the client's totals before `started`; None while unknown
    bill_offset: float | None = None  # how much of the client's running total is accounted for
    settled: bool = False
    openings: Json | None = None  # the size of a first prompt, by agent type
    factors: Json | None = None  # by model, how many times its list price the client charges
    cap_holds: bool = True
    jobs: list[Json] | None = None  # those that its client is inside, as `Environment.jobs` gives them

    @property
    def transport(self) -> Transport:
        return BRIDGE if self.bridged else SCRIPTS


class Turn(Record):
    serial: int = 0
    session: str
    started: float
    steady: float  # the steady clock at `started`
    prompted: bool  # or else pacer joined in mid-turn
    rules: Json
    directives: Json
    surroundings: Json
    keywords: list[str]
    shared: str | None = None  # the names of the shared budgets that it counts towards, with spaces between
    waited: float = 0
    waiting_since: float | None = None
    waiter: str | None = None
    agents: int = 0
    usual: float = 0  # output tokens in a subagent's response
    winding_down: str | None = None  # the limit for which no new agent starts
    paused_by: str | None = None  # the limit for which every agent is held
    pauses: int = 0
    origin: int | None = None  # the turn that set up the schedule that this one is a firing of
    stop_asked: StopKind | None = None
    wound_down_by: str | None = None
    stopped_by: str | None = None
    passed: str | None = None  # a limit that was overspent
    verdict: str | None = None  # what the person is told of those
    quota: Json | None = None  # each of a subscription's windows, by its unit; None until that is known

    @property
    def has_no_quota(self) -> bool:
        """Whether it is known that no reading will come."""
        return self.quota == {}

    def window(self, unit: str) -> Window | None:
        return Window(**self.quota[unit]) if self.quota and unit in self.quota else None

    def windows(self) -> dict[str, Window]:
        return {unit: Window(**fields) for unit, fields in (self.quota or {}).items()}

    def take_readings(self, readings: dict[str, Reading], usd: float, in_flight: int, now: float) -> None:
        windows = self.windows()
        for unit, reading in readings.items():
            windows.setdefault(unit, Window(used=reading.used, resets=reading.resets)).take(reading, usd, in_flight)
            windows[unit].seen = now
        self.quota = {unit: vars(window) for unit, window in windows.items()}

    @property
    def pause_name(self) -> str | None:
        return f"{self.serial} {self.pauses}" if self.paused_by else None

    def now(self, clock: Clock) -> float:
        return steady_now(
            wall=clock.wall(), steady=clock.steady(), started_wall=self.started, started_steady=self.steady
        )

    def elapsed(self, now: float) -> float:
        return max(0.0, (self.waiting_since or now) - self.started - self.waited)

    def begin_waiting(self, now: float, waiter: str) -> None:
        if self.waiting_since is None:
            self.waiting_since, self.waiter = now, waiter

    def end_waiting(self, at: float) -> None:
        if self.waiting_since is not None and not self.paused_by:
            self.waited += max(0.0, at - self.waiting_since)
            self.waiting_since = self.waiter = None

    def note_work(self, now: float) -> None:
        """Time in which an agent worked was not spent only waiting."""
        if self.waiting_since is not None and not self.paused_by:
            self.waiting_since = now


class Agent(Record):
    serial: int = 0
    id: str
    session: str
    turn: int
    type: str
    description: str = ""
    name: str | None = None
    parent: str | None = None
    call: str | None = None
    run: str | None = None
    background: bool = False
    definition: str | None = None  # a lead's, under `claude --agent`

    model: str | None = None
    effort: str | None = None
    declared: str | None = None
    requested: str | None = None
    corrected: str | None = None  # the level that the policy put in place of the client's
    explicit: str | None = None  # the level that its children inherit
    source: str | None = None
    lowered_by: str | None = None

    started: float
    resumed: float
    seen: float
    ended: float | None = None
    seconds: float = 0  # of runs that have ended
    joined: float = 0  # its turn's clock when it joined
    shell_at: float = 0
    delivered: bool = False  # its parent has heard of its end

    phase: Phase = "new"
    warned: list[str]  # the limits that it has been told are nearly spent
    near_limit: bool = False
    tool_calls: int = 0
    open_calls: int = 0
    stop_asked: StopKind | None = None
    wound_down_by: str | None = None
    stopped_by: str | None = None
    stop_reason: str | None = None
    failed_with: str | None = None  # the API's error
    endings: Json | None = None  # by each earlier turn that it was cut short in

    trail: str = ""  # a `loops.Trail`
    repeats: int = 0  # how often in a row it has made the same calls with the same results

    context: int = 0  # tokens in its conversation after its last response; 0 while that is unknown
    added: int = 0  # since then
    cached: int = 0
    cached_at: float = 0
    cached_model: str | None = None
    fast: bool = False
    hour_cache: bool = False
    usual: float = 0  # output tokens in its responses
    last_output: int = 0
    cuts: int = 0  # its latest responses that were cut short, in a row
    delegating: int = 0  # agents that its last response started

    transcript: str | None = None
    cursor: int | None = None
    last_call: str | None = None  # the last one read from its transcript
    worktree: str | None = None

    @property
    def is_teammate(self) -> bool:
        """One in a pane of its own: its client's main agent, with a subagent's type and limits."""
        return self.id == MAIN and self.type != MAIN

    @property
    def is_delegate(self) -> bool:
        """Whether the policy's `[agent]` tables apply to it."""
        return self.id != MAIN or self.is_teammate

    @property
    def ending(self) -> Json:
        return {"stopped_by": self.stopped_by, "wound_down_by": self.wound_down_by, "failed_with": self.failed_with}

    def end(self, now: float) -> None:
        if self.ended is None:
            self.ended = max(now, self.resumed)
            self.seconds += self.ended - self.resumed


class Call(Record):
    """An Agent or Workflow call, or a workflow's run."""

    id: str
    turn: int
    requested: str | None = None
    corrected: str | None = None
    counted: bool = False  # towards `turn.agents`, though no agent is known to have started


class Loop(Record):
    """A `loops.Run`, as it stood at its last batch."""

    session: str
    agent: str
    cause: str
    at: float
    length: int
    repeats: int


class Request(Record):
    key: str
    session: str
    agent: str
    turn: int | None
    owner: int  # the agent whose own limits it counts against
    at: float
    day: str  # in the local calendar
    type: str
    model: str
    effort: str | None
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    usd: float
    estimated: bool
    priced: bool
    digest: int | None = None


class Reservation(Record):
    """Room that is kept for a request that was sent and has not landed."""

    TABLE = "flights"

    key: str
    agent: int
    client: int
    scopes: list[str]
    tokens: float
    usd: float
    renewed: float


class Note(Record):
    """Something to say once, to the lead or to the person."""

    session: str
    audience: Audience
    topic: str
    text: str
    about: int | None = None  # the agent whose last words go with it
    told: bool = False
