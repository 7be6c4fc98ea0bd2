"""Putting pacer's budget into a workflow script, in the call alone: no saved script is changed."""

import json
import os
import re
from pathlib import Path
lazy from typing import Literal

from agent_pacer.client import command_line, definitions, settings
from agent_pacer.record import Json
lazy from agent_pacer import atomic

_GUARD = re.compile(r";?/\* pacer \*/.*?/\* end of pacer \*/", re.S)
_READS_LEFT = re.compile(r"pacer\??\.left")
_META = re.compile(r"export\s+const\s+meta\s*=\s*(?=\{)")
_TOKEN = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`|[{}]""", re.S)


def guarded(call: Json, figures: Json | None, *, cwd: str, project: str) -> Json | None:
    """The call with `guard.js` in its script, or None where it should or must stay as it is.

    The client saves the script that it ran, so a call may bring an earlier guard. That is taken out.
    """
    script = _script(call, cwd, project)
    if script is None:
        return None
    changed = _GUARD.sub("", script)
    if figures and (end := _end_of_meta(changed)):
        if not (figures.get("atOnce") or _READS_LEFT.search(changed)):  # it would only add lines to the run's log
            figures = figures | {"countsDollars": False}
        source = Path(__file__).with_name("guard.js").read_text(encoding="utf-8")
        # On one line, so that errors keep their line numbers.
        code = " ".join(line.strip() for line in source.splitlines() if not line.lstrip().startswith("//"))
        changed = f"{changed[:end]};/* pacer */{code}({json.dumps(figures)});/* end of pacer */{changed[end:]}"
    if changed == script:
        return None
    return {key: value for key, value in call.items() if key not in ("name", "scriptPath")} | {"script": changed}


def agents_at_once() -> int:
    """How many of a workflow's agents the client runs at a time. It may be fewer in a container."""
    chosen = os.environ.get("CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS", "")
    return (chosen.isdecimal() and int(chosen)) or min(16, max(2, (os.cpu_count() or 0) - 2))


def spend_file(lead_transcript: str, turn: int) -> str:
    """A workflow script can read no file, but can run another script from this folder and take its result."""
    return os.path.join(lead_transcript.removesuffix(".jsonl"), "workflows", "scripts", f"pacer-spend-{turn}.js")


def write_spend(lead_transcript: str, turn: int, figures: Json) -> None:
    meta = json.dumps({"name": "pacer-spend", "description": "What has been spent"})
    atomic.write(
        Path(spend_file(lead_transcript, turn)), f"export const meta = {meta}\nreturn {json.dumps(figures)}\n".encode()
    )


def log_of(lead_transcript: str, run: str) -> list[str]:
    lines = settings.read(Path(lead_transcript.removesuffix(".jsonl"), "workflows", f"{run}.json")).get("logs")
    return [str(line) for line in lines] if isinstance(lines, list) else []


def runs_since(lead_transcript: str, since: float) -> list[tuple[str, str]]:
    """Each run's id and its saved script."""
    folder = Path(lead_transcript.removesuffix(".jsonl"))
    journals = (one for one in sorted(folder.glob("subagents/workflows/wf_*")) if one.stat().st_mtime >= since - 1)
    found = []
    for run in (journal.name for journal in journals):
        recorded = settings.read(folder / "workflows" / f"{run}.json").get("scriptPath")
        if script := recorded or next(folder.glob(f"workflows/scripts/*-{run}.js"), None):  # the client was ended first
            found.append((run, str(script)))
    return found


def forget_results(lead_transcript: str, run: str, agents: set[str]) -> None:
    """A run that is resumed takes each agent's result from its journal, and runs those that have none there."""
    journal = Path(lead_transcript.removesuffix(".jsonl"), "subagents", "workflows", run, "journal.jsonl")
    rows = journal.read_bytes().splitlines(keepends=True) if journal.is_file() else []
    kept = [row for row in rows if not (row.endswith(b"\n") and _is_result_of(json.loads(row), agents))]
    if kept != rows:
        atomic.write(journal, b"".join(kept), mode=0o600)


def _is_result_of(row: Json, agents: set[str]) -> bool:
    return row.get("type") == "result" and row.get("agentId") in agents


def verification(lead_transcript: str, run: str, worktree: str) -> Literal["passed", "failed", "unverified"] | None:
    """What a script such as /pacer:migrate's has logged of one worktree."""
    logged = log_of(lead_transcript, run)
    return next(
        (one for one in ("failed", "passed", "unverified") if f"Verification of {worktree}: {one}" in logged), None
    )


def _script(call: Json, cwd: str, project: str) -> str | None:
    if not (call.get("scriptPath") or call.get("name")):
        return script if isinstance(script := call.get("script"), str) else None
    name = str(call.get("scriptPath") or call["name"])
    if _has_permission_rule(name, project):  # which would not match the call once its script is inline
        return None
    if call.get("scriptPath"):
        return _read(Path(cwd, name))
    declares = re.compile(rf"""\bname["']?\s*:\s*["'`]{re.escape(name.rpartition(":")[2])}["'`]""")
    for folder in definitions.folders(name, project):
        for path in sorted(folder.glob("workflows/*.js")):
            if (script := _read(path)) and declares.search(script[: _end_of_meta(script)]):
                return script
    return None


def _has_permission_rule(name: str, project: str) -> bool:
    rules = json.dumps([scope.get("permissions") for scope in settings.scopes(project).values()])
    flags = ("--allowedTools", "--allowed-tools", "--disallowedTools", "--disallowed-tools")
    rules += " ".join(word for flag in flags for word in command_line.values(flag))
    return any(named == name or "*" in named for named in re.findall(r"Workflow\(([^)]*)\)", rules))


def _read(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError, ValueError:
        return None  # the client says what is wrong with it


def _end_of_meta(script: str) -> int:
    """`meta` is a pure literal, so strings and comments are all that can hide a brace. 0 if there is none."""
    start = _META.search(script)
    depth = 0
    for token in _TOKEN.finditer(script, start.end()) if start else ():
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    return 0
