"""Where Claude Code keeps things."""

import os
import sys
lazy import re

from agent_pacer import codec
from agent_pacer.record import Json


def config_folder() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(os.path.expanduser("~"), ".claude")


def managed_folder() -> str:
    folders = {"darwin": "/Library/Application Support/ClaudeCode", "win32": r"C:\Program Files\ClaudeCode"}
    return folders.get(sys.platform, "/etc/claude-code")


def managed_policy() -> str:
    return os.path.join(managed_folder(), "pacer.toml")


def session_folder(session: str) -> str:
    return os.path.join(config_folder(), "session-env", session)


def agent_transcript(lead_transcript: str, agent: str) -> str | None:
    """A subagent's transcript, once the client has begun its record."""
    folder = os.path.join(lead_transcript.removesuffix(".jsonl"), "subagents")
    runs = os.path.join(folder, "workflows")
    for place in (folder, *(os.path.join(runs, run) for run in (os.listdir(runs) if os.path.isdir(runs) else ()))):
        stem = os.path.join(place, f"agent-{agent}")
        if os.path.exists(f"{stem}.meta.json") or os.path.exists(f"{stem}.jsonl"):
            return f"{stem}.jsonl"
    return None


def agent_details(transcript: str) -> Json:
    """What the `.meta.json` beside a subagent's transcript says, under pacer's names."""
    try:
        with open(transcript.removesuffix(".jsonl") + ".meta.json", "rb") as file:
            meta = dict(codec.loads(file.read()))
    except OSError, ValueError, TypeError:
        return {}
    folder = os.path.basename(os.path.dirname(transcript))
    details = {
        "type": meta.get("spawnedAgentType") or meta.get("agentType"),  # a teammate's agentType is its name
        "description": meta.get("description"),
        "name": meta.get("name"),
        "parent": meta.get("parentAgentId"),
        "call": meta.get("toolUseId"),
        "run": folder if folder != "subagents" else None,
    }
    texts = {key: value for key, value in details.items() if isinstance(value, str) and value}
    return texts | {"background": meta.get("requestShape") == "background"}


def agent_worktree(folder: str) -> str | None:
    """The worktree that holds `folder`, if it is named as only an agent's is."""
    if "worktrees" not in folder:  # which spares most hook scripts the import
        return None
    name = r"agent-a[0-9a-f]{16}|wf_[0-9a-f]{8}-[0-9a-f]{3}-[0-9]+|pacer-[0-9a-f]{12}"
    found = re.match(rf"(.*[\\/]\.claude[\\/]worktrees[\\/](?:{name}))(?:[\\/]|$)", folder)
    return found[1] if found else None
