"""A budget for the Python Agent SDK."""

import dataclasses
import os
import warnings
from dataclasses import dataclass
from types import TracebackType
from typing import Self

lazy from claude_agent_sdk import ClaudeAgentOptions

from agent_pacer.errors import PacerError
from agent_pacer.record import Json
from agent_pacer.runner.job import NO_CLIENT, Job
lazy from agent_pacer.report import markdown


@dataclass(frozen=True)
class AgentReport:
    session: str
    id: str  # "main" for the lead
    type: str
    description: str
    model: str | None
    effort: str | None
    output_tokens: int
    usd: float
    seconds: float
    stopped_by: str | None
    wound_down_by: str | None


@dataclass(frozen=True)
class Report:
    usd: float
    output_tokens: int
    stopped_by: str | None
    verdict: str | None  # what a person should be told of the stop
    agents: list[AgentReport]
    sessions: list[Json] = dataclasses.field(repr=False)  # as `pacer report --json` has them

    def markdown(self) -> str:
        return markdown.render(self.sessions)


class Budget:
    """One limit over every client that is started with options from `apply`. Its time runs from when it is made.

    `amounts` are directives, such as "+$5 +10min". Prompts inside it carry none. Raises PacerError if they cannot
    be read, and on leaving a `with` block in which it was applied and no client reported to it.
    """

    def __init__(self, amounts: str) -> None:
        self._job, self._is_applied = Job(amounts, "Budget"), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        self._job.settle()
        if kind is None and not self._is_applied:
            warnings.warn("This Budget limited nothing: pass `budget.apply(options)` to the SDK.", stacklevel=2)
        elif kind is None and not self._job.standing().sessions:
            raise PacerError(NO_CLIENT)

    def apply(self, options: ClaudeAgentOptions | None = None) -> ClaudeAgentOptions:
        """A copy of the options, under this budget. Raises PacerError if such a client could not be limited."""
        if options is None:
            options = ClaudeAgentOptions()
        flags = [f"--{flag}" + ("" if value is None else f"={value}") for flag, value in options.extra_args.items()]
        flags += [f"--settings={options.settings}"] * bool(options.settings)
        flags += [] if options.setting_sources is None else [f"--setting-sources={','.join(options.setting_sources)}"]
        added = self._job.variables({**os.environ, **options.env}, flags, options.cwd or ".")
        self._is_applied = True
        return dataclasses.replace(options, env=options.env | added)

    @property
    def usd(self) -> float:
        return self._job.standing().usd

    @property
    def output_tokens(self) -> int:
        return self._job.standing().output_tokens

    @property
    def stopped_by(self) -> str | None:
        """The key of the limit that cut work short or was passed, such as "job.usd"."""
        return self._job.standing().stopped_by

    def report(self) -> Report:
        standing, sessions = self._job.standing(), self._job.described()
        names = [field.name for field in dataclasses.fields(AgentReport)]
        rows = (
            agent | {"session": session["id"], "effort": agent["effort"]["effective"]}
            for session in sessions
            for agent in session["agents"]
        )
        return Report(
            usd=standing.usd,
            output_tokens=standing.output_tokens,
            stopped_by=standing.stopped_by,
            verdict=" ".join(standing.verdicts) or None,
            agents=[AgentReport(**{name: row[name] for name in names}) for row in rows],
            sessions=sessions,
        )
