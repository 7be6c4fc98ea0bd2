"""Whether a request may be sent, how long its response may be, and when an agent is asked to wind down.

Each request has two figures. Its bound is for safety: its prompt, and the most output that it is allowed. The
bounds in flight always fit the room that is left. Its expectation is for pacing: what it will probably cost.
"""

lazy from typing import Literal

from agent_pacer.record import Record

# An agent has sent nothing, is at work, has been asked for its report, or has had the request for that.
type Phase = Literal["new", "working", "asked", "overdue"]
type Decision = Literal["send", "hold", "defer", "stop"]

NOTICE_AT = 0.8
ROOMY_CAP = 4_000  # output tokens. About one real response in a hundred is longer, so a request waits for this much.
_SHORTEST_REPORT = 100
_SHARED_OUT = 0.9  # of the room, so that the last agent to ask still finds its share free


class Need(Record):
    """What one agent's next requests are expected to take of one limit."""

    prompt: float  # of its next request
    per_token: float  # of output
    usual: float  # output tokens
    report: float  # the whole of its final request

    @property
    def work(self) -> float:
        return self.prompt + self.usual * self.per_token


class Peers(Record):
    """The other agents that draw on the same limit. A limit of one agent's own has none."""

    senders: int = 0  # how many may want room at the same time
    work: float = 0  # what their requests before their reports are expected to cost
    reports: float = 0
    reserved: float = 0  # the bounds of their requests in flight
    retrying: bool = False  # one of them waits for more room, after a response that was cut
    awaited: int = 0  # the lead's own agents that are still out


class Gauge(Record):
    """One limit on spend, as one agent's next request meets it."""

    limit: float
    spent: float
    own: Need
    peers: Peers
    closing: float = 0  # kept for the lead's closing request, were that soon
    late_closing: float = 0  # the same, once everyone has reported, when its cache may have lapsed

    @property
    def room(self) -> float:
        return self.limit - self.spent - self.closing


class Asking(Record):
    """The request to be decided on."""

    phase: Phase
    is_lead: bool = False
    capped: bool = True  # its response can be held to a length
    most: float = float("inf")  # the length that the client allows anyway
    cut_at: int = 0  # the length at which its last response was cut
    winding_down: bool = False


def admit(gauge: Gauge, asking: Asking) -> tuple[Decision, float]:
    """With the output tokens that the request is allowed."""
    own, peers = gauge.own, gauge.peers
    if gauge.spent >= gauge.limit:
        return "stop", 0
    if peers.awaited and (asking.winding_down or must_report(gauge)):
        return "defer", 0  # the last of them to end wakes the lead, with every report
    allowed, free = (_tokens(own, amount) for amount in (allowance(gauge, asking), _unreserved(gauge, asking)))
    crowded_out = asking.phase == "new" and not asking.is_lead and peers.reports and must_report(gauge)
    if allowed < _least(own, asking) or crowded_out:
        # Those in flight may leave more than expected. Nobody waits for an agent that is in a command.
        return "hold" if peers.reserved and asking.phase in ("new", "overdue") else "stop", 0
    allowed = min(allowed, asking.most)
    if asking.cut_at:
        wanted = min(allowed, max(allowed / 2, 4 * asking.cut_at))
    else:
        wanted = min(allowed, max(ROOMY_CAP, 2 * own.usual))
    if peers.reserved and (free < wanted or (peers.retrying and not asking.cut_at and free < 2 * asking.most)):
        return "hold", 0
    share = _SHARED_OUT * _tokens(own, allowance(gauge, asking) / (1 + peers.senders))
    return "send", min(free, allowed, max(wanted, share) if peers.senders else allowed)


def admit_unheld(gauge: Gauge, asking: Asking) -> Decision:
    """For a transport that cannot hold or cap a request, and so goes by expectation alone."""
    own = gauge.own
    if asking.is_lead:
        needed = own.work if asking.phase == "overdue" else own.prompt
        return "send" if gauge.spent < gauge.limit and needed <= gauge.limit - gauge.spent else "stop"
    kept = gauge.peers.reports if asking.phase == "overdue" else 0
    return "send" if gauge.spent < gauge.limit and own.work + gauge.peers.reserved + kept <= gauge.room else "stop"


def allowance(gauge: Gauge, asking: Asking) -> float:
    """The most that the request may cost, once those in flight have landed. Reports come before further work."""
    own, spare = gauge.own, gauge.room - gauge.peers.reports
    if asking.phase == "overdue":
        return spare
    if asking.phase == "asked":
        return max(spare, min(gauge.room, own.prompt + 2 * (own.report - own.prompt)))
    return max(spare - own.report, min(gauge.room, own.work))  # it has yet to be asked, so it is never refused for less


def must_report(gauge: Gauge, *, margin: float = 1) -> bool:
    """Whether one more working request would leave too little for everyone's report."""
    needed = gauge.own.work + gauge.own.report + gauge.peers.work + gauge.peers.reports
    return margin * needed > gauge.limit - gauge.spent - gauge.late_closing


def nearly_spent(spent: float, limit: float) -> bool:
    return spent >= NOTICE_AT * limit


def _unreserved(gauge: Gauge, asking: Asking) -> float:
    return (gauge.room if asking.phase == "asked" else allowance(gauge, asking)) - gauge.peers.reserved


def _tokens(need: Need, amount: float) -> float:
    return (amount - need.prompt) / need.per_token + 1e-6  # so that rounding costs no token


def _least(need: Need, asking: Asking) -> float:
    """The shortest response that is worth sending the request for."""
    if asking.capped and (asking.phase == "asked" or (asking.is_lead and asking.phase != "overdue")):
        return _SHORTEST_REPORT
    return min(need.usual, ROOMY_CAP) if asking.capped else need.usual
