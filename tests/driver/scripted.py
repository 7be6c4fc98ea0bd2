"""A client with hook scripts alone. It writes transcripts, and gives each hook's payload to the engine."""

import json
import uuid
from collections import Counter
from datetime import UTC, datetime

from agent_pacer.client import hooks
from agent_pacer.transport import script
from tests.driver.client import Client

_BILL_KEYS = {
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "cache_read_input_tokens": "cacheReadInputTokens",
    "cache_creation_input_tokens": "cacheCreationInputTokens",
}


class ScriptedClient(Client):
    def open(self):
        self.totals = Counter(dict.fromkeys(_BILL_KEYS.values(), 0))
        (self.transcript.with_suffix("") / "subagents").mkdir(parents=True)
        self.hook("SessionStart", self.lead, source="startup")

    def close(self):
        self._write(self.lead, {"type": "cost-state", "totalCostUSD": self.usd, "modelUsage": {"all": self.totals}})
        self.hook("SessionEnd", self.lead, reason="other")

    def hook(self, name, agent, **fields):
        answer = script.respond(self.engine, json.dumps(self.payload(name, agent, **fields)).encode(), name, "driver")
        output = hooks.render(name, answer)
        specific = output.get("hookSpecificOutput", {})
        agent.news += filter(None, [specific.get("additionalContext")])
        agent.halted |= output.get("continue") is False
        self.messages += filter(None, [output.get("systemMessage"), name == "SessionEnd" and answer.text])
        return output | specific

    def submit(self, text, by_person):
        return self.hook("UserPromptSubmit", self.lead, prompt=text).get("reason")

    def request(self, agent):
        reply = yield from self.send(agent)
        agent.said = reply.text or agent.said
        self.totals.update({ours: reply.counts[theirs] for theirs, ours in _BILL_KEYS.items()})
        blocks = [{"type": "text", "text": reply.text}]
        blocks += [
            {"type": "tool_use", "id": call, "name": name, "input": arguments} for call, name, arguments in agent.calls
        ]
        message = {"id": uuid.uuid4().hex, "model": agent.model, "content": blocks, "usage": reply.counts}
        row = {"parentUuid": None, "type": "assistant", "message": message | {"stop_reason": reply.ending}}
        stamp = datetime.fromtimestamp(self.simulation.wall(), UTC).isoformat()
        self._write(agent, row | {"requestId": message["id"], "effort": agent.effort, "timestamp": stamp})
        return reply

    def tool_starting(self, agent, call, name, arguments):
        if name in ("Glob", "Read"):
            return None, arguments
        output = self.hook(
            "PreToolUse", agent, tool_name=name, tool_use_id=call, tool_input=arguments, model=agent.model
        )
        return output.get("permissionDecisionReason"), output.get("updatedInput", arguments)

    def batch_finished(self, agent, calls):
        self.hook("PostToolBatch", agent, tool_calls=calls, model=agent.model)
        yield from ()

    def agent_starting(self, parent, child, call, arguments):
        self.hook("SubagentStart", child, agent_type=arguments["subagent_type"])
        shape = "background" if arguments["run_in_background"] else "foreground"
        meta = {"agentType": arguments["subagent_type"], "description": arguments["description"], "toolUseId": call}
        meta |= {"parentAgentId": parent.id, "requestShape": shape}
        self._path(child).with_suffix(".meta.json").write_text(json.dumps(meta))

    def agent_ended(self, agent):
        if not agent.halted:
            self.hook("SubagentStop", agent)

    def call_returned(self, parent, child, call, arguments):
        response = {"agentId": child.id, "status": "async_launched" if arguments["run_in_background"] else "completed"}
        self.hook("PostToolUse", parent, tool_name="Agent", tool_use_id=call, tool_response=response)

    def lead_ended(self, **fields):
        if not self.lead.halted:
            shown = self.hook("MessageDisplay", self.lead, final=True, delta=self.result)
            self.result = shown.get("displayContent", self.result)
            self.hook("Stop", self.lead, **fields)

    def _path(self, agent):
        return self.transcript.with_suffix("") / f"subagents/agent-{agent.id}.jsonl" if agent.id else self.transcript

    def _write(self, agent, row):
        with self._path(agent).open("a") as file:
            print(json.dumps(row, separators=(",", ":")), file=file)
