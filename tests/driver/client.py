"""What Claude Code does with a model's answers, whichever way pacer hears of it."""

import functools
import itertools
import re
import uuid
from dataclasses import dataclass, field

from agent_pacer.client import responses
from agent_pacer.client.environment import Environment
from agent_pacer.effort.levels import traits
from agent_pacer.engine.core import Engine
from agent_pacer.prices import catalog, rates
from agent_pacer.rehearsal.script import Request

MODEL = "claude-sonnet-5-6"
_MOST_CUTS = 4
_numbers = itertools.count(1)


@dataclass
class Agent:
    role: str
    id: str | None = None  # None for the lead
    model: str = MODEL
    effort: str = "medium"
    step: int = 0
    news: list[str] = field(default_factory=list)
    calls: list[tuple] = field(default_factory=list)  # its last response's: id, name and input
    said: str = ""
    halted: bool = False


class SimulatedRequest(Request):
    step = 0


class _Processes(Environment):
    def __init__(self, variables, simulation):
        super().__init__(variables)
        self._simulation = simulation

    def start_of(self, pid):
        return next((one.started for one in self._simulation.clients if one.pid == pid and one.is_open), None)

    def await_exit(self):
        pass


@functools.cache
def _rates(model):
    return catalog.look_up(model, fast=False, at=1_800_000_000)


class Client:
    """A subclass tells pacer of each moment, in its transport's way, and obeys."""

    def __init__(self, simulation, *, attended=False, pid=None, env=None):
        self.simulation, self.id, self.pid = simulation, str(uuid.uuid4()), pid or 10**7 + next(_numbers)
        self.started, self.is_open = simulation.wall(), True
        self.transcript = simulation.project.parent / "transcripts" / f"{self.id}.jsonl"
        variables = {"CLAUDE_PID": str(self.pid), "CLAUDE_CODE_ENTRYPOINT": "cli" if attended else "sdk-cli"}
        self.engine = Engine(_Processes(variables | (env or {}), simulation), simulation)
        self.lead, self.usd, self.result, self.messages = Agent("main"), 0.0, "", []
        self._background, self._notifications = [], []

    @property
    def shown(self):
        return "\n".join([*self.messages, self.result])

    def payload(self, name, agent=None, **fields):
        base = {"session_id": self.id, "transcript_path": str(self.transcript), "cwd": str(self.simulation.project)}
        return {"hook_event_name": name, **base, **({"agent_id": agent.id} if agent and agent.id else {}), **fields}

    def session(self, *prompts):
        """A number among the prompts is a pause, in seconds."""
        self.open()
        for prompt in prompts:
            yield from self.turn(prompt) if isinstance(prompt, str) else [prompt]
        self.close()
        self.is_open = False
        self.engine.close()

    def turn(self, text):
        yield from self.prompt(text, by_person=True)
        while self._notifications or not self._is_alone():
            yield lambda: self._notifications or self._is_alone()
            if self._notifications:
                text, self._notifications = "\n".join(self._notifications), []
                yield from self.prompt(text, by_person=False)

    def prompt(self, text, *, by_person):
        self.lead.halted = False
        if refusal := self.submit(text, by_person):
            self.result = refusal
            return
        self.lead.news.insert(0, text)
        yield from self._run(self.lead)
        self.result = self.lead.said
        self.lead_ended(background_tasks=[] if self._is_alone() else [{}])

    def send(self, agent, max_tokens=None):
        """One request to the API. Returns its reply, with the usage that the API reports."""
        body = {"model": agent.model, "max_tokens": max_tokens or traits(agent.model).max_output, "messages": []}
        request = SimulatedRequest(body | {"output_config": {"effort": agent.effort}}, self.simulation.seconds)
        vars(request).update(role=agent.role, step=agent.step, news="\n".join(agent.news))
        reply = self.simulation.api.serve(request)
        agent.step, agent.news = agent.step + 1, []
        agent.calls = [(f"toolu_{next(_numbers)}", *tool) for tool in reply.tools]
        yield reply.delay
        self.usd += rates.cost(responses.usage_of(reply.counts, agent.model), _rates(agent.model))
        return reply

    def _is_alone(self):
        return all(ended() for ended in self._background)

    def _run(self, agent):
        cuts = 0
        while not agent.halted and cuts < _MOST_CUTS:
            reply = yield from self.request(agent)
            cuts = cuts + 1 if reply and reply.is_cut else 0
            if not reply or not (reply.tools or cuts):
                return
            if reply.tools:
                yield from self._use_tools(agent, agent.calls)

    def _use_tools(self, agent, calls):
        results = {}

        def use(call, name, arguments):
            denial, arguments = self.tool_starting(agent, call, name, arguments)
            results[call] = denial or (yield from self._tool(agent, call, name, arguments))

        if len(calls) == 1:
            yield from use(*calls[0])
        else:
            conditions = [self.simulation.start(use(*one)) for one in calls]
            yield lambda: all(ended() for ended in conditions)
        agent.news += [results[call] for call, _, _ in calls]
        keys = ("tool_use_id", "tool_name", "tool_input", "tool_response")
        if not agent.halted:
            yield from self.batch_finished(
                agent, [dict(zip(keys, (*one, results[one[0]]), strict=True)) for one in calls]
            )

    def _tool(self, agent, call, name, arguments):
        if name == "Agent":
            return (yield from self._delegate(agent, call, arguments))
        if name == "Bash" and (sleep := re.match(r"sleep ([\d.]+)", arguments["command"])):
            seconds = min(float(sleep[1]), arguments.get("timeout", 10**9) / 1000)
            until = self.simulation.seconds + seconds
            self.simulation.start(iter([seconds]))  # so that there is a moment at which it is over
            yield lambda: agent.halted or self.simulation.seconds >= until
        return self.simulation.api.files.get(arguments.get("file_path"), "ok")

    def _delegate(self, parent, call, arguments):
        role = arguments["prompt"].removeprefix("ROLE:")
        child = Agent(
            role, f"a{next(_numbers):016x}", model=parent.model, effort=arguments.get("effort", "medium"), news=[role]
        )
        if denial := self.agent_starting(parent, child, call, arguments):
            return denial

        def life():
            yield from self._run(child)
            self.agent_ended(child)

        def in_background():
            yield from life()
            self._notifications.append(f"<task-notification><task-id>{child.id}</task-id><summary>{child.said}")

        if arguments["run_in_background"]:
            self._background.append(self.simulation.start(in_background()))
        else:
            yield from life()
        self.call_returned(parent, child, call, arguments)
        return "launched" if arguments["run_in_background"] else child.said
