"""Time as agents see it, and the moments at which a time limit acts."""

import time
lazy from collections.abc import Callable

from agent_pacer.record import Record

URGE = "Finishing sooner is better."


class Clock:
    """The machine's. A test passes in another."""

    def wall(self) -> float:
        return time.time()

    def steady(self) -> float:
        return time.monotonic()

    def wait(self, arrived: Callable[[], object], seconds: float) -> None:
        for _ in range(round(seconds * 100)):
            if arrived():
                return
            time.sleep(0.01)


class Span(Record):
    """Seconds used, out of those allowed."""

    elapsed: float
    allowed: float


def steady_now(*, wall: float, steady: float, started_wall: float, started_steady: float) -> float:
    """The time, as a turn counts it. The wall clock can be set back and the steady one stops in sleep."""
    return max(wall, started_wall + max(0.0, steady - started_steady))


def closing_time(allowed: float) -> float:
    """What is kept at the end of a turn's time for the lead's closing request."""
    return min(max(allowed / 10, 1.5), allowed / 4, 30.0)


def reporting_time(allowed: float) -> float:
    """How long before its deadline an agent is asked for its report."""
    return min(max(allowed / 10, 1.5), allowed / 4, 120.0)


def reading(elapsed: float, spans: list[Span], *, show: str, urge: bool) -> str | None:
    """The line that an agent is shown: the span with the least time left, or the turn's `elapsed`."""
    if show == "never" or (show == "budget" and not spans):
        return None
    if spans:
        tightest = min(spans, key=lambda span: span.allowed - span.elapsed)
        return f"elapsed {int(tightest.elapsed)}s / {tightest.allowed:.0f}s"
    return f"elapsed {int(elapsed)}s. {URGE}" if urge else f"elapsed {int(elapsed)}s"
