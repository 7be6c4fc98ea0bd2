"""Proving that a limit holds: the user's client, with a copy of their registration, against the scripted API."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from agent_pacer import places
from agent_pacer.client import settings
from agent_pacer.errors import PacerError
from agent_pacer.install import obstacles, plugin
from agent_pacer.install.finding import FAULT, NOTE, OK, Finding
from agent_pacer.install.registrations import from_marketplace, installed_sites
from agent_pacer.install.settings_file import SettingsFile
from agent_pacer.record import Json
from agent_pacer.rehearsal import runaway
from agent_pacer.rehearsal.stage import Stage

_SWITCHES = ("disableAllHooks", "enabledPlugins")
_REDIRECTING_KEYS = re.compile(r"apiKeyHelper|policyHelper|forceLogin|aws|gcp|.*[gG]ateway")
_REDIRECTING_VARIABLES = re.compile(r"ANTHROPIC_(?!.*MODEL)|CLAUDE_CODE_(USE_|OAUTH)|.*_PROXY$", re.I)


def prove(client: Path) -> Iterator[Finding]:
    if reason := _why_it_is_unsafe():
        yield Finding(NOTE, f"The proof was skipped: {reason}.", "Try `+5k` in a real session.")
        return
    with Stage(runaway.script, client=client) as stage:
        _copy_registration(stage)
        run = stage.claude(runaway.PROMPT, env={"PACER_BUDGET": runaway.DIRECTIVE})
        spent = stage.api.output_tokens
        sessions = json.loads(stage.pacer("report", "--json"))["sessions"]
    if sessions:
        live = "bridge is" if sessions[0]["transport"] == "bridge" else "hook scripts are"
        yield Finding(OK, f"The {live} live.")
    figures = f"{spent:,} output tokens under a limit of {runaway.LIMIT:,}"
    if not stage.api.of(runaway.ROLE):
        yield Finding(FAULT, f"The proof's agent never ran: {run.shown.strip()[:400]}", "Fix that, and run this again.")
    elif spent > runaway.LIMIT + 3 * runaway.RESPONSE:
        yield Finding(
            FAULT, f"A runaway agent was not stopped: {figures}.", "Follow the advice above, or run `pacer install`."
        )
    else:
        yield Finding(OK, f"A runaway agent was stopped at {figures}. The model was scripted, so that cost nothing.")


def _copy_registration(stage: Stage) -> None:
    """Only pacer's own hooks are copied: anyone else's would run for real."""
    targets = {"user": stage.home / ".claude", "project": stage.repo / ".claude"}
    copies: dict[str, Json] = {"user": {}, "project": {}}
    for scope, path in settings.files(places.project_root(".")):
        if scope != "managed":
            keys = settings.read(path)
            copies["user" if scope == "user" else "project"] |= {key: keys[key] for key in _SWITCHES if key in keys}
    for site in installed_sites():
        if site.scope in targets:
            for folder in site.plugins:
                shutil.copytree(folder, targets[site.scope] / "skills" / folder.name)
            try:
                copies[site.scope]["hooks"] = SettingsFile(site.settings).hooks(ours=True)
            except PacerError:
                continue  # the client cannot read it either
    if (installed := from_marketplace()) and not any(site.scope == "user" for site in installed_sites()):
        parts = shutil.ignore_patterns(".git", ".venv", plugin.MARKETPLACE)
        shutil.copytree(installed, targets["user"] / "skills" / "pacer", ignore=parts)
    for scope, keys in copies.items():
        stage.write(targets[scope] / "settings.json", plugin.as_json(keys).decode())
    # The client's own PATH decides whether a project's hooks find pacer.
    stage.env["PATH"] = os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path.home() / ".local/bin")])
    stage.env["PACER"] = settings.variable(settings.scopes(places.project_root(".")), "PACER") or ""


def _why_it_is_unsafe() -> str | None:
    """Managed settings apply in a throwaway home too."""
    for scope, path in settings.files("."):
        keys = settings.read(path) if scope == "managed" else {}
        variables = keys.get("env") if isinstance(keys.get("env"), dict) else {}
        found = [*filter(_REDIRECTING_KEYS.match, keys), *filter(_REDIRECTING_VARIABLES.match, variables or {})]
        if found:
            return f"{path} sets {found[0]}, which could send it to a real API"
    if higher := obstacles.higher_source():
        return f"it cannot be run under {higher[0]}"
    policy = places.managed_policy()
    if policy.is_file() and b"shared" in re.sub(rb"#.*", b"", policy.read_bytes()):
        return f"{policy} sets a shared budget, which would count the scripted spend"
    own_key = ["reg", "query", r"HKCU\SOFTWARE\Policies\ClaudeCode"]
    if sys.platform == "win32" and subprocess.run(own_key, capture_output=True).returncode == 0:
        return "a managed registry key could send it to a real API"
    return None
