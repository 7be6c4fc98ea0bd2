"""Effort's sources and switches, in words."""

from agent_pacer.effort.chain import Surroundings
from agent_pacer.effort.levels import traits

SOURCES = {
    "locked": "lockedEffortLevel in managed settings",
    "policy": "pacer's policy",
    "env": "CLAUDE_CODE_EFFORT_LEVEL",
    "fork": "the forked parent",
    "call": "the call",
    "definition": "the agent's definition",
    "parent": "the parent agent",
    "subagent-env": "CLAUDE_CODE_SUBAGENT_EFFORT",
    "session": "the session's effort",
    "settings": "effortLevel in settings",
    "model-default": "the model's default",
    "unknown": "something that pacer cannot see",
}
IGNORED_FOR_LEAD = "this version of Claude Code ignores a definition's effort for the lead"
_THINKING_RANGE = (1_024, 31_999)


def departure(source: str, lowered_by: str | None, model: str) -> str:
    """Why an agent did not run at the level that was asked."""
    causes = [] if source in ("call", "definition") else [f"{SOURCES[source]} overrides it"]
    causes += {"cap": ["maxEffortLevel caps it"], "model": [f"{model} lacks that level"]}.get(lowered_by or "", [])
    return ", and ".join(causes) or f"{model} takes no such level"


def thinking_problem(value: str, model: str) -> str | None:
    """How `MAX_THINKING_TOKENS` does not do what it says, on this model."""
    low, high = _THINKING_RANGE
    if not value.isdecimal():
        return "is not a whole number"
    if traits(model).adaptive:
        return f"does nothing on {model}, which decides for itself how much to think"
    if int(value) and not low <= int(value) <= high:
        return f"is held to {min(max(int(value), low), high):,} on {model}; the range is {low:,} to {high:,}"
    return None


def switches(around: Surroundings, model: str) -> list[str]:
    """What the things that people take for effort really do."""
    thinking = (
        f"is not set, and would {'do nothing' if traits(model).adaptive else 'set the thinking budget'} on {model}"
    )
    if (value := around.max_thinking_tokens) is not None:
        effect = "turns thinking off" if value == "0" else "sets the thinking budget"
        thinking = f"({value}) {thinking_problem(value, model) or f'{effect} on {model}'}"
    return [
        f"MAX_THINKING_TOKENS {thinking}.",
        "The ultrathink keyword only adds a reminder to the prompt. It changes no level.",
        f"ultracode is {'on' if around.ultracode else 'off'} for the session. As a setting or a keyword it invites "
        "workflows and changes no level; `--effort ultracode` also means xhigh.",
    ]
