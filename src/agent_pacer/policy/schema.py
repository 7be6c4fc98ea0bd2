"""The shape of one policy file."""

import unicodedata
from functools import partial
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from agent_pacer.effort.levels import LEVELS, rank
from agent_pacer.policy import amounts, units


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _lowered(value: object) -> object:
    return unicodedata.normalize("NFKC", value).strip().lower() if isinstance(value, str) else value


def checked_address(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("redis", "rediss", "unix") and parts.port != 0
        valid = valid and "@" not in parts.path + parts.query + parts.fragment  # a password that needs escaping
    except ValueError:  # its message can quote the password
        valid = False
    if not valid:
        raise ValueError('is not a Redis address; write it like "redis://host:6379", and percent-encode a password')
    return url


def _reader(unit: units.Unit) -> BeforeValidator:
    return BeforeValidator(partial(amounts.parse, unit))


_NUMBER_OR_TEXT = WithJsonSchema({"type": ["number", "string"], "exclusiveMinimum": 0})
_TEXT = WithJsonSchema({"type": "string"})
Tokens = Annotated[int, _reader(units.TOKENS), _NUMBER_OR_TEXT]
Dollars = Annotated[float, _reader(units.USD), _NUMBER_OR_TEXT]
Time = Annotated[int, _reader(units.TIME), _TEXT]
FiveHourShare = Annotated[float, _reader(units.FIVE_HOUR), _TEXT]
WeekShare = Annotated[float, _reader(units.WEEK), _TEXT]
Repeats = Annotated[int, _reader(units.REPEATS)]
Level = Annotated[Literal["low", "medium", "high", "xhigh", "max"], BeforeValidator(_lowered)]
Commands = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
Model = Annotated[str, BeforeValidator(_lowered), Field(pattern=r"^(haiku|sonnet|opus|fable|\S*[-:/._0-9]\S*)$")]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Spend(Table):
    tokens: Tokens | None = Field(default=None, description='Output tokens, such as "500k".')
    usd: Dollars | None = Field(default=None, description="Dollars, as the client counts them.")


class Quota(Table):
    five_hour: FiveHourShare | None = Field(
        default=None, description='Points of the five-hour quota of a subscription, such as "50%".'
    )
    week: WeekShare | None = Field(default=None, description='Points of its weekly quota, such as "10%".')
    at_limit: Annotated[Literal["stop", "pause"], BeforeValidator(_lowered)] | None = Field(
        default=None, description="Whether to wind the job down, or to hold it until it may go on."
    )


class Turn(Quota, Spend):
    time: Time | None = Field(default=None, description='A hard limit, such as "30min".')
    pace: Time | None = Field(default=None, description="The figure that the clock shows. It stops nothing.")
    agents: Annotated[int, _reader(units.AGENTS)] | None = Field(default=None, description="Agents started in all.")
    repeats: Repeats | None = Field(default=None, description="The lead's identical calls with identical results.")


class Agent(Spend):
    time: Time | None = Field(default=None, description='A hard limit, such as "10min".')
    tool_calls: Annotated[int, _reader(units.TOOL_CALLS)] | None = Field(default=None, description="Tool calls in all.")
    repeats: Repeats | None = Field(default=None, description="Identical calls with identical results, in a row.")
    effort: Level | None = Field(default=None, description="The level when nothing asks for one.")
    min_effort: Level | None = None
    max_effort: Level | None = None
    models: Annotated[list[Model], BeforeValidator(_listed), Field(min_length=1)] | None = Field(
        default=None,
        description="Families, full ids or a gateway's aliases. Any other model is replaced by one of these.",
    )

    def refined_by(self, other: Agent) -> Agent:
        return self.model_copy(update=other.model_dump(exclude_none=True))


class Clock(Table):
    show: Annotated[Literal["always", "budget", "never"], BeforeValidator(_lowered)] | None = None
    urge: bool | None = Field(default=None, description="With no time or pace, say that sooner is better.")


class Worktree(Table):
    setup: Commands | None = Field(default=None, description="Shell commands to run in each new worktree.")
    teardown: Commands | None = Field(default=None, description="Shell commands to run when a worktree goes.")
    pool: Annotated[int, Field(ge=0, le=32)] | None = Field(default=None, description="Worktrees to keep ready.")


class Notify(Table):
    command: str = Field(min_length=1, description="A shell command, which gets one JSON object for each event.")


class Shared(Table):
    url: Annotated[str, AfterValidator(checked_address)] | None = Field(
        default=None, description="A Redis address. Without it, PACER_SHARED_URL is used."
    )
    name: str = Field(pattern=r"^[\w.-]{1,64}$", description="Machines that use one name share one budget.")
    day: Spend | None = None
    week: Spend | None = None


class Policy(Table):
    """A pacer policy file."""

    turn: Turn | None = None
    session: Spend | None = None
    day: Spend | None = None
    week: Spend | None = None
    quota: Quota | None = Field(default=None, description="Lines that the whole account is not to cross.")
    agent: dict[str, Agent] = Field(default_factory=dict, description='By agent type; "*" is every subagent.')
    clock: Clock | None = None
    worktree: Worktree | None = None
    shared: Shared | None = None
    notify: Notify | None = None

    @field_validator("agent", mode="before")
    @classmethod
    def _ignore_case(cls, tables: Any) -> Any:
        if not isinstance(tables, dict):
            return tables
        lowered = {name.lower(): table for name, table in tables.items()}
        if len(lowered) < len(tables):
            raise ValueError("has two tables whose names differ only in case; merge them")
        return lowered

    @model_validator(mode="after")
    def _bounds_agree(self) -> Self:
        for name in self.agent:
            table = self.for_agent(name)
            low, high = table.min_effort or LEVELS[0], table.max_effort or LEVELS[-1]
            if rank(low) > rank(high):
                raise ValueError(f'agent."{name}".min_effort ({low}) is above its max_effort ({high}); change one')
            if (own := self.agent[name].effort) and not rank(low) <= rank(own) <= rank(high):
                raise ValueError(f'agent."{name}".effort ({own}) is outside its min_effort or max_effort; change one')
        return self

    def for_agent(self, name: str) -> Agent:
        """`*`, refined by the table for the bare name, and then by the one for `plugin:name`."""
        table = Agent()
        for key in ("*", name.rpartition(":")[2], name):
            if key in self.agent:
                table = table.refined_by(self.agent[key])
        return table
