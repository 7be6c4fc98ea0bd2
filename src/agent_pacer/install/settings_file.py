"""Adding pacer's hooks to a settings file and taking them out, leaving the rest as its owner wrote it."""

import json
import re
from pathlib import Path

from agent_pacer.errors import PacerError
from agent_pacer.record import Json

_OURS = re.compile(r"""pacer[\\/]hooks[\\/]run(["']? [A-Z]|$)""")
_BOM = "\ufeff"


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._text = path.read_bytes().decode() if path.exists() else ""
            content = self._text.removeprefix(_BOM)
            self.settings: Json = json.loads(content) if content.strip() else {}
        except UnicodeDecodeError:
            raise PacerError(f"{path} is not UTF-8 text, and was left untouched. Save it as UTF-8.") from None
        except json.JSONDecodeError as error:
            raise PacerError(_syntax_fault(path, error)) from None
        hooks = self.settings.get("hooks", {}) if isinstance(self.settings, dict) else None
        if not isinstance(hooks, dict) or not all(isinstance(groups, list) for groups in hooks.values()):
            raise PacerError(
                f"{path} is not shaped like Claude Code's settings, and was left untouched. Fix its hooks."
            )

    def hooks(self, *, ours: bool) -> Json:
        """pacer's hooks, or everyone else's, by event."""
        by_event = self.settings.get("hooks", {})
        return {
            event: [part for group in groups if (part := _part(group, ours)) is not None]
            for event, groups in by_event.items()
        }

    def containers(self) -> list[str]:
        """What exists for hooks to go in. What pacer has to add, it later removes."""
        present = ["file"] * self.path.exists() + ["hooks"] * ("hooks" in self.settings)
        return present + list(self.settings.get("hooks", {}))

    def with_hooks(self, ours: Json, keeping: list[str]) -> bytes | None:
        """The file with `ours` in place of pacer's present hooks, or None if there should be no file."""
        theirs = self.hooks(ours=False)
        merged = {event: theirs.get(event, []) + ours.get(event, []) for event in theirs | ours}
        hooks = {event: groups for event, groups in merged.items() if groups or event in keeping}
        settings = self.settings | {"hooks": hooks}
        if not hooks and "hooks" not in keeping:
            del settings["hooks"]
        if not settings and "file" not in keeping:
            return None
        return self._text.encode() if settings == self.settings else self._written_alike(settings)

    def _written_alike(self, settings: Json) -> bytes:
        indent = re.search(r'^([ \t]+)"', self._text, re.M)
        escapes = self._text.removeprefix(_BOM).isascii() and "\\u" in self._text
        text = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=escapes)
        text += "\n" if self._text.endswith("\n") or not self._text else ""
        text = text.replace("\n", "\r\n") if "\r\n" in self._text else text
        return (_BOM * self._text.startswith(_BOM) + text).encode(errors="backslashreplace")


def _part(group: object, ours: bool) -> object:
    """The group with only the hooks that are pacer's, or that are not; None if it has no such hook."""
    hooks = group.get("hooks") if isinstance(group, dict) else None
    if not (isinstance(group, dict) and isinstance(hooks, list) and hooks):
        return None if ours else group
    wanted = [hook for hook in hooks if bool(isinstance(hook, dict) and _OURS.search(str(hook.get("command")))) == ours]
    return group | {"hooks": wanted} if wanted else None


def _syntax_fault(path: Path, error: json.JSONDecodeError) -> str:
    before = error.doc[: error.pos].rstrip()
    trailing_comma = before.endswith(",") and error.doc[error.pos : error.pos + 1] in ("}", "]")
    line = before.count("\n") + 1 if trailing_comma else error.lineno
    known = {"/": "a comment", "#": "a comment", "`": "a Markdown fence"}.get(error.doc[error.pos : error.pos + 1])
    fault = "a trailing comma" if trailing_comma else known
    problem = f"JSON does not allow {fault}" if fault else error.msg
    return f"{path}, line {line}: {problem}. The file was left untouched; fix it, and run this again."
