"""The units that a limit can be in: how each is written, shown and measured."""

lazy from collections.abc import Callable
lazy from typing import Literal

from agent_pacer import wording
from agent_pacer.record import Record


class Unit(Record):
    name: str
    # Spend is summed from requests, time is read from the turn's clock, the counts are kept on their rows,
    # and quota comes from the client's readings.
    measure: Literal["spend", "time", "agents", "calls", "repeats", "quota"]
    largest: float
    show: Callable[[float], str]
    figure: Callable[[float], str]  # its number alone, for the status line
    example: str = "50"  # as a policy would have it
    prefix: str = ""  # which may stand before its number
    multiples: dict[str, int] | None = None  # by the letter after its number
    whole: bool = True
    least: int = 1  # of a whole unit
    noun: str = "limit"
    labelled: bool = True  # whether its figure needs its name after it
    directive: Callable[[float], str] | None = None


TOKENS = Unit(
    name="tokens",
    measure="spend",
    largest=10_000_000_000,
    show=lambda count: f"{wording.tokens(count)} output tokens",
    figure=wording.tokens,
    example='"500k" or 500000',
    multiples={"k": 1_000, "m": 1_000_000},
    directive=lambda count: f"+{max(count / 1000, 1):.0f}k",
)
USD = Unit(
    name="usd",
    measure="spend",
    largest=1_000_000,
    show=wording.dollars,
    figure=wording.dollars,
    example='5 or "$2.50"',
    prefix="$",
    whole=False,
    labelled=False,
    directive=lambda usd: f"+${max(usd, 1):.2f}",
)
TIME = Unit(
    name="time",
    measure="time",
    largest=30 * 86_400,
    show=wording.duration,
    figure=wording.duration,
    example='"90s", "20min" or "1h30m"',
    noun="time limit",
    labelled=False,
    directive=lambda seconds: f"+{max(seconds / 60, 1):.0f}min",
)
AGENTS = Unit(
    name="agents",
    measure="agents",
    largest=10**6,
    show=lambda count: wording.counted(count, "agent"),
    figure="{:.0f}".format,
)
TOOL_CALLS = Unit(
    name="tool_calls",
    measure="calls",
    largest=10**9,
    show=lambda count: wording.counted(count, "tool call"),
    figure="{:.0f}".format,
)
REPEATS = Unit(
    name="repeats",
    measure="repeats",
    largest=10**6,
    show=lambda count: wording.counted(count, "identical call"),
    figure="{:.0f}".format,
    example="10",
    least=2,
)


def _window(name: str, spelling: str, title: str) -> Unit:
    return Unit(
        name=name,
        measure="quota",
        largest=100,
        show=lambda points: f"{round(points, 1):g}% of {title}",
        figure=lambda points: f"{round(points, 1):g}%",
        example='"10%"',
        multiples={"%": 1},
        whole=False,
        directive=lambda points: f"+{min(max(points, 1), 100):.0f}%/{spelling}",
    )


FIVE_HOUR, WEEK = _window("five_hour", "5h", "the five-hour quota"), _window("week", "week", "the week's quota")

UNITS = {unit.name: unit for unit in (TOKENS, USD, TIME, AGENTS, TOOL_CALLS, REPEATS, FIVE_HOUR, WEEK)}
QUOTA = (FIVE_HOUR, WEEK)
SPEND = (TOKENS, USD)
