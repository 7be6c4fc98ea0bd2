"""Estimates: of the next response, and of one whose size the transcript never recorded."""

from agent_pacer.budget.decide import Gauge
from agent_pacer.record import Record

FIRST_RESERVATION = 4_000  # output tokens reserved for a request while little is known
FIRST_PROMPT = 20_000  # prompt tokens taken to be written to the cache with it
SHORT_REPORT = 1_000  # output tokens expected of a response while nothing is known

CHARACTERS_PER_TOKEN = 2.7
TOKENS_PER_TOOL_CALL = 35


class Evidence(Record):
    """What is known of responses' sizes, in the unit of one limit."""

    peak: float  # of the agent's peers; 0 when there has been no response
    samples: int  # that stand behind `peak`
    lead_peak: float
    short_report: float
    first_reservation: float


def next_peak(peak: float, size: float) -> float:
    """The largest recent response. It fades, so that one huge response does not end a run early."""
    return max(size, peak * 0.9 + size * 0.1)


def reservation(evidence: Evidence) -> float:
    return max(evidence.peak * 1.25, evidence.first_reservation / (1 + evidence.samples / 8))


def gauge(limit: float, spent: float, evidence: Evidence, *, reserved: float = 0, closings: int = 0) -> Gauge:
    """`closings` is how many requests of the lead's must still fit."""
    closing = max(evidence.lead_peak, min(evidence.short_report, limit / 5)) + (closings - 1) * evidence.lead_peak
    report = min(evidence.short_report, limit / 10)
    return Gauge(
        limit=limit,
        spent=spent,
        typical=evidence.peak or report,
        report=max(evidence.peak, report),
        cautious=reservation(evidence),
        reserved=reserved,
        closing=min(closing, limit / 3) if closings else 0,
    )


def output_tokens(*, written: int, tool_calls: int, growth: int | None = None, appended: int = 0) -> int:
    """The size of a response, from the characters `written` in it.

    Thinking is not in the transcript, but the next prompt holds it. That prompt's `growth` in tokens is
    this response plus the characters `appended` after it, which are counted generously.
    """
    from_content = written / CHARACTERS_PER_TOKEN + tool_calls * TOKENS_PER_TOOL_CALL
    from_growth = (growth or 0) - appended / 1.5
    return max(1, round(max(from_content, from_growth)))
