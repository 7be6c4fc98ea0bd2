"""Each finding in words: what happened, and one thing to change."""

from agent_pacer import wording

_TITLES = {
    ("cache-miss", "idle"): "Cache missed after idling past its life",
    ("cache-miss", "model-switch"): "Cache missed after a model switch",
    ("cache-miss", "compaction"): "Cache missed after a compaction",
    ("cache-miss", "changed-prompt"): "Cache missed as the start of the prompt changed",
    ("loop", "repeats"): "The same calls with the same results",
    ("loop", "failures"): "A long run of failing calls",
    ("large-result", "carried"): "A very large tool result, read again by later requests",
    ("large-context", "from-start"): "A context that was large from the start",
    ("large-context", "growth"): "A context that grew large",
}
_CHANGES = {
    "model-switch": "Choose the model before the work begins, or give the other model's part to a subagent.",
    "compaction": "Use /clear between tasks, so that there is less to compact.",
    "changed-prompt": "Set effort, fast mode and MCP servers before the work begins.",
    "failures": "Fix what the calls need, or tell the agent when to give up.",
    "carried": "Filter the output, or lower MAX_MCP_OUTPUT_TOKENS or CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS.",
    "from-start": "See what fills it with /context, and trim instructions, skills and MCP servers.",
    "growth": "Lower autoCompactWindow in settings, or split the task.",
}


def title(kind: str, cause: str) -> str:
    return _TITLES[kind, cause]


def fact(kind: str, cause: str, count: int, largest: float) -> str:
    size = f"{largest:.0f} in a row" if kind == "loop" else f"{wording.tokens(round(largest, -3))} tokens"
    detail = f"{count} times, up to {size}" if count > 1 else size + " a request" * (kind == "large-context")
    return f"{title(kind, cause)} ({detail})"


def change(cause: str, *, is_lead: bool, hour_cache: bool) -> str:
    if cause == "repeats":
        table = "[turn]" if is_lead else '[agent."*"]'
        return f"Set repeats = 10 under {table} in pacer.toml to stop such a loop."
    if cause == "idle" and hour_cache:
        return (
            "After a long break, start afresh with /clear." if is_lead else "Start a new agent in place of an old one."
        )
    if cause == "idle":
        return f'Set {"promptCacheTtl" if is_lead else "subagentPromptCacheTtl"} to "1h" in settings.'
    return _CHANGES[cause]
