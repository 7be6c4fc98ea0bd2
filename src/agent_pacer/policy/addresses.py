"""Where each shared budget's server is."""

import os
from pathlib import Path

from agent_pacer.client import settings
from agent_pacer.errors import PacerError
from agent_pacer.policy import layers
lazy from agent_pacer.policy.schema import checked_address

VARIABLE = "PACER_SHARED_URL"


def of_shared_budgets(loaded: list[layers.Layer], project: str) -> list[list[str]]:
    """Each one's name and address. Raises PacerError."""
    tables = ((layer.settings["shared"], layer.source) for layer in layers.sharing(loaded))
    found = ((table["name"], table.get("url") or _from_variable(source, project)) for table, source in tables)
    return [list(pair) for pair in dict.fromkeys(found)]


def _from_variable(source: str, project: str) -> str:
    """A repository must not choose the server that its spend is counted on."""
    for folder in (project, os.environ.get("CLAUDE_PROJECT_DIR") or project):
        for path in (path for scope, path in settings.files(folder) if scope in ("project", "local")):
            if _sets_it(path) and path != settings.files(folder)[0][1]:  # in the home folder, that is the user's file
                raise PacerError(f"{path} sets {VARIABLE}, which a project may not. Remove it from there.")
    url = os.environ.get(VARIABLE, "").strip()
    if not url:
        raise PacerError(f"{source}: shared.url is missing. Add it, or set {VARIABLE}.")
    try:
        return checked_address(url)
    except ValueError as error:
        raise PacerError(f"{VARIABLE} {error}.") from None


def _sets_it(path: Path) -> bool:
    variables = settings.read(path).get("env")
    return isinstance(variables, dict) and VARIABLE in map(str.upper, variables)  # Windows ignores case
