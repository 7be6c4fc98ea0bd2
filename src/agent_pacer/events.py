"""What the engine is told. Both transports speak these."""

lazy from typing import Literal

from agent_pacer.prices.usage import Usage
from agent_pacer.record import Json, Record

type Author = Literal["person", "schedule", "machine"]
type Ending = Literal["finished", "stopped", "failed"]

MAIN = "main"
SIDE_REQUEST_TOOLS = {"WebSearch", "WebFetch"}  # each call makes a model request of its own
WORKFLOW_AGENT = "workflow-subagent"  # the type of one that names none


class Transport(Record):
    """What one of the two ways in can do."""

    holds: bool  # it can hold, refuse or correct a request or a spawn before it happens
    counts_exactly: bool  # each response's usage, as it ends
    sees_agents: bool  # who each agent is, each of its ends, and each wait for the person
    interrupts: bool  # it can end a stalled stream or a command
    writes_answers: bool  # it can answer in a model's place, or add to its answer


BRIDGE = Transport(holds=True, counts_exactly=True, sees_agents=True, interrupts=True, writes_answers=True)
SCRIPTS = Transport(holds=False, counts_exactly=False, sees_agents=False, interrupts=False, writes_answers=False)


class Reading(Record):
    """Of one window of a subscription's quota."""

    used: float  # points, of the whole account
    resets: float


class Event(Record):
    session: str
    transcript: str  # the lead's
    cwd: str
    agent: str = MAIN
    transport: Transport = SCRIPTS  # the one that has this client, though a script may bring the event
    by_script: bool = False
    fingerprint: str | None = None  # equal when two registrations pass on the same event
    registration: str | None = None
    repeated: bool = False  # it has been held

    @property
    def precedes_a_request(self) -> bool:
        return False

    @property
    def reaches_person(self) -> bool:
        """The client shows no message from a subagent's hook script."""
        return self.agent == MAIN or not self.by_script


class SessionStarted(Event):
    continued: bool  # resumed or forked, so the transcript holds earlier work
    compacted: bool = False  # it only goes on from a summary


class SessionEnded(Event):
    client_lives: bool  # as after `/clear`, and its background agents with it


class Prompted(Event):
    text: str
    author: Author
    delivered: list[str]  # the agents, calls and workflow runs whose end it announces
    billed: float | None = None  # the client's own running total, in dollars
    model: str | None = None  # the lead's
    signed_in: bool = False  # since the last prompt, perhaps to another account
    interjected: bool = False  # typed while the lead was at work
    id: str | None = None  # the client's, which an interjected prompt shares with the one before it
    opening: object = None  # what the engine has read for the turn that it starts
    forks: bool = False  # it is a command that runs as a subagent

    @property
    def reaches_person(self) -> bool:
        return not self.forks

    @property
    def precedes_a_request(self) -> bool:
        return True


class Spawning(Event):
    """`agent` is about to start another one."""

    call: str
    type: str


class AgentStarted(Event):
    type: str
    description: str = ""
    name: str | None = None
    parent: str | None = None
    call: str | None = None
    run: str | None = None
    background: bool = False
    task_bytes: int = 0
    announced: bool = False  # it comes from the call that started the agent, and takes no answer


class AgentEnded(Event):
    said: str = ""
    ending: Ending = "finished"
    error: str | None = None  # the API's, where that is known
    client_waits: bool = False  # for this answer, before it cleans up the agent's worktree
    schedules: tuple[str, ...] = ()  # the prompts that the session's loops will fire
    alone: bool = False  # the lead has ended with nothing left in the background
    billed: float | None = None
    sent_back: bool = False  # another hook has kept it from ending before, and may again
    unsent: str | None = None  # the key of a request that may have been admitted, and never came


class ToolStarting(Event):
    tool: str
    call: str
    input: Json
    model: str | None = None


class ToolFinished(Event):
    call: str
    seconds: float
    started: str | None = None  # the agent or the workflow run that the tool started
    background: bool = False
    ended: str | None = None  # the agent that the tool stopped


class Requesting(Event):
    key: str
    model: str
    effort: str | None
    uncapped: bool = False  # the client does not let the bridge cap a response

    @property
    def precedes_a_request(self) -> bool:
        return not self.repeated


class BatchFinished(Event):
    """A response's tools have run, and the agent is about to make its next request."""

    calls: list[str]
    delegations: list[str]  # those of the calls that were for an agent
    reported: bool  # one of them handed in the agent's result, so no request follows
    writes: bool
    written: int  # characters of tool input
    read: int  # bytes that the results add to the conversation
    side_requests: int
    digest: int | None = None  # of the calls and their results; None if one of them waits
    failed: bool = False  # all of them
    billed: float | None = None
    model: str | None = None
    effort: str | None = None
    expected: Requesting | None = None  # that next request, if it is like the last

    @property
    def precedes_a_request(self) -> bool:
        return not self.repeated and (not self.transport.holds or self.expected is not None)


class Waiting(Event):
    """The client began, or ceased, to wait for the person."""

    began: bool


class Displaying(Event):
    text: str


class Responded(Event):
    readings: dict[str, Reading] | None = None
    key: str
    usage: Usage | None
    tools: list[str]
    whole: bool = True
    was_cut: bool = False  # by its `max_tokens`
    advised: bool = False  # another model worked within it
    compacted: bool = False  # it is the conversation's summary
    said: str = ""
    billed: float | None = None


class Compacting(Event):
    """The client is about to summarise a conversation."""

    key: str
    asked: bool  # by the person


class Tick(Event):
    pass


class Decided(Event):
    """The person has answered a pause's dialog."""

    pause: str
    choice: str


class StatusWanted(Event):
    pass


class WorktreeWanted(Event):
    name: str
    may_decline: bool


class WorktreeInspected(Event):
    """The client asks what removing a worktree would lose."""

    path: str


class WorktreeReleased(Event):
    path: str
