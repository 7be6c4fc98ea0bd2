"""The bridge's warm process: questions on standard input, answers on standard output, in any order."""

import gc
import importlib
import os
import sys
lazy import contextlib
lazy import json
lazy import threading
lazy from collections.abc import Callable

from agent_pacer import codec, events
from agent_pacer.answers import Answer
from agent_pacer.client import hooks
from agent_pacer.errors import MalformedEvent
lazy from agent_pacer import faults
lazy from agent_pacer.client import bridge
lazy from agent_pacer.engine.core import Engine
lazy from agent_pacer.transport import relay

_FEW = 3
_NEEDED_FIRST = ("core", "on.session", "on.agent", "on.prompt", "on.request")


class Server:
    def __init__(self, engine: Engine, write: Callable[[bytes], object]) -> None:
        self._engine, self._write = engine, write
        self._held: dict[int, events.Event] = {}
        self._writing = threading.Lock()
        self._relay: str | None = None
        self._unsent: Answer | None = None  # a held request's, which may be the one that began a pause

    def receive(self, line: bytes) -> None:
        question = codec.loads(line)
        try:
            event = bridge.parse(question)
        except (MalformedEvent, KeyError, TypeError, ValueError) as error:
            if question["kind"] == "step":  # dying makes the bridge treat this as the failure that it is
                raise
            answer = Answer()
            answer.messages.append(f"An event was skipped. {faults.describe(error, self._engine.data_folder)}")
            self._reply(question["id"], answer)
            return
        if event is None:
            self._reply(question["id"], Answer())
            return
        if isinstance(event, events.AgentEnded):
            self._drop_held(event.agent)
        self._answer(question["id"], event, wants_relay=bool(question.get("wants_relay")))
        if isinstance(event, events.WorktreeWanted):  # the code for worktrees loads while the client makes the worktree
            threading.Thread(
                target=importlib.import_module, args=("agent_pacer.worktrees.keeper",), daemon=True
            ).start()
        if isinstance(event, events.Responded | events.AgentEnded | events.Tick | events.Decided):  # each can make room
            self._retry_held()

    def close(self) -> None:
        self._engine.close()

    def _retry_held(self) -> None:
        """If a few are held again, there is no room for the rest either. Those few go to the back."""
        refused = 0
        for id_ in list(self._held):
            self._answer(id_, self._held.pop(id_))
            if (refused := refused + (id_ in self._held)) == _FEW:
                return

    def _answer(self, id_: int, event: events.Event, *, wants_relay: bool = False) -> None:
        answer = self._engine.handle(event)
        if wants_relay:
            answer.relay = self._relay = self._relay or relay.start(event.session)
        if self._unsent:
            answer.carry(self._unsent)
        self._unsent = answer if answer.held else None
        if answer.held:
            event.repeated = True
            self._held[id_] = event
            return
        if answer.jobs:  # git must not hold up other agents' requests
            threading.Thread(target=self._finish, args=(id_, answer, event), daemon=True).start()
        else:
            self._reply(id_, answer)

    def _drop_held(self, agent: str) -> None:
        """The agent was interrupted while its request was held."""
        for id_ in [id_ for id_, request in self._held.items() if request.agent == agent]:
            del self._held[id_]
            answer = Answer()
            answer.refusal = "[pacer] Not sent."
            self._reply(id_, answer)

    def _finish(self, id_: int, answer: Answer, event: events.Event) -> None:
        self._engine.do_jobs(answer, event)
        self._reply(id_, answer)

    def _reply(self, id_: int, answer: Answer) -> None:
        line = json.dumps({"id": id_, "limited": self._engine.limited, **bridge.render(answer)})
        with self._writing:
            self._write(line.encode() + b"\n")


def _greet(line: bytes, write: Callable[[bytes], object]) -> bool:
    """The client waits for the answer to its greeting, so the engine loads after that, while the client starts."""
    question = codec.loads(line)
    if question["kind"] != "hello":
        return False
    write(codec.dumps({"id": question["id"]}) + b"\n")
    with contextlib.suppress(ImportError):  # which the first event that needs it tells of
        for name in _NEEDED_FIRST:
            importlib.import_module(f"agent_pacer.engine.{name}")
    return True


def serve() -> None:
    def write(line: bytes) -> None:
        sys.stdout.buffer.write(line)
        sys.stdout.flush()

    def read() -> bytes:
        return sys.stdin.buffer.readline(hooks.MAX_EVENT_BYTES)

    if (line := read()) and _greet(line, write):
        line = read()
    server = Server(Engine(), write)
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    try:
        while line:
            server.receive(line)
            line = read()
    finally:
        server.close()
    os._exit(0)
