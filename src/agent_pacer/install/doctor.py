"""Checks of the set-up. Each finding that is not fine comes with its cure."""

import contextlib
import json
import os
import re
import shutil
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agent_pacer import __version__, places, wording
from agent_pacer.client import settings
from agent_pacer.effort import reasons
from agent_pacer.effort.levels import traits
from agent_pacer.errors import PacerError
from agent_pacer.install import scopes
from agent_pacer.install.plugin import SCRIPTS_PLUGIN
from agent_pacer.install.settings_file import SettingsFile
from agent_pacer.ledger import database, shared, spend
from agent_pacer.ledger.ledger import CAP_IGNORED, Ledger
from agent_pacer.policy import layers, listing
from agent_pacer.rehearsal.stage import Stage

OK, NOTE, FAULT = "ok", "note", "FAULT"
OLDEST_CLIENT, OLDEST_WITH_BRIDGE = (2, 1, 240), (2, 1, 358)


@dataclass
class Finding:
    level: str
    text: str
    cure: str = ""


def find_client() -> Path | None:
    found = shutil.which("claude")
    return Path(found).absolute() if found else None


def installed_sites() -> list[scopes.Site]:
    return [site for site in map(scopes.site, scopes.SCOPES) if site.receipt]


def examine(client: Path | None, project: Path) -> Iterator[Finding]:
    yield _client(client)
    yield from _registration()
    yield from _switches(project)
    yield from _policy(project)
    yield _ledger()
    yield from _caps(project)


def _client(client: Path | None) -> Finding:
    if client is None:
        return Finding(
            FAULT, "There is no `claude` on the PATH.", "Install Claude Code, or add its folder to the PATH."
        )
    with Stage(client=client) as stage:
        found = re.match(r"(\d+)\.(\d+)\.(\d+)", stage.run(client, "--version").stdout)
    if not found:
        return Finding(FAULT, f"{client} does not give its version.", "Reinstall Claude Code.")
    version = tuple(map(int, found.groups()))
    if version < OLDEST_CLIENT:
        return Finding(FAULT, f"Claude Code {found[0]} is older than pacer supports.", "Run `claude update`.")
    if version < OLDEST_WITH_BRIDGE:
        return Finding(
            NOTE, f"Claude Code {found[0]} may not load the bridge.", "Run `claude update` for exact limits."
        )
    return Finding(OK, f"Claude Code {found[0]}.")


def _registration() -> Iterator[Finding]:
    sites = installed_sites()
    if not sites:
        yield Finding(FAULT, "pacer is not registered.", "Run `pacer install`.")
    for site in sites:
        hooks_only = site.receipt.get("hooks_only", False)
        command = f"pacer install --scope {site.scope}{' --hooks-only' * hooks_only}"
        deploying = f"Ask your administrator to run `{command} --dest DIR` again, and to deploy DIR."
        again = deploying if site.scope == "managed" else f"Run `{command}` again."
        try:
            pool = site.settings.exists() and bool(SettingsFile(site.settings).hooks(ours=True).get("WorktreeCreate"))
            changes = scopes.installation(site, hooks_only=hooks_only, pool=pool)
        except PacerError as error:
            yield Finding(FAULT, str(error), "Fix it; Claude Code ignores a settings file that it cannot read.")
            continue
        if stale := [change.path for change in changes if change.needed and change.path.name != places.POLICY]:
            written = {*site.installed_files, site.settings}
            level = FAULT if any(path in written and not path.exists() for path in stale) else NOTE
            differs = f"differs from what pacer {__version__} here would write ({stale[0].name})"
            yield Finding(level, f"The {site.scope} registration, by {site.receipt.get('version')}, {differs}.", again)
        else:
            yield Finding(OK, f"Registered for the {site.scope} scope, in {site.folder}.")
    if len(sites) > 1:
        yield Finding(
            OK, "Claude Code loads one plugin named pacer, and lists the others under errors. That is harmless."
        )
    if [site.scope for site in sites] == ["project"]:
        yield Finding(NOTE, "A client started in a subfolder loads no project hooks.", "Run `pacer install` as well.")


def _switches(project: Path) -> Iterator[Finding]:
    managed = any(site.scope == "managed" for site in installed_sites())
    for scope, path in settings.files(project):
        keys = settings.read(path)
        if keys.get("disableAllHooks") is True and (scope == "managed" or not managed):
            yield Finding(FAULT, f"disableAllHooks in {path} turns pacer off.", "Remove it.")
        enabled = keys.get("enabledPlugins")
        for name in ("pacer@skills-dir", f"{SCRIPTS_PLUGIN}@skills-dir") if not managed else ():
            if isinstance(enabled, dict) and enabled.get(name) is False:
                yield Finding(
                    FAULT, f"enabledPlugins in {path} turns {name} off.", f"Run `claude plugin enable {name}`."
                )
        if scope == "managed" and not managed:
            ask = "Ask your administrator for `pacer install --scope managed`."
            if keys.get("allowManagedHooksOnly") is True:
                yield Finding(FAULT, f"allowManagedHooksOnly in {path} turns pacer off.", ask)
            if '"allowManagedModsOnly": true' in json.dumps(keys.get("pluginConfigs")):  # an option of a built-in
                yield Finding(NOTE, f"allowManagedModsOnly in {path} turns the bridge off, leaving the scripts.", ask)
    found = settings.scopes(project)
    if (settings.variable(found, "PACER") or "").lower() == "off":
        yield Finding(NOTE if managed else FAULT, "PACER=off turns off all but the managed layer.", "Unset PACER.")
    if level := settings.variable(found, "CLAUDE_CODE_EFFORT_LEVEL"):
        text = f"CLAUDE_CODE_EFFORT_LEVEL={wording.plain(level)} overrides every agent's definition and every call."
        yield Finding(NOTE, text, "Unset it, and use /effort or CLAUDE_CODE_SUBAGENT_EFFORT.")
    value = settings.variable(found, "MAX_THINKING_TOKENS")
    if value and (problem := reasons.thinking_problem(value, settings.lead_model(found))):
        yield Finding(
            NOTE, f"MAX_THINKING_TOKENS={wording.plain(value)} {problem}.", "Unset it, and set an effort level."
        )


def _caps(project: Path) -> Iterator[Finding]:
    unbounded = "so one long response for each running agent can pass a limit"
    model = settings.lead_model(settings.scopes(project))
    if not traits(model).adaptive:
        text = f"{wording.plain(model)} has a fixed thinking budget and its responses cannot be capped, {unbounded}."
        yield Finding(NOTE, text, "Use a model from version 4.6 on.")
    ledger = Ledger(str(places.data_folder()))
    with contextlib.suppress(sqlite3.Error, PacerError):  # which the ledger's own finding tells of
        if os.path.exists(ledger.path) and (at := ledger.fact(CAP_IGNORED).get("at")):
            text = f"On {spend.local_day(at)} Claude Code refused or ignored the cap on a response, {unbounded}."
            yield Finding(NOTE, text, "Ask your administrator for a managed install, with experimental betas left on.")


def _policy(project: Path) -> Iterator[Finding]:
    try:
        loaded = layers.load(project)
    except PacerError as error:
        yield Finding(FAULT, str(error), "Fix that; prompts are refused until then.")
        return
    sources = ", ".join(layer.source for layer in loaded)
    yield Finding(
        OK, f"The policy is valid: {sources}." if loaded else "There is no policy, so only directives set limits."
    )
    for warning in listing.idle_tables(loaded, str(project)):
        yield Finding(NOTE, warning, "Correct its name, or remove it.")
    if layer := layers.shared_layer(loaded):
        url, name = (layer.settings["shared"][key] for key in ("url", "name"))
        try:
            shared.exchange(url, name, "doctor", {spend.utc_day(0): {"tokens": 0, "usd": 0}})
            yield Finding(OK, f"The shared budget at {wording.redacted(url)} answers.")
        except PacerError as error:
            yield Finding(FAULT, str(error), f"Check the server, and shared.url in {layer.source}.")


def _ledger() -> Finding:
    ledger = Ledger(str(places.data_folder()))
    if not os.path.exists(ledger.path):
        return Finding(OK, f"The ledger will be made at {ledger.path}.")
    try:
        with ledger:
            sound = ledger.is_sound()
    except (sqlite3.Error, PacerError) as error:
        if not database.is_corrupt(error):
            return Finding(FAULT, database.explain(error, ledger.path) or str(error), "Then run `pacer doctor` again.")
        sound = False
    if not sound:
        return Finding(FAULT, f"The ledger at {ledger.path} is corrupt.", "Move it aside, and pacer starts a new one.")
    return Finding(OK, f"The ledger at {ledger.path} is sound.")
