"""Checks of the set-up. Each finding that is not fine comes with its cure."""

import contextlib
import json
import os
import re
import shutil
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from agent_pacer import places, wording
from agent_pacer.client import settings
from agent_pacer.effort import reasons
from agent_pacer.effort.levels import traits
from agent_pacer.errors import PacerError
from agent_pacer.install import obstacles, registrations
from agent_pacer.install.finding import FAULT, NOTE, OK, Finding
from agent_pacer.install.plugin import SCRIPTS_PLUGIN
from agent_pacer.ledger import database, shared, spend
from agent_pacer.ledger.ledger import CAP_IGNORED, Ledger
from agent_pacer.policy import addresses, layers, listing
from agent_pacer.policy.units import SPEND
from agent_pacer.rehearsal.stage import Stage

OLDEST_CLIENT, OLDEST_WITH_BRIDGE = (2, 1, 240), (2, 1, 358)


def find_client() -> Path | None:
    found = shutil.which("claude")
    return Path(found).absolute() if found else None


def examine(client: Path | None, project: Path) -> Iterator[Finding]:
    yield _client(client)
    yield from registrations.examine()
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


def _switches(project: Path) -> Iterator[Finding]:
    found = obstacles.settings_in_force(project)
    managed, sites = obstacles.has_managed_install(found), registrations.installed_sites()
    causes = [] if managed else list(obstacles.of_any_plugin(found, dict(os.environ), []))
    if managed and found["managed"].get("disableAllHooks") is True:
        causes.append(("disableAllHooks in the managed settings turns pacer off", "Remove it."))
    if not managed and any(site.scope == "user" and not site.receipt.get("hooks_only") for site in sites):
        causes += obstacles.of_skills_folder(found["managed"])
    for name in ("pacer@skills-dir", f"{SCRIPTS_PLUGIN}@skills-dir") if not managed else ():
        if settings.value(found, "enabledPlugins", name) is False:
            causes.append((f"enabledPlugins turns {name} off", f"Run `claude plugin enable {name}`."))
    yield from (Finding(FAULT, f"{cause}.", cure) for cause, cure in causes)
    if not managed and '"allowManagedModsOnly": true' in json.dumps(found["managed"].get("pluginConfigs")):
        text = "allowManagedModsOnly in the managed settings turns the bridge off, leaving the scripts."
        yield Finding(NOTE, text, obstacles.ASK)
    if not managed:
        text = "A client loads no pacer under --bare, or with other setting sources or another CLAUDE_CONFIG_DIR."
        yield Finding(NOTE, text, "In CI use `pacer run`, and in the Agent SDK use `agent_pacer.Budget`.")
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
        budgets = addresses.of_shared_budgets(loaded, str(project))
    except PacerError as error:
        yield Finding(FAULT, str(error), "Fix that; prompts are refused until then.")
        return
    sources = ", ".join(layer.source for layer in loaded)
    yield Finding(
        OK, f"The policy is valid: {sources}." if loaded else "There is no policy, so only directives set limits."
    )
    for warning in listing.idle_tables(loaded, str(project)):
        yield Finding(NOTE, warning, "Correct its name, or remove it.")
    yield from (_shared_budget(name, url) for name, url in budgets)


def _shared_budget(name: str, url: str) -> Finding:
    now = time.time()
    days = {spend.utc_day(now - ago * 86_400) for ago in range(7)}
    week = {day: {"tokens": 0.0, "usd": 0.0} for day in days if day >= spend.first_day("week", now, utc=True)}
    try:
        totals = shared.exchange(url, name, "doctor", week)
    except PacerError as error:
        return Finding(FAULT, str(error), "Prompts are refused until that is mended, or a total is known in an outage.")
    spans = {"today": [totals[spend.utc_day(now)]], "this week": list(totals.values())}
    used = (
        f"{' and '.join(unit.show(sum(day[unit.name] for day in days)) for unit in SPEND)} {span}"
        for span, days in spans.items()
    )
    return Finding(OK, f'The shared budget "{name}" at {wording.redacted(url)} has used {", ".join(used)}.')


def _ledger() -> Finding:
    ledger = Ledger(str(places.data_folder()))
    if not os.path.exists(ledger.path):
        nearest = next(filter(Path.exists, Path(ledger.path).parents))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            return Finding(FAULT, f"The ledger cannot be made at {ledger.path}.", f"Make {nearest} a writable folder.")
        return Finding(OK, f"The ledger can be made at {ledger.path}.")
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
