"""Simulated time, and the API that every simulated client shares."""

import heapq
import itertools
from pathlib import Path

from agent_pacer import places
from agent_pacer.budget.clock import Clock
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.rehearsal.api import Provider
from agent_pacer.rehearsal.traffic import Job
from agent_pacer.report import recorded
from tests.driver.bridged import BridgedClient
from tests.driver.scripted import ScriptedClient

_START = 1_800_000_000.0
_OPENINGS = (11_000, 16_000)  # tokens in the real client's first prompt, for a subagent and for the lead
_LONGEST_SECONDS = 7 * 86_400


class Simulation(Clock):
    """A task is a generator. It yields seconds to sleep, or a condition to wait for. HOME must be a throwaway."""

    def __init__(self, script, *, bridged=True, policy=None):
        self.api, self.bridged, self.seconds = Provider(script), bridged, 0.0
        self.project, self.clients = Path.home() / "project", []
        self._sleeping, self._waiting, self._order = [], [], itertools.count()
        self.project.mkdir(exist_ok=True)
        if isinstance(script, Job):
            script.keep_files_with(lambda name, text: self.api.files.update({name: text}) or name)
            for one in (script.lead, *script.agents.values()):
                one.opening = one.opening or _OPENINGS[one is script.lead]
        if policy:
            places.user_policy().parent.mkdir(parents=True, exist_ok=True)
            places.user_policy().write_text(policy)

    def wall(self):
        return _START + self.seconds

    def steady(self):
        return self.seconds

    def wait(self, arrived, seconds):
        """Transcripts are written at once here."""

    def client(self, **options):
        self.clients.append((BridgedClient if self.bridged else ScriptedClient)(self, **options))
        return self.clients[-1]

    def claude(self, *prompts, **options):
        """One client's whole life. Returns it."""
        client = self.client(**options)
        self.play(client.session(*prompts or ["go"]))
        return client

    def start(self, task):
        """Returns a condition that holds once the task has ended."""
        ended = []

        def noting():
            yield from task
            ended.append(True)

        heapq.heappush(self._sleeping, (self.seconds, next(self._order), noting()))
        return lambda: bool(ended)

    def play(self, *tasks):
        conditions = [self.start(task) for task in tasks]
        while not all(ended() for ended in conditions):
            assert self._sleeping and self.seconds < _LONGEST_SECONDS, "deadlock"
            due, _, task = heapq.heappop(self._sleeping)
            self.seconds = max(self.seconds, due)
            wanted = next(task, None)
            if callable(wanted):
                self._waiting.append((wanted, task))
            elif wanted is not None:
                heapq.heappush(self._sleeping, (self.seconds + wanted, next(self._order), task))
            for pair in [pair for pair in self._waiting if pair[0]()]:
                self._waiting.remove(pair)
                heapq.heappush(self._sleeping, (self.seconds, next(self._order), pair[1]))

    @property
    def usd(self):
        """What the clients have billed."""
        return sum(client.usd for client in self.clients)

    def heard(self, role="main"):
        return "\n".join(request.news for request in self.api.of(role))

    def report(self, client=None):
        ledger = Ledger(str(places.data_folder()))
        try:
            return recorded.describe(ledger, ledger.session((client or self.clients[-1]).id))
        finally:
            ledger.close()

    def agent(self, description):
        return next(one for one in self.report()["agents"] if description in (one["description"], one["id"]))
