"""Agent definitions and saved workflows: finding them by name, and reading a definition's frontmatter."""

import os
import re
from pathlib import Path

lazy import yaml

from agent_pacer.client import command_line, layout, settings
from agent_pacer.effort.levels import LEVELS
from agent_pacer.events import WORKFLOW_AGENT
from agent_pacer.record import Json, Record

BUILT_IN_TYPES = ("general-purpose", "Explore", "Plan", "claude", "fork", WORKFLOW_AGENT)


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


def runs_as_fork(skill: str, project: str) -> bool:
    """Whether a skill or a command starts a subagent. A built-in one has no file to tell by."""
    name = skill.rpartition(":")[2]
    places = (f"skills/{name}/SKILL.md", f"commands/{name}.md")
    headers = (_frontmatter(folder / place, "") for folder in folders(skill, project) for place in places)
    return next((header.get("context") == "fork" for header in headers if header is not None), False)


def defined_types(project: str) -> set[str]:
    """Of every agent that a file defines, with a plugin's as `plugin:name`."""
    homes = [("", folder) for folder in _plain_folders(project)] + [
        (f"{name}:", root) for name, root in _plugins(project)
    ]
    headers = ((prefix, path, _frontmatter(path, "")) for prefix, home in homes for path in home.glob("agents/**/*.md"))
    return {f"{prefix}{header.get('name', path.stem)}" for prefix, path, header in headers if header is not None}


def folders(name: str, project: str) -> list[Path]:
    """The folders whose `agents` or `workflows` may define `name`, strongest first."""
    plugin, qualified, _ = name.partition(":")
    return [root for own, root in _plugins(project) if own == plugin] if qualified else _plain_folders(project)


def _plain_folders(project: str) -> list[Path]:
    started = Path(os.environ.get("CLAUDE_PROJECT_DIR") or project)
    between = [up / ".claude" for up in (started, *started.parents) if up.is_relative_to(project)]
    managed, user = Path(layout.managed_folder(), ".claude"), Path(layout.config_folder())
    return list(dict.fromkeys([managed, *between, Path(project, ".claude"), user]))


def _plugins(project: str) -> list[tuple[str, Path]]:
    """Each one's name and folder."""
    installed = settings.read(Path(layout.config_folder(), "plugins", "installed_plugins.json")).get("plugins", {})
    roots = [
        *map(Path, filter(None, [*command_line.values("--plugin-dir"), os.environ.get("CLAUDE_PLUGIN_ROOT")])),
        *(root for folder in _plain_folders(project) for root in folder.glob("skills/*")),
        *(Path(one["installPath"]) for copies in installed.values() for one in copies if "installPath" in one),
    ]
    return [(settings.read(root / ".claude-plugin" / "plugin.json").get("name", root.name), root) for root in roots]


def _frontmatter(path: Path, name: str) -> Json | None:
    """None where the file is plainly another agent's."""
    try:
        found = re.match(r"\s*---[ \t]*\n(.*?)\n---", path.read_text(encoding="utf-8-sig"), re.S)
    except OSError, ValueError:
        return None
    if not found or (name not in found[1] and name != path.stem):
        return None
    # Line by line, because the client forgives a description that is not YAML, such as one with a colon.
    header: Json = {}
    for line in re.findall(r"^(?:name|model|effort|context)[ \t]*:.*", found[1], re.M):
        try:
            header |= dict(yaml.safe_load(line))
        except yaml.YAMLError, TypeError, ValueError:
            continue
    return header


def _definition(header: Json, path: str) -> Definition:
    effort, model = str(header.get("effort")).lower(), header.get("model")
    return Definition(
        effort=effort if effort in LEVELS or effort.isdecimal() else None,
        model=model if isinstance(model, str) else None,
        path=path,
    )
