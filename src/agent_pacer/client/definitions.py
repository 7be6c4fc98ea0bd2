"""Agent definitions and saved workflows: finding them by name, and reading a definition's frontmatter."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from agent_pacer.client import command_line, layout, settings
from agent_pacer.effort.levels import LEVELS
from agent_pacer.record import Json, Record


class Definition(Record):
    effort: str | None = None  # a level, or a number's digits
    model: str | None = None
    path: str | None = None


def find(agent_type: str, project: str) -> Definition:
    """A definition that cannot be found or read declares nothing."""
    for value in command_line.values("--agents"):
        if isinstance(given := settings.parse(value).get(agent_type), dict):
            return _definition(given, "--agents")
    name = agent_type.rpartition(":")[2]
    for folder in folders(agent_type, project):
        for path in sorted(folder.glob("agents/**/*.md")):
            header = _frontmatter(path, name)
            if header is not None and header.get("name", path.stem) == name:
                return _definition(header, str(path))
    return Definition()


def folders(name: str, project: str) -> Iterator[Path]:
    """The folders whose `agents` or `workflows` may define `name`, strongest first."""
    started = Path(os.environ.get("CLAUDE_PROJECT_DIR") or project)
    between = [up for up in (started, *started.parents) if up.is_relative_to(project)]
    plain = [Path(layout.managed_folder(), ".claude"), *(up / ".claude" for up in (*between, Path(project)))]
    plain.append(Path(layout.config_folder()))
    plugin, qualified, _ = name.partition(":")
    if not qualified:
        yield from dict.fromkeys(plain)
        return
    installed = settings.read(Path(layout.config_folder(), "plugins", "installed_plugins.json")).get("plugins", {})
    roots = [
        *map(Path, filter(None, [*command_line.values("--plugin-dir"), os.environ.get("CLAUDE_PLUGIN_ROOT")])),
        *(root for folder in plain for root in folder.glob("skills/*")),
        *(Path(one["installPath"]) for copies in installed.values() for one in copies if "installPath" in one),
    ]
    for root in roots:
        if settings.read(root / ".claude-plugin" / "plugin.json").get("name", root.name) == plugin:
            yield root


def _frontmatter(path: Path, name: str) -> Json | None:
    """None where the file is plainly another agent's."""
    try:
        found = re.match(r"\s*---[ \t]*\n(.*?)\n---", path.read_text(encoding="utf-8-sig"), re.S)
    except (OSError, ValueError):
        return None
    if not found or (name not in found[1] and name != path.stem):
        return None
    import yaml

    # Line by line, because the client forgives a description that is not YAML, such as one with a colon.
    header: Json = {}
    for line in re.findall(r"^(?:name|model|effort)[ \t]*:.*", found[1], re.M):
        try:
            header |= dict(yaml.safe_load(line))
        except (yaml.YAMLError, TypeError, ValueError):
            continue
    return header


def _definition(header: Json, path: str) -> Definition:
    effort, model = str(header.get("effort")).lower(), header.get("model")
    return Definition(
        effort=effort if effort in LEVELS or effort.isdecimal() else None,
        model=model if isinstance(model, str) else None,
        path=path,
    )
