"""A job: its clients get pacer and its amounts through their environment, and count into one total."""

import json
import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from agent_pacer import places
from agent_pacer.client import command_line, settings
from agent_pacer.client.environment import JOB_VARIABLE, PARENT_VARIABLE, Environment
from agent_pacer.errors import PacerError
from agent_pacer.install import obstacles
from agent_pacer.policy import directives
from agent_pacer.policy.units import QUOTA
from agent_pacer.record import Json, Record
from agent_pacer.runner import loose_plugin
lazy from agent_pacer.engine.core import Engine
lazy from agent_pacer.ledger import spend
lazy from agent_pacer.ledger.ledger import Ledger
lazy from agent_pacer.policy.rules import job_counter
lazy from agent_pacer.report import recorded

NO_CLIENT = (
    "No Claude Code client reported to this job, so nothing was limited. "
    "A client must get the job's environment, be recent, and load plugins."
)
_PLUGINS_VARIABLE = "CLAUDE_CODE_PLUGIN_DIRS"
_settling = threading.Lock()  # a transaction changes the process's import finders


class Standing(Record):
    usd: float
    output_tokens: int
    sessions: list[str]
    stopped_by: str | None  # the limit that cut work short or was passed
    verdicts: list[str]


class Job:
    def __init__(self, budget: str, source: str) -> None:
        asked = directives.from_words(budget)
        if asked.vague:
            raise directives.ambiguous(asked.vague)
        if os.environ.get(PARENT_VARIABLE) and any(unit.name in asked.amounts for unit in QUOTA):
            raise PacerError("In an agent's shell, a job cannot have a quota of its own. Give it dollars or tokens.")
        self.amounts, self.folder = asked.amounts, places.data_folder(Environment(os.environ).jobs)
        self._identity = {"id": os.urandom(12).hex(), "started": time.time(), "source": source}

    def variables(self, inherited: Mapping[str, str], flags: list[str], folder: str | Path) -> dict[str, str]:
        """What to add to a client's environment. Raises PacerError if such a client would not be limited."""
        found = _settings_of(inherited, flags, folder)
        own = self._identity | {"amounts": self.amounts, "folder": str(self.folder)}
        jobs = [one for one in Environment(inherited).jobs if one["id"] != own["id"]]
        added = {JOB_VARIABLE: json.dumps([*jobs, own])}
        if obstacles.has_managed_install(found):
            return added
        for cause, cure in obstacles.of_any_plugin(found, dict(inherited), flags):
            raise PacerError(f"The budget could not hold: {cause}. {cure}")
        plugins = [*inherited.get(_PLUGINS_VARIABLE, "").split(os.pathsep), *loose_plugin.folders(self.folder)]
        return added | {_PLUGINS_VARIABLE: os.pathsep.join(dict.fromkeys(filter(None, plugins)))}

    def standing(self) -> Standing:
        with self._ledger() as ledger:
            sessions, turns = ledger.sessions_in(self._identity), ledger.turns_in(self._identity)
            total = spend.total(ledger, job_counter(self._identity))
            # A client in an agent's shell has no turn of its own.
            hosted = [agent for one in sessions if one.host for agent in ledger.agents(one.id)]
        stops = [one.stopped_by or one.wound_down_by or one.passed for one in turns]
        stops += [one.stopped_by or one.wound_down_by for one in hosted]
        verdicts = [one.verdict for one in turns]
        verdicts += [f"Cut short by {one.stop_reason}." for one in hosted if one.stop_reason]
        return Standing(
            usd=total["usd"],
            output_tokens=round(total["tokens"]),
            sessions=[one.id for one in sessions],
            stopped_by=next(filter(None, stops), None),
            verdicts=list(dict.fromkeys(filter(None, verdicts))),
        )

    def settle(self) -> None:
        """Counts what is left of clients that were ended before they could say."""
        with self._ledger() as ledger, _settling:
            if not all(one.settled for one in ledger.sessions_in(self._identity)):
                Engine().settle_all(ledger)

    def described(self) -> list[Json]:
        """Its sessions, as `pacer report --json` has them."""
        with self._ledger() as ledger:
            return [recorded.describe(ledger, one) for one in ledger.sessions_in(self._identity)]

    @contextmanager
    def _ledger(self) -> Iterator[Ledger]:
        """A connection for each use, so that any thread may ask."""
        with closing(Ledger(str(self.folder))) as ledger:
            yield ledger


def _settings_of(variables: Mapping[str, str], flags: list[str], folder: str | Path) -> dict[str, Json]:
    def given(flag: str) -> list[str]:
        return command_line.values(flag, flags)

    found = obstacles.settings_in_force(folder) | {"flag": settings.from_flags(given("--settings"), folder)}
    if config := variables.get("CLAUDE_CONFIG_DIR"):
        found["user"] = settings.read(Path(config, "settings.json"))
    sources = given("--setting-sources")
    return {scope: keys for scope, keys in found.items() if not sources or scope in f"managed flag {sources[-1]}"}
