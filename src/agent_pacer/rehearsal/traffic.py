"""Jobs of real shape, from a seed: mostly short responses with rare long ones, and prompts that grow and are cached.

The sizes follow those of public recordings, in which output has a median near 150 tokens and a 99th percentile
near 5,000, and a response's tools add a median of 180 tokens and a 99th percentile near 12,000.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Literal

from agent_pacer.record import Json
from agent_pacer.rehearsal.script import Reply, Request, ToolCall, delegate

CHARACTERS_PER_TOKEN = 3.5
_CACHE_SECONDS = 300
_TOKENS_PER_SECOND = 80
_LINE, _FILE_LINES = 1000, 30  # what the Read tool takes whole
_ASKED = re.compile(r"\[pacer\][^\[]*final report")


@dataclass
class Step:
    output: int
    added: int  # tokens, by its tools
    command: float = 0  # seconds that one of them runs for


@dataclass
class Conversation:
    steps: list[Step] = field(default_factory=list)
    report: int = 800
    opening: int | None = None  # tokens in its first prompt, if not what the client really sends
    done: int = 0
    requests: list[Request] = field(default_factory=list)
    ending: Literal["finished", "reported"] | None = None

    def usage(self, request: Request) -> Json:
        """As a prompt cache would have it."""
        last = self.requests[-1] if self.requests else None
        self.requests.append(request)
        cached, prompt = 0, self.opening or _tokens(json.dumps(request.body))
        if last:
            before = last.reply.counts
            cached = before["cache_read_input_tokens"] + before["cache_creation_input_tokens"]
            prompt = cached + before["output_tokens"] + _tokens(request.news)
            cached *= request.at - last.at < _CACHE_SECONDS and request.model == last.model
        return {"cache_read_input_tokens": cached, "cache_creation_input_tokens": prompt - cached}

    @property
    def was_cut(self) -> bool:
        return bool(self.requests) and self.requests[-1].reply.is_cut


def conversation(chance: Random) -> Conversation:
    verbosity = chance.lognormvariate(0, 0.6)  # some agents write much, and some little
    steps = [
        Step(
            output=min(18_000, 10 + round(verbosity * chance.lognormvariate(4.9, 1.25))),
            added=min(40_000, round(chance.lognormvariate(5.3, 1.8))),
        )
        for _ in range(16 if chance.random() < 0.6 else chance.randint(4, 15))
    ]
    return Conversation(steps, report=chance.randint(400, 1500))


class Job:
    """A lead starts `agents` agents and sums up. Call `keep_files_with` before it runs."""

    def __init__(self, agents: int, seed: int, *, stubborn: bool = False, speed: float = 1) -> None:
        chance = Random(seed)
        self.agents = {f"a{index}": conversation(chance) for index in range(agents)}
        self.lead, self.stubborn, self.speed = Conversation(), stubborn, speed
        self.options: Json = {}  # for each Agent call
        self._write: Callable[[str, str], object] = lambda name, text: name

    def keep_files_with(self, write: Callable[[str, str], object]) -> None:
        """`write` takes a file's name and text, and returns the path at which an agent can read it."""
        self._write = write

    def __call__(self, request: Request) -> Reply:
        if request.role == "main":
            starting = not any(one.reply.tools for one in self.lead.requests) and not _ASKED.search(request.news)
            calls = [delegate(name, **self.options) for name in self.agents] if starting else []
            return self._reply(self.lead, request, calls, 150 * len(calls) or self.lead.report)
        one = self.agents[request.role]
        was_reporting = one.ending is not None
        one.done -= one.was_cut and not was_reporting  # it tries the same again
        if one.done == len(one.steps) or ((was_reporting or _ASKED.search(request.news)) and not self.stubborn):
            one.ending = "finished" if one.done == len(one.steps) else "reported"
            return self._reply(one, request, [], one.report)
        step, one.done = one.steps[one.done], one.done + 1
        tools = self._reads(f"{request.role}-{len(one.requests)}", step.added)
        tools += [("Bash", {"command": f"sleep {step.command}"})] if step.command else []
        return self._reply(one, request, tools, step.output)

    def count(self, *endings: str) -> int:
        return sum(one.ending in endings and not one.was_cut for one in self.agents.values())

    @property
    def started(self) -> int:
        return sum(bool(one.requests) for one in self.agents.values())

    @property
    def lead_closed(self) -> bool:
        """Whether the lead answered after the last agent did."""
        moments = [request.at for one in self.agents.values() for request in one.requests]
        last = self.lead.requests[-1] if self.lead.requests else None
        return last is not None and last.at >= max(moments, default=0) and last.reply.ending == "end_turn"

    def _reply(self, one: Conversation, request: Request, tools: list[ToolCall], output: int) -> Reply:
        text = "" if tools else "A finding. " * int(output / 3.2)
        seconds = 2 + min(output, request.max_tokens) / _TOKENS_PER_SECOND
        return Reply(tools, text=text, output=output, usage=one.usage(request), delay=seconds / self.speed)

    def _reads(self, name: str, tokens: int) -> list[ToolCall]:
        text = "word " * max(1, int(tokens * CHARACTERS_PER_TOKEN / 5))
        lines = [text[at : at + _LINE] for at in range(0, len(text), _LINE)]
        files = (
            (f"{name}-{at}.txt", "\n".join(lines[at : at + _FILE_LINES])) for at in range(0, len(lines), _FILE_LINES)
        )
        return [("Read", {"file_path": str(self._write(*file))}) for file in files]


def _tokens(text: str) -> int:
    return int(len(text) / CHARACTERS_PER_TOKEN)
