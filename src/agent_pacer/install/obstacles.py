"""Settings that keep pacer from loading, or from counting."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
lazy import plistlib

from agent_pacer.client import layout, settings
from agent_pacer.record import Json

ASK = "Ask your administrator for `pacer install --scope managed`."
_BARE = {"--bare": "CLAUDE_CODE_SIMPLE", "--safe-mode": "CLAUDE_CODE_SAFE_MODE"}


def of_any_plugin(found: dict[str, Json], variables: dict[str, str], flags: list[str]) -> Iterator[tuple[str, str]]:
    """Each cause with its cure, for a client with those settings. A managed install is proof against them all."""
    for flag, name in _BARE.items():
        if flag in flags:
            yield f"{flag} loads no plugin", "Leave it out, or ask your administrator for a managed install."
        if str(settings.value(found, "env", name) or variables.get(name, "")).lower() in ("1", "true", "yes", "on"):
            yield f"{name} is set, so no plugin loads", "Unset it, or ask your administrator for a managed install."
    if settings.value(found, "disableAllHooks") is True:
        scope = next(scope for scope, keys in found.items() if keys.get("disableAllHooks") is True)
        yield f"disableAllHooks in the {scope} settings turns pacer off", "Remove it."
    if found.get("managed", {}).get("allowManagedHooksOnly") is True:
        yield "allowManagedHooksOnly in the managed settings turns pacer off", ASK


def of_skills_folder(managed: Json) -> Iterator[tuple[str, str]]:
    """For the plugin that a user or project install writes."""
    entry = {"source": "skills-dir"}
    instead = "Or run `pacer install --hooks-only`, which has weaker guarantees."
    if isinstance(allowed := managed.get("strictKnownMarketplaces"), list) and entry not in allowed:
        cure = f"Ask your administrator to add {json.dumps(entry)} to it, or for a managed install. {instead}"
        yield "strictKnownMarketplaces in the managed settings keeps pacer's plugin from loading", cure
    if isinstance(blocked := managed.get("blockedMarketplaces"), list) and entry in blocked:
        yield "blockedMarketplaces in the managed settings keeps pacer's plugin from loading", f"{ASK} {instead}"


def higher_source() -> tuple[str, Json] | None:
    """Managed settings that the client takes in place of the files in the managed folder, with where they are."""
    remote = Path(layout.config_folder(), "remote-settings.json")
    if keys := settings.read(remote):
        return f"the server-managed settings (cached in {remote})", keys
    if sys.platform == "darwin":
        for profile in Path("/Library/Managed Preferences").rglob("com.anthropic.claudecode.plist"):
            return f"the MDM profile {profile}", dict(plistlib.loads(profile.read_bytes()))
    if sys.platform == "win32":
        key = r"HKLM\SOFTWARE\Policies\ClaudeCode"
        found = subprocess.run(["reg", "query", key, "/v", "Settings"], capture_output=True, text=True)
        if found.returncode == 0:
            return f"the registry key {key}", settings.parse(found.stdout.partition("_SZ")[2])
    return None


def settings_in_force(project: str | Path) -> dict[str, Json]:
    higher = higher_source()
    return settings.scopes(project) | ({"managed": higher[1]} if higher else {})


def has_managed_install(found: dict[str, Json]) -> bool:
    return settings.value({"managed": found.get("managed", {})}, "enabledPlugins", "pacer@pacer") is True
