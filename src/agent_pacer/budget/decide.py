"""Whether a request may be sent, and when an agent is asked to wind down.

Caution costs only time: a request that might not fit is held until those in flight have landed. It is
refused only when it would not fit alone.
"""

from agent_pacer.record import TYPE_CHECKING, Record

if TYPE_CHECKING:
    from typing import Literal

    # An agent has sent nothing, is at work, has been asked for its report, or has had the request for that.
    Phase = Literal["new", "working", "asked", "overdue"]
    Decision = Literal["send", "hold", "defer", "stop"]

NOTICE_AT = 0.8


class Gauge(Record):
    """One limit in tokens or dollars, as one agent's next request meets it."""

    limit: float
    spent: float
    typical: float  # what that request is expected to cost
    cautious: float  # what is reserved for it
    report: float  # what a final report is expected to cost
    reserved: float = 0  # for other requests in flight
    closing: float = 0  # kept for the lead's closing request

    @property
    def room(self) -> float:
        return self.limit - self.spent - self.closing


class Peers(Record):
    """The turn's other running subagents. A limit of one agent's own has no peers."""

    running: int = 0
    working: int = 0
    asked: int = 0
    overdue: int = 0
    # Whether one of them still has to report and waits on no other, so that waiting for it is safe.
    progressing: bool = False
    winding_down: bool = False

    def needs(self, gauge: Gauge) -> float:
        """A working agent finishes the request that it is on, and then reports."""
        return self.working * gauge.typical + (self.working + self.asked) * gauge.report


def admit_subagent(gauge: Gauge, phase: "Phase", peers: Peers) -> "Decision":
    if gauge.spent >= gauge.limit:
        return "stop"
    if gauge.reserved and gauge.reserved + gauge.cautious > gauge.room:
        return "hold"
    if phase in ("new", "overdue") and peers.progressing:  # those who have yet to report come first
        own = gauge.typical + (gauge.report if phase == "new" else 0)
        if own + gauge.reserved + peers.needs(gauge) > gauge.room:
            return "hold"
    return "send" if gauge.typical <= gauge.room else "stop"


def admit_lead(gauge: Gauge, phase: "Phase", peers: Peers) -> "Decision":
    left = gauge.limit - gauge.spent
    if left <= 0:
        return "stop"
    if peers.running:  # the last of them to end wakes the lead, with every report
        fits = peers.running * gauge.typical + 2 * gauge.closing <= left
        return "send" if fits and not peers.winding_down else "defer"
    if gauge.reserved and gauge.reserved + gauge.cautious > left:
        return "hold"
    return "stop" if phase == "overdue" and gauge.typical > left else "send"


def must_report(gauge: Gauge, peers: Peers, *, margin: float = 1) -> bool:
    """Whether one more working request would leave too little for everyone's report."""
    return margin * ((1 + peers.overdue) * gauge.typical + gauge.report + peers.needs(gauge)) > gauge.room


def nearly_spent(spent: float, limit: float) -> bool:
    return spent >= NOTICE_AT * limit
