"""Claude Code's settings, as the running client sees them. A file that it would ignore is ignored here."""

import json
import os
from pathlib import Path

from agent_pacer.client import command_line, layout
from agent_pacer.effort import models
from agent_pacer.effort.chain import AUTO, Surroundings
from agent_pacer.effort.levels import LEVELS
from agent_pacer.effort.models import ALIASES, canonical
from agent_pacer.record import Json

_EFFORT_KEYS = ("effortLevel", "maxEffortLevel", "lockedEffortLevel")


def files(project: str | Path) -> list[tuple[str, Path]]:
    """Each settings file with its scope, weakest first."""
    managed = Path(layout.managed_folder())
    return [
        ("user", Path(layout.config_folder(), "settings.json")),
        ("project", Path(project, ".claude", "settings.json")),
        ("local", Path(project, ".claude", "settings.local.json")),
        ("managed", managed / "managed-settings.json"),
        *(("managed", fragment) for fragment in sorted(managed.glob("managed-settings.d/*.json"))),
    ]


def read(path: Path) -> Json:
    try:
        return parse(path.read_text(encoding="utf-8-sig"))
    except OSError, ValueError:
        return {}


def scopes(project: str | Path) -> dict[str, Json]:
    """The settings of each scope, strongest first."""
    found: dict[str, Json] = {scope: {} for scope in ("managed", "flag", "local", "project", "user")}
    for scope, path in files(os.environ.get("CLAUDE_PROJECT_DIR") or project):
        found[scope] |= read(path)
    return found | {"flag": from_flags(command_line.values("--settings"), project)}


def from_flags(values: list[str], project: str | Path) -> Json:
    """Each value of `--settings` is JSON, or names a file."""
    return {key: one for given in values for key, one in (parse(given) or read(Path(project, given))).items()}


def value(settings: dict[str, Json], *keys: str) -> object:
    """The strongest scope's value at a path of keys."""
    for scope in settings.values():
        found: object = scope
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        if found is not None:
            return found
    return None


def variable(settings: dict[str, Json], name: str) -> str | None:
    found = value(settings, "env", name) or os.environ.get(name)
    return str(found).strip() if found else None


def surroundings(settings: dict[str, Json], flag: str | None) -> Surroundings:
    """`flag` is the value of `--effort`."""
    forced = (variable(settings, "CLAUDE_CODE_EFFORT_LEVEL") or "").lower()
    return Surroundings(
        settings={scope: _effort_keys(keys) for scope, keys in settings.items()},
        env=AUTO if forced in ("auto", "unset") else _level(forced),
        subagent_env=_level(variable(settings, "CLAUDE_CODE_SUBAGENT_EFFORT")),
        flag="xhigh" if flag == "ultracode" else _level(flag),
        ultracode=flag == "ultracode" or value(settings, "ultracode") is True,
        pins=_pins(settings),
        pricing=pricing if isinstance(pricing := settings.get("managed", {}).get("modelPricing"), dict) else None,
        max_output=int(most)
        if (most := variable(settings, "CLAUDE_CODE_MAX_OUTPUT_TOKENS") or "").isdecimal()
        else None,
        max_thinking_tokens=variable(settings, "MAX_THINKING_TOKENS"),
    )


def full_model(name: str) -> str:
    alias = name.lower().removesuffix("[1m]")
    return os.environ.get(f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL") or ALIASES[alias] if alias in ALIASES else name


def resumed_model(name: str, last: str | None) -> str:
    """An older client takes an alias for an older model, which only the conversation's last response names."""
    return last if last and models.read(last).family == name.lower().removesuffix("[1m]") else full_model(name)


def lead_model(settings: dict[str, Json]) -> str:
    """Unless the command line or `/model` names another."""
    return full_model(str(variable(settings, "ANTHROPIC_MODEL") or value(settings, "model") or "opus"))


def subagent_model(called: str | None, defined: str | None, parents: str) -> str:
    named = (name for name in (called, defined, os.environ.get("CLAUDE_CODE_SUBAGENT_MODEL")) if name)
    name = next(named, "inherit")
    return parents if name == "inherit" else full_model(name)


def parse(content: str) -> Json:
    try:
        parsed = json.loads(content)
    except ValueError, RecursionError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _pins(settings: dict[str, Json]) -> dict[str, str]:
    pinned = {variable(settings, f"ANTHROPIC_DEFAULT_{family.upper()}_MODEL"): name for family, name in ALIASES.items()}
    if isinstance(overrides := value(settings, "modelOverrides"), dict):
        pinned |= {str(own): name for name, own in overrides.items()}
    return {own.lower(): name for own, name in pinned.items() if own and not models.read(own).version}


def _level(word: object) -> str | None:
    return word.lower() if isinstance(word, str) and word.lower() in LEVELS else None


def _effort_keys(keys: Json) -> Json:
    found: Json = {key: keys[key] for key in _EFFORT_KEYS if keys.get(key) in LEVELS}
    if isinstance(by_model := keys.get("modelSettings"), dict):
        tables = ((name, table) for name, table in by_model.items() if isinstance(table, dict))
        found["modelSettings"] = {canonical(name): _effort_keys(table) for name, table in tables}
    return found
