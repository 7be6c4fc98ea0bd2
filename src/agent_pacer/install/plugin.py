"""The plugin's files, and the hooks that go in settings."""

import json
import os
import shlex
import sys
from pathlib import Path

import click

from agent_pacer.bundle import PACKAGE, source
from agent_pacer.client import settings
from agent_pacer.record import Json

_PARTS = (".claude-plugin", "agents", "hooks", "skills")
_MANIFEST = ".claude-plugin/plugin.json"
_HOOKS_FILE = "hooks/hooks.json"
MARKETPLACE = "marketplace.json"
LAUNCHER = "hooks/run"
SCRIPTS_PLUGIN = "pacer-scripts"


def manifest() -> Json:
    return dict(json.loads((source() / _MANIFEST).read_bytes()))


def files(*, bridge: bool) -> dict[str, bytes]:
    """The plugin with no scripts registered: they go in settings, or in a plugin of their own."""
    root = source()
    paths = sorted(path for part in _PARTS for path in (root / part).rglob("*") if path.is_file())
    found = {path.relative_to(root).as_posix(): path.read_bytes() for path in paths if path.name != MARKETPLACE}
    if not bridge:
        return {name: content for name, content in found.items() if name != _HOOKS_FILE and not _is_bridge(name)}
    return found | {_HOOKS_FILE: as_json({"modules": json.loads(found[_HOOKS_FILE])["modules"]})}


def scripts_plugin() -> dict[str, bytes]:
    """A second plugin, beside the first, because the bridge can leave out another plugin's hooks and not its own."""
    purpose = "pacer's hook scripts, for where its bridge does not load"
    identity = manifest() | {"name": SCRIPTS_PLUGIN, "description": purpose, "dependencies": ["pacer"]}
    hooks = script_hooks(f"${{CLAUDE_PLUGIN_ROOT}}/../pacer/{LAUNCHER}", makes_worktrees=False)
    contents: dict[str, Json] = {_MANIFEST: identity, _HOOKS_FILE: {"hooks": hooks}}
    return {name: as_json(content) for name, content in contents.items()}


def is_scripts_plugin(folder: Path) -> bool:
    found = settings.read(folder / _MANIFEST)
    return (found.get("name"), found.get("dependencies")) == (SCRIPTS_PLUGIN, ["pacer"])


def runtime(*, managed: bool, cure: str) -> bytes:
    """Tells `hooks/run` which Python has pacer, whatever the client's PATH."""
    sites = [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    libraries = dict.fromkeys([str(PACKAGE.parent), str(Path(click.__file__).parents[1]), *sites])
    values = {
        "python": sys.executable,
        "package": str(PACKAGE),
        "libraries": "\n".join(libraries),
        "managed": "yes" if managed else "",
        "cure": cure,
    }
    return "".join(f"{name}={shlex.quote(value)}\n" for name, value in values.items()).encode()


def script_hooks(launcher: str, *, makes_worktrees: bool, portable: bool = False) -> Json:
    """The plugin's own hooks, run through `launcher`. `portable` ones are shared with other machines."""
    hooks: Json = json.loads((source() / _HOOKS_FILE).read_bytes())["hooks"]
    # The checkout's own plugin leaves these out. One starts a shell for every message, and the others cannot decline.
    for event in ("MessageDisplay", *(("WorktreeCreate", "WorktreeRemove") if makes_worktrees else ())):
        hooks[event] = [{"hooks": [{"type": "command", "command": f"run {event}", "timeout": 1800}]}]
    for hook in (hook for groups in hooks.values() for group in groups for hook in group["hooks"]):
        words = hook["command"].partition(" ")[2]
        if portable or os.name == "nt":  # which cannot start a shell script by itself
            quoted = f'"{launcher}"' if launcher.startswith("$") else shlex.quote(launcher)
            hook["command"] = f"exec {quoted} {words}"  # without `exec`, Debian's shell starts one more process
        else:  # with `args`, the client starts no shell of its own
            hook |= {"command": launcher, "args": words.split()}
    return hooks


def as_json(value: Json) -> bytes:
    return (json.dumps(value, indent=2) + "\n").encode()


def _is_bridge(name: str) -> bool:
    return name.startswith("hooks/") and name.endswith(".js")
