"""A client whose bridge is live. It asks the warm process what `hooks/*.js` would."""

import itertools
import json
import threading
from datetime import UTC, datetime

from agent_pacer.transport.server import Server
from tests.driver.client import Client

_TICK_SECONDS = 2.0  # the real one ticks five times as often, which would only slow a simulation
_PAUSED_TICK_SECONDS = 60.0
_ADMISSION_SECONDS = 1.0


def _rate_limits(headers):
    told = {name.removeprefix("anthropic-ratelimit-unified-"): value for name, value in headers.items()}
    return [
        {
            "kind": kind,
            "percentUsed": round(100 * float(told[f"{window}-utilization"]), 1),
            "resetsAt": datetime.fromtimestamp(int(told[f"{window}-reset"]), UTC).isoformat(),
        }
        for window, kind in (("5h", "five_hour"), ("7d", "seven_day"))
        if told
    ]


class BridgedClient(Client):
    ignores_caps = False
    dialog = None  # the tick that opened the latest one

    def open(self):
        self._answers, self._ids, self._upcoming, self._running = {}, itertools.count(), {}, {}
        self._caps = {}
        self._server = Server(self.engine, self._receive)
        self.status, self._arrival = None, threading.Condition()
        self._classic("SessionStart", self.lead, source="startup")
        self.simulation.start(self._ticks())

    def close(self):
        self._classic("SessionEnd", self.lead, reason="other")

    def ask(self, kind, e, **more):
        id_ = self._post(kind, e, **more)
        with self._arrival:  # a job answers from another thread
            assert self._arrival.wait_for(lambda: id_ in self._answers, timeout=60)
        return self._answers.pop(id_)

    def choose(self, choice):
        dialog, self.dialog = self.dialog, None
        self.ask("decided", {"paused": dialog["paused"], "choice": choice})

    def submit(self, text, by_person):
        origin = {"kind": "sdk" if by_person else "task-notification"}
        answer = self.ask("prompt", {"text": text, "origin": origin}, billed=self.usd)
        self.lead.news += answer.get("context", [])
        return answer.get("refusal")

    def request(self, agent):
        expected, terms, until = self._upcoming.get(agent.id) or ({"key": self._key()}, None, 0)
        step = {"agentId": agent.id, "model": agent.model, "effort": agent.effort}
        self._upcoming[agent.id] = (step | {"key": self._key()}, None, 0)
        if not terms or self.simulation.seconds >= until:
            terms = yield from self._await(agent, "step", step, key=expected["key"])
        if "refusal" in terms or agent.halted:
            agent.said = terms.get("refusal", "")
            return None
        agent.model = terms.get("model", agent.model)
        agent.effort = terms.get("effort", agent.effort)
        reply = yield from self._capped(agent, terms.get("cap", {"mode": "free"}))
        response = {"usage": reply.counts | {"model": agent.model}, "answer": reply.text, "stopReason": reply.ending}
        tools = [name for name, _ in reply.tools]
        figures = {"billed": self.usd, "rateLimits": _rate_limits(reply.headers)}
        counted = self.ask("stepped", step, key=expected["key"], response=response, tools=tools, **figures)
        agent.said = reply.text + counted.get("text", "") * bool(terms.get("last_word"))
        agent.news += counted.get("context", [])
        return reply

    def _capped(self, agent, cap):
        """A request gets the lowest cap of those under way, unless it has the variable to itself."""
        self._caps[agent.id] = cap
        lowest = min(one.get("tokens", 10**9) for one in self._caps.values())
        is_capped = any(one["mode"] in ("capped", "alone") for one in self._caps.values())
        tokens = cap.get("tokens") if cap["mode"] in ("alone", "bare") else lowest if is_capped else None
        reply = yield from self.send(agent, None if self.ignores_caps else tokens)
        del self._caps[agent.id]
        return reply

    def tool_starting(self, agent, call, name, arguments):
        e = {"agentId": agent.id, "tool": name, "tool_use_id": call, "input": arguments}
        return self.ask("tool", e).get("refusal") if name not in ("Glob", "Read") else None, arguments

    def batch_finished(self, agent, calls):
        expected = self._upcoming[agent.id][0]
        payload = self.payload("PostToolBatch", agent, tool_calls=calls)
        answer = yield from self._await(agent, "classic", payload, expected=expected, billed=self.usd)
        agent.news += answer.get("context", [])
        if answer.get("admitted"):
            self._upcoming[agent.id] = (expected, answer, self.simulation.seconds + _ADMISSION_SECONDS)

    def agent_starting(self, parent, child, call, arguments):
        e = {"parentAgentId": parent.id, "tool_use_id": call, "subagentType": arguments["subagent_type"]}
        e |= {"description": arguments["description"], "background": arguments["run_in_background"]}
        if refusal := self.ask("spawn", e).get("refusal"):
            return refusal
        self._running[child.id] = child
        self.ask("spawned", e | {"agentId": child.id})
        self._classic("SubagentStart", child, agent_type=arguments["subagent_type"])
        return None

    def agent_ended(self, agent):
        unsent = self._upcoming.pop(agent.id, [{}])[0].get("key")
        self.ask(
            "complete",
            {"agentId": agent.id, "answer": agent.said, "reason": "answer"},
            unsent=unsent,
            billed=None if agent.id else self.usd,
        )

    def call_returned(self, parent, child, call, arguments):
        pass

    def lead_ended(self, **fields):
        self._classic("Stop", self.lead, **fields)
        self.agent_ended(self.lead)

    def _await(self, agent, kind, e, **more):
        """For a question that may be held."""
        id_ = self._post(kind, e, **more)
        if id_ not in self._answers:
            yield lambda: id_ in self._answers or agent.halted
        return self._answers.pop(id_, {})

    def _ticks(self):
        while self.is_open:
            answer = self.ask("tick", {})
            self.status = answer.get("text")
            self.dialog = answer if "question" in answer else self.dialog
            for id_ in answer.get("overdue", []):
                self._running[id_].halted = True
            if "interruption" in answer:
                self.lead.halted = True
                self._notifications.append(answer["interruption"])
            yield _PAUSED_TICK_SECONDS if "paused" in answer else _TICK_SECONDS

    def _classic(self, name, agent, **fields):
        answer = self.ask("classic", self.payload(name, agent, **fields), billed=self.usd)
        agent.news += answer.get("context", [])
        return answer

    def _key(self):
        return f"{self.id} {next(self._ids)}"

    def _post(self, kind, e, **more):
        id_, session = next(self._ids), self.payload(kind)
        self._server.receive(json.dumps({"id": id_, "kind": kind, "session": session, "e": e, **more}).encode())
        return id_

    def _receive(self, line):
        answer = json.loads(line)
        self.messages += answer.get("messages", [])
        with self._arrival:
            self._answers[answer["id"]] = answer
            self._arrival.notify()
