"""What `hooks/bridge.js` sends and is sent: one JSON object a line."""

from agent_pacer import events
from agent_pacer.answers import Answer
from agent_pacer.client import authorship, hooks, quota, responses
from agent_pacer.client.hooks import table, text
from agent_pacer.record import Json

# `prompt.submit`'s origins. An unclassified prompt is judged by its text, and any other is a machine's.
_AUTHORS: dict[str, events.Author] = dict.fromkeys(("composer", "bridge", "sdk", "slack-ping"), "person")
_AUTHORS["scheduled-trigger"] = "schedule"
_ENDINGS: dict[str, events.Ending] = {"aborted": "stopped", "error": "failed", "refusal": "failed"}


def parse(question: Json) -> events.Event | None:
    event = hooks.parse(question["e"]) if question["kind"] == "classic" else _own(question, table(question, "e"))
    if isinstance(event, events.BatchFinished | events.AgentEnded):
        event.billed = question.get("billed")
    if isinstance(event, events.BatchFinished) and (expected := table(question, "expected")):
        event.expected = _requesting(expected, expected["key"], hooks.origin(question["e"]))
    if event:
        event.transport = events.BRIDGE
    return event


def render(answer: Answer) -> Json:
    return {name: value for name, value in vars(answer).items() if value and name not in ("jobs", "outcomes")}


def _own(question: Json, e: Json) -> events.Event | None:
    # Some events concern a new agent, and come from its parent.
    asker = e.get("parentAgentId") if question["kind"] in ("spawn", "isolate") else e.get("agentId")
    base = hooks.origin({**question["session"], "agent_id": asker, **({"cwd": e["from"]} if "from" in e else {})})
    match question["kind"]:
        case "prompt":
            event = authorship.prompted(text(e, "text"), base)
            event.billed, event.interjected = question.get("billed"), "turnId" in e
            event.model, event.signed_in = text(question, "model") or None, bool(question.get("signed_in"))
            if (origin := text(table(e, "origin"), "kind")) not in ("", "unclassified"):
                event.author = _AUTHORS.get(origin, "machine")
            return event
        case "step":
            return _requesting(e, question["key"], base)
        case "stepped" | "compacted":
            response = table(question, "response")
            counts = table(response, "usage")
            usage = responses.usage_of(counts, text(counts, "model") or text(e, "model")) if counts else None
            return events.Responded(
                **base,
                key=question["key"],
                usage=usage,
                tools=[str(name) for name in question.get("tools", [])],
                was_cut=response.get("stopReason") == "max_tokens",
                advised=bool(response.get("serverToolUses")),
                compacted=question["kind"] == "compacted",
                whole=bool(response.get("stopReason", True)),
                said=text(response, "answer"),
                billed=question.get("billed"),
                readings=quota.from_bridge(question.get("rateLimits") or []),
            )
        case "tool":
            return events.ToolStarting(**base, tool=e["tool"], call=text(e, "tool_use_id"), input=table(e, "input"))
        case "workflow":
            arguments = {key: value for key, value in e.items() if key not in ("tool", "tool_use_id", "agentId")}
            return events.ToolStarting(**base, tool="Workflow", call=text(question, "call"), input=arguments)
        case "spawn" if not e.get("resume"):
            return events.Spawning(**base, call=text(e, "tool_use_id"), type=text(e, "subagentType"))
        case "spawned" if "@" in text(e, "agentId"):  # a teammate in a pane, which its own client records
            return None
        case "spawned" if e.get("agentId") and not e.get("resume"):
            return events.AgentStarted(
                **base,
                type=text(e, "subagentType"),
                description=text(e, "description"),
                name=text(e, "name") or None,
                parent=e.get("parentAgentId") or events.MAIN,
                call=text(e, "tool_use_id") or None,
                run=text(table(e, "workflow"), "runId") or None,
                background=bool(e.get("background")),
                task_bytes=len(text(e, "prompt").encode()),
                announced=True,
            )
        case "complete":
            ending = _ENDINGS.get(text(e, "reason"), "finished")
            return events.AgentEnded(**base, said=text(e, "answer"), ending=ending, unsent=question.get("unsent"))
        case "state":
            return events.Waiting(**base, began=e["status"] == "waiting") if e["status"] != "idle" else None
        case "compact":
            return events.Compacting(**base, key=question["key"], asked=e.get("trigger") == "manual")
        case "tick":
            return events.Tick(**base)
        case "decided":
            return events.Decided(**base, pause=text(e, "paused"), choice=text(e, "choice"))
        case "status":
            return events.StatusWanted(**base)
        case "isolate" if e["for"] == "agent":
            return events.WorktreeWanted(**base, name=e["name"], may_decline=True)
        case "inspect" if e.get("agentId"):
            return events.WorktreeInspected(**base, path=e["path"])
        case "release" if e.get("agentId"):
            return events.WorktreeReleased(**base, path=e["path"])
    return None


def _requesting(step: Json, key: str, base: Json) -> events.Requesting:
    level = text(step, "effort") or None  # a number is not sent
    return events.Requesting(**base, key=key, model=step["model"], effort=level, uncapped=bool(step.get("uncapped")))
