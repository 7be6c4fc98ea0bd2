"""Whether a request may be sent, and when an agent is asked to wind down.

Caution costs only time: a request that might not fit is held until those in flight have landed. It is
refused only when it would not fit alone.
"""

from agent_pacer.record import Record

NOTICE_AT = 0.8

# An agent's phase.
NEW = "new"  # has sent nothing
WORKING = "working"
ASKED = "asked"  # its next request is for its report
OVERDUE = "overdue"  # has had that request

SEND, HOLD, DEFER, STOP = "send", "hold", "defer", "stop"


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


class Crowd(Record):
    """The turn's other running subagents. A limit of one agent's own has an empty crowd."""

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


def admit_subagent(gauge: Gauge, phase: str, crowd: Crowd) -> str:
    if gauge.spent >= gauge.limit:
        return STOP
    if gauge.reserved and gauge.reserved + gauge.cautious > gauge.room:
        return HOLD
    if phase in (NEW, OVERDUE) and crowd.progressing:  # those who have yet to report come first
        own = gauge.typical + (gauge.report if phase == NEW else 0)
        if own + gauge.reserved + crowd.needs(gauge) > gauge.room:
            return HOLD
    return SEND if gauge.typical <= gauge.room else STOP


def admit_lead(gauge: Gauge, phase: str, crowd: Crowd) -> str:
    left = gauge.limit - gauge.spent
    if left <= 0:
        return STOP
    if crowd.running:  # the last of them to end wakes the lead, with every report
        fits = crowd.running * gauge.typical + 2 * gauge.closing <= left
        return SEND if fits and not crowd.winding_down else DEFER
    if gauge.reserved and gauge.reserved + gauge.cautious > left:
        return HOLD
    return STOP if phase == OVERDUE and gauge.typical > left else SEND


def must_report(gauge: Gauge, crowd: Crowd, *, margin: float = 1) -> bool:
    """Whether one more working request would leave too little for everyone's report."""
    return margin * ((1 + crowd.overdue) * gauge.typical + gauge.report + crowd.needs(gauge)) > gauge.room


def nearly_spent(spent: float, limit: float) -> bool:
    return spent >= NOTICE_AT * limit
