"""Estimates: of the next request, and of a response whose size the transcript never recorded."""

from agent_pacer.budget.decide import Need
from agent_pacer.prices.rates import Prices
from agent_pacer.record import Record

# Output tokens.
FIRST_RESPONSE = 400  # about the mean of real ones
REPORT = 1_000
_REPORT_MARGIN = 600
LONGEST_USUAL_REPORT = 3_000
CLOSING = 1_200
SIDE_REQUEST = 1_000

# Prompt tokens.
FIRST_PROMPT = 30_000  # while no conversation's size is known
TOOL_RESULTS = 1_000  # what a response's tools add, on average
_RESULTS_MARGIN = 3_000
_REMINDERS = 300  # what the client adds to a request unseen

BYTES_PER_TOKEN = 2.7  # low for prose, about right for JSON
TOKENS_PER_TOOL_CALL = 35

SOON = 10  # seconds


class Conversation(Record):
    """What is known of an agent's next prompt."""

    size: float  # in tokens, with what was added since its last response
    cached: float = 0
    idle: float = 0  # seconds since its cache was last used
    hour_cache: bool = False

    def is_warm(self, *, after: float) -> bool:
        return self.cached > 0 and self.idle + after < cache_life(self.hour_cache)

    def price(self, prices: Prices, *, after: float = SOON) -> float:
        read = min(self.cached, self.size) if self.is_warm(after=after) else 0
        return read * prices.read + (self.size - read + _REMINDERS) * prices.write


def cache_life(is_long: bool) -> int:
    return 3600 if is_long else 300


def need(
    conversation: Conversation, prices: Prices, *, usual: float, report: float, margin: float, reporting: bool
) -> Need:
    """`usual` and `report` are output tokens. Unless it is `reporting`, a working request comes before its report."""
    prompt = conversation.price(prices)
    later = prompt if reporting else conversation.size * prices.read + (usual + TOOL_RESULTS) * prices.write
    spare = margin * (_REPORT_MARGIN * prices.output + (0 if reporting else _RESULTS_MARGIN) * prices.write)
    return Need(prompt=prompt, per_token=prices.output, usual=usual, report=later + report * prices.output + spare)


def reporting_time(agents: int) -> float:
    """Seconds. Near a limit there is room for few reports at once."""
    return 110 + 12 * agents


def as_read(report: float) -> float:
    """What a report of that many output tokens is foreseen to add to its reader's prompt."""
    return 1.3 * report + _REMINDERS


def next_usual(usual: float, size: float, size_before: float) -> float:
    """One long response says little about the next. Two in a row say more."""
    return max(min(size, size_before), usual + 0.2 * (min(size, 4 * usual) - usual), 50)


def output_tokens(*, written: int, tool_calls: int, growth: int | None = None, appended: int = 0) -> int:
    """The size of a response, from the characters `written` in it.

    Thinking is not in the transcript, but the next prompt holds it. That prompt's `growth` in tokens is
    this response plus the characters `appended` after it, which are counted generously.
    """
    from_content = written / BYTES_PER_TOKEN + tool_calls * TOKENS_PER_TOOL_CALL
    from_growth = (growth or 0) - appended / 1.5
    return max(1, round(max(from_content, from_growth)))
