"""Reading one policy file, and saying what is wrong with it."""

import difflib
import re
import tomllib
import unicodedata
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from agent_pacer import wording
from agent_pacer.errors import PacerError
from agent_pacer.policy import schema
from agent_pacer.record import Json

MAX_BYTES = 256 * 1024

_TABLES: dict[str, type[schema.Table]] = {
    "turn": schema.Turn,
    "agent": schema.Agent,
    "clock": schema.Clock,
    "worktree": schema.Worktree,
    "shared": schema.Shared,
    "quota": schema.Quota,
    "notify": schema.Notify,
}


def read(path: Path, layer: str) -> Json:
    """The file's settings in their plain form, with each agent table refined. Raises PacerError."""
    try:
        policy = schema.Policy.model_validate(_parse(path))
    except ValidationError as invalid:
        raise PacerError("\n".join(f"{path}: {_explain(error)}." for error in invalid.errors()[:10])) from None
    for table, allowed in (("shared", ("managed", "user")), ("notify", ("managed", "user", "local"))):
        if getattr(policy, table) and layer not in allowed:
            raise PacerError(f"{path}: {table} is not allowed in a project. Move it to the user or managed policy.")
    agents = {name: policy.for_agent(name).model_dump(exclude_none=True) for name in policy.agent}
    return policy.model_dump(exclude_none=True) | {"agent": agents}


def _parse(path: Path) -> Json:
    try:
        if not path.is_file():
            raise PacerError(f"{path} is not a file. Replace or remove it.")
        if path.stat().st_size > MAX_BYTES:
            raise PacerError(f"{path} is over {MAX_BYTES // 1024} kB, the most that a policy may be. Shorten it.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise PacerError(f"{path} cannot be read ({error.strerror}). Fix its permissions, or remove it.") from None
    except UnicodeDecodeError:
        raise PacerError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cure = _syntax_cure(text, str(error))
        raise PacerError(f"{path} is not valid TOML: {wording.plain(str(error), 120)}. {cure}") from None


def _syntax_cure(text: str, error: str) -> str:
    number = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1] if number else ""
    if line.lstrip().startswith("```"):
        return "Remove the Markdown fence."
    if line.lstrip().startswith("[agent."):
        return 'Quote the name, as in [agent."*"] or [agent."plugin:name"].'
    if odd := next((character for character in line.partition("#")[0] if not character.isascii()), None):
        return f"That line holds a {unicodedata.name(odd, 'special character').lower()}; retype it."
    return 'Each line is a [table] or a key = value, and text needs quotes, as in tokens = "500k".'


def _explain(error: ErrorDetails) -> str:
    """One fault as key, problem and cure. The value is never quoted, as it may be a password."""
    place = [str(part) for part in error["loc"]]
    key = wording.plain(".".join(place))
    match error["type"]:
        case "extra_forbidden":
            table = _TABLES.get(place[0], schema.Spend) if len(place) > 1 else schema.Policy
            known = list((schema.Spend if place[0] == "shared" and len(place) > 2 else table).model_fields)
            close = difflib.get_close_matches(place[-1].lower(), known, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"The keys here are {', '.join(known)}."
            return f"{key} is not a known key. {hint} If it comes from a newer pacer, upgrade pacer"
        case "value_error":
            return f"{key} {error['msg'].removeprefix('Value error, ')}".strip()
        case "model_type" | "dict_type":
            return f"{key} should be a table, such as " + ('[agent."*"]' if place[0] == "agent" else f"[{key}]")
        case "too_short":
            return f"{key} is empty; name at least one, or leave it out"
        case "missing":
            return f"{key} is missing; add it"
        case "string_pattern_mismatch" if place[0] == "agent":
            return f"{key} is not a model; use haiku, sonnet, opus, fable, a full id or your gateway's alias"
        case "string_pattern_mismatch":
            return f"{key} should be up to 64 letters, digits, dots and dashes"
        case _:
            return f"{key} {error['msg'].removeprefix('Input ')}"
