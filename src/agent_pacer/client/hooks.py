"""Command hooks' payloads and answers. Unknown events and fields are ignored."""

import os

from agent_pacer import events
from agent_pacer.answers import Answer
from agent_pacer.client.calls import digest, looks_failed
from agent_pacer.errors import MalformedEvent
from agent_pacer.record import Json
lazy from agent_pacer.client import authorship

MAX_EVENT_BYTES = 64 * 1024 * 1024

# The tools that hand in an agent's result, with the words that the client answers when it takes one.
_RECEIPTS = {
    "StructuredOutput": ("Structured output provided successfully",),
    "SubagentHandback": ("Report delivered", "Report received", '{"success":true'),
}
_RESULT_BYTES = 100  # that frame each result
_IMAGE_BYTES = 13_000  # as many as would make the tokens of the largest image
_AUTHORS: dict[str, events.Author] = {
    "loop_wakeup": "schedule",
    "schedule_wakeup": "schedule",
    "system": "machine",
    "poll_event": "machine",
}
_READ_ONLY_TOOLS = ("Read", "Grep", "Glob", "WebFetch", "WebSearch", "ToolSearch", "StructuredOutput")
_TAKE_CONTEXT = ("UserPromptSubmit", "SubagentStart", "PostToolBatch")


def origin(payload: Json) -> Json:
    """The fields that every event has."""
    session, agent = payload.get("session_id"), payload.get("agent_id") or events.MAIN
    for name in (session, agent):  # both become parts of paths
        if not isinstance(name, str) or not name or name.strip(".") == "" or any(c in name for c in "/\\\0\n $`;'\""):
            raise MalformedEvent("it has no usable session or agent id")
    transcript, cwd = text(payload, "transcript_path"), text(payload, "cwd") or os.getcwd()
    return {"session": session, "agent": agent, "transcript": transcript, "cwd": cwd}


def text(holder: Json, key: str) -> str:
    value = holder.get(key)
    return value.encode(errors="replace").decode().replace("\0", "") if isinstance(value, str) else ""


def table(holder: Json, key: str) -> Json:
    value = holder.get(key)
    return value if isinstance(value, dict) else {}


def tables(holder: Json, key: str) -> list[Json]:
    value = holder.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def parse(payload: object) -> events.Event | None:
    if not isinstance(payload, dict) or not isinstance(payload.get("hook_event_name"), str):
        raise MalformedEvent("it is not a hook event")
    base = origin(payload)
    match payload["hook_event_name"]:
        case "PostToolBatch":
            return _batch(payload, base)
        case "PreToolUse":
            tool, call, model = (text(payload, key) for key in ("tool_name", "tool_use_id", "model"))
            return events.ToolStarting(**base, tool=tool, call=call, input=table(payload, "tool_input"), model=model)
        case "PostToolUse" | "PostToolUseFailure":
            return _tool_finished(payload, base)
        case "UserPromptSubmit":
            event = authorship.prompted(text(payload, "prompt"), base)
            event.author, event.id = (
                _AUTHORS.get(text(payload, "source"), event.author),
                text(payload, "prompt_id") or None,
            )
            return event
        case "SubagentStart" if base["agent"] != events.MAIN:
            return events.AgentStarted(**base, type=text(payload, "agent_type"))
        case "Stop" | "SubagentStop" | "StopFailure":
            return _ended(payload, base)
        case "PermissionRequest":
            return events.Waiting(**base, began=True)
        case "MessageDisplay" if payload.get("final"):
            return events.Displaying(**base, text=text(payload, "delta"))
        case "SessionStart":
            source = payload.get("source")
            return events.SessionStarted(**base, continued=source in ("resume", "fork"), compacted=source == "compact")
        case "SessionEnd":
            return events.SessionEnded(**base, client_lives=payload.get("reason") in ("clear", "resume"))
        case "WorktreeCreate":
            return events.WorktreeWanted(**base, name=text(payload, "name"), may_decline=False)
        case "WorktreeRemove":
            return events.WorktreeReleased(**base, path=text(payload, "worktree_path"))
    return None


def _batch(payload: Json, base: Json) -> events.BatchFinished:
    calls = tables(payload, "tool_calls")
    made = ((text(call, "tool_name"), call.get("tool_input"), call.get("tool_response")) for call in calls)
    return events.BatchFinished(
        **base,
        calls=[text(call, "tool_use_id") for call in calls],
        delegations=[text(call, "tool_use_id") for call in calls if call.get("tool_name") == "Agent"],
        reported=any(_hands_in(call) for call in calls),
        read=sum(_size(call.get("tool_response")) + _RESULT_BYTES for call in calls),
        side_requests=sum(text(call, "tool_name") in events.SIDE_REQUEST_TOOLS for call in calls if _ran(call)),
        writes=any(call.get("tool_name") not in _READ_ONLY_TOOLS for call in calls),
        written=sum(len(str(call.get("tool_input", ""))) for call in calls),
        digest=digest(made) if calls else None,
        failed=all(looks_failed(call.get("tool_response")) for call in calls),
        model=text(payload, "model") or None,
        effort=text(table(payload, "effort"), "level") or None,
    )


def _hands_in(call: Json) -> bool:
    receipts, result = _RECEIPTS.get(text(call, "tool_name")), call.get("tool_response")
    if isinstance(result, list) and result and isinstance(result[0], dict):
        result = result[0].get("text")
    took_it = result is None or (isinstance(result, dict) and result.get("success") is True)
    return receipts is not None and (took_it or str(result).startswith(receipts))


def _ran(call: Json) -> bool:
    return not str(call.get("tool_response"))[:400].startswith(
        ("<tool_use_error>", "Permission", "[pacer]", "Claude requested")
    )


def _size(result: object) -> int:
    if isinstance(result, list):
        return sum(
            _size(block.get("text")) if "text" in block else _IMAGE_BYTES for block in result if isinstance(block, dict)
        )
    return len(str(result or "").encode(errors="replace"))


def _ended(payload: Json, base: Json) -> events.AgentEnded:
    event = events.AgentEnded(**base, sent_back=payload.get("stop_hook_active") is True)
    event.client_waits = payload["hook_event_name"] == "SubagentStop"
    if payload["hook_event_name"] == "StopFailure":
        event.ending, event.error = "failed", text(payload, "error")[:40] or None
    if payload["hook_event_name"] == "Stop":
        event.schedules = tuple(text(cron, "prompt") for cron in tables(payload, "session_crons"))
        event.alone = payload.get("background_tasks") == []
    return event


def _tool_finished(payload: Json, base: Json) -> events.ToolFinished:
    tool, milliseconds = payload.get("tool_name"), payload.get("duration_ms")
    succeeded = payload["hook_event_name"] == "PostToolUse"
    response = table(payload, "tool_response")
    ids = (text(response, key) for key in ("agentId", "runId", "teammate_id"))
    return events.ToolFinished(
        **base,
        call=text(payload, "tool_use_id"),
        seconds=milliseconds / 1000 if isinstance(milliseconds, int | float) and 0 < milliseconds < 1e12 else 0,
        started=next(filter(None, ids), None) if tool in ("Agent", "Workflow") else None,
        background=response.get("status") != "completed",
        ended=text(table(payload, "tool_input"), "task_id") if tool == "TaskStop" and succeeded else None,
    )


def render(name: str, answer: Answer) -> Json:
    """The hook's output. It never holds `allow`."""
    output: Json = {}
    specific: Json = {}
    if answer.messages:
        output["systemMessage"] = "\n".join(f"pacer: {message}" for message in answer.messages)
    if answer.context and name in _TAKE_CONTEXT:
        specific["additionalContext"] = "\n".join(answer.context)
    if answer.refusal and name == "UserPromptSubmit":
        output |= {"decision": "block", "reason": answer.refusal}
    elif answer.refusal and name == "PreToolUse":
        specific |= {"permissionDecision": "deny", "permissionDecisionReason": answer.refusal}
    elif answer.input and name == "PreToolUse":
        specific["updatedInput"] = answer.input
    elif answer.text and name == "MessageDisplay":
        specific["displayContent"] = answer.text
    if answer.halts and name in ("PreToolUse", "PostToolBatch", "Stop", "SubagentStop"):
        output |= {"continue": False, "stopReason": answer.refusal}
    return output | {"hookSpecificOutput": {"hookEventName": name, **specific}} if specific else output
