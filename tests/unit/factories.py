"""Transcript rows and hook payloads, and an engine to give them to."""

import json
import time
from datetime import UTC, datetime

from agent_pacer import codec, places
from agent_pacer.client import hooks
from agent_pacer.engine.core import Engine
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.report import recorded
from agent_pacer.transport import script


def row(id_="msg_1", output=100, *, request=None, content=None, stop="end_turn", model="claude-sonnet-5-6", **usage):
    message = {
        "id": id_,
        "model": model,
        "content": content or [{"type": "text", "text": id_}],
        "stop_reason": stop,
        "usage": {"input_tokens": 10, "output_tokens": output, **usage},
    }
    stamp = datetime.fromtimestamp(time.time(), UTC).isoformat()
    fields = {"parentUuid": None, "type": "assistant", "message": message, "requestId": request or f"req_{id_}"}
    return json.dumps(fields | {"timestamp": stamp}) + "\n"


def user_row(text="result"):
    return json.dumps({"parentUuid": None, "type": "user", "message": {"role": "user", "content": text}}) + "\n"


class Hooks:
    """One session's hook scripts, without the processes."""

    def __init__(self, folder, session="s1"):
        self.folder, self.session, self.transcript = folder, session, folder / f"{session}.jsonl"

    def append(self, text, agent=None):
        path = self.folder / self.session / "subagents" / f"agent-{agent}.jsonl" if agent else self.transcript
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(text)

    def raw(self, name, content):
        engine = Engine()
        answer = script.respond(engine, content, name, "test")
        engine.close()
        return json.loads(codec.dumps(hooks.render(name, answer)))

    def fire(self, name, /, **fields):
        base = {"session_id": self.session, "transcript_path": str(self.transcript), "cwd": str(self.folder)}
        return self.raw(name, json.dumps({"hook_event_name": name, **base, **fields}).encode())

    def prompt(self, text="go"):
        return self.fire("UserPromptSubmit", prompt=text)

    def batch(self, **fields):
        return self.fire("PostToolBatch", tool_calls=[], **fields)

    def report(self):
        ledger = Ledger(str(places.data_folder()))
        return recorded.describe(ledger, ledger.session(self.session))
