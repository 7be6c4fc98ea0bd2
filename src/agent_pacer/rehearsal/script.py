"""What a scripted model is asked, and what it can answer."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from agent_pacer.record import Json

type ToolCall = tuple[str, Json]
USUAL_PROMPT = {"input_tokens": 10, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 50}
SIDE_REQUEST = "side"  # one of the client's own, such as for a session's title


@dataclass
class Reply:
    tools: list[ToolCall] = field(default_factory=list)
    text: str = ""
    output: int = 100
    usage: Json = field(default_factory=dict)  # replaces or adds to the fields that the API reports
    delay: float = 0.0  # seconds before the first byte
    stall: float = 0.0  # seconds between the last block and the final usage
    placeholder: bool = False  # the transcript never gets the final usage
    error: int | None = None  # an HTTP status to fail with
    breaks: bool = False  # the stream ends in an error before the final usage
    message_id: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    is_cut: bool = False  # by the request's `max_tokens`

    @property
    def counts(self) -> Json:
        return USUAL_PROMPT | {"output_tokens": self.output} | self.usage

    @property
    def ending(self) -> str:
        return "max_tokens" if self.is_cut else "tool_use" if self.tools else "end_turn"


@dataclass
class Request:
    body: Json
    at: float
    reply: Reply = field(default_factory=Reply)

    @cached_property
    def role(self) -> str:
        """Who asks: the name in the `ROLE:name` mark of the prompt that the conversation started with."""
        messages = self.body["messages"]
        forks = [message for message in messages if "<fork-boilerplate>" in json.dumps(message)]
        marks = re.findall(r"ROLE:([\w-]+)", json.dumps((forks or messages)[0]))
        has_tools = any(
            "input_schema" in tool for tool in self.body.get("tools", [])
        )  # a search has only the API's own
        return (marks[-1] if marks else "main") if has_tools else SIDE_REQUEST

    @property
    def step(self) -> int:
        """How many times this conversation's model has answered before."""
        return sum(message["role"] == "assistant" for message in self.body["messages"])

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def max_tokens(self) -> int:
        return int(self.body["max_tokens"])

    @property
    def effort(self) -> str | None:
        level = None
        for holder in (self.body, *self.body["messages"]):  # a message can change it in mid-conversation
            level = holder.get("output_config", {}).get("effort", level)
        return level

    @cached_property
    def news(self) -> str:
        """The text that has been added since the model last answered."""
        texts: list[str] = []
        for message in self.body["messages"]:
            texts = [] if message["role"] == "assistant" else [*texts, _text(message["content"])]
        return "\n".join(texts)


type Script = Callable[[Request], Reply]


def delegate(role: str, **options: object) -> ToolCall:
    """An Agent call, in the foreground unless `options` say otherwise."""
    call = {"description": role, "prompt": f"ROLE:{role}", "subagent_type": "general-purpose"}
    return "Agent", {**call, "run_in_background": False, **options}


def search() -> ToolCall:
    return "Glob", {"pattern": "*.py"}


def _text(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(_text(block.get("text") or block.get("content") or "") for block in content)
