"""What the benchmarks share: their options, their large inputs, and the stages that they compare."""

import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from agent_pacer.rehearsal.script import Script
from agent_pacer.rehearsal.stage import Stage
from benchmarks import inputs
from tests.namespaces import deploy
from tests.terminal import trust

EVERY_LIMIT = """
[turn]
tokens = "900M"
usd = 90000
time = "9h"
agents = 9000
repeats = 9000
[session]
tokens = "900M"
usd = 90000
[day]
tokens = "9000M"
usd = 900000
[week]
tokens = "9000M"
usd = 900000
[agent."*"]
tokens = "900M"
usd = 90000
time = "9h"
tool_calls = 900000
repeats = 9000
max_effort = "high"
models = ["haiku", "sonnet"]
"""
INSTALLS = {
    "bridge": [],
    "scripts": ["--hooks-only"],
    "project": ["--scope=project"],
    "managed": ["--scope=managed", "--dest=DIR"],
    "under managed settings": [],
}
# What the client itself charges for the bridge's hooks on each request, command and agent, with no pacer behind them.
HOLLOW_MODULE = """
export const register = (on) => {
  on('turn.step', async function* ($, e, next) { return yield* next(e) })
  on('classic.PostToolBatch', async ($, e, next) => ({ ...(await next(e)), additionalContext: ['elapsed 0s'] }))
  on('classic.SubagentStart', async ($, e, next) => ({ ...(await next(e)), additionalContext: ['elapsed 0s'] }))
  on('tool.call', { tool: 'Bash' }, ($, e, next) => next(e))
  on('agent.spawn', ($, e, next) => next(e))
  on('turn.complete', ($, e, next) => next(e))
}
"""


@dataclass
class Bench:
    scratch: Path
    peer: Path | None
    ccusage: Path | None
    transcripts: Path | None
    effort_cases: Path | None
    rounds: int
    seed: int
    _ledgers: dict[int, Path] = field(default_factory=dict)

    @cached_property
    def clean_python(self) -> Path:
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", self.scratch / "clean"], check=True)
        return self.scratch / "clean" / "bin" / "python3"

    def stage(self, setup: str, script: Script, policy: str = EVERY_LIMIT) -> Stage:
        """`setup` is none, floor, peer, hollow, hollow project, or one of INSTALLS."""
        stage = Stage(script)
        stage.env["PATH"] = f"{self.clean_python.parent}:{stage.env['PATH']}"  # the peer's python3
        if setup in INSTALLS:
            stage.write(".claude/pacer.toml", policy)
            managed = stage.write(stage.root / "managed/managed-settings.json", '{"cleanupPeriodDays": 9}').parent
            stage.pacer("install", *(word.replace("DIR", str(managed)) for word in INSTALLS[setup]))
            if "managed" in setup:
                deploy(stage, managed)
            elif setup == "project":
                trust(stage)
                stage.env["PATH"] += f":{Path(sys.executable).parent}"
        elif setup == "peer":
            shutil.copytree(self.peer, stage.home / ".claude/skills/peer")
        elif setup.startswith("hollow"):
            folder = stage.home / ".claude/skills/hollow"
            stage.write(folder / ".claude-plugin/plugin.json", '{"name": "hollow"}')
            stage.write(folder / "hooks/hooks.json", '{"modules": ["./module.js"]}')
            stage.write(folder / "hooks/module.js", HOLLOW_MODULE)
            if setup == "hollow project":
                empty = [{"hooks": [{"type": "command", "command": ":"}]}]
                hooks = dict.fromkeys(("PreToolUse", "PostToolUse", "PostToolBatch"), empty)
                stage.write(".claude/settings.json", json.dumps({"hooks": hooks}))
        elif setup == "floor":
            parser = stage.write(stage.root / "floor.py", "import json, sys\njson.load(sys.stdin)\n")
            hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": f"{self.clean_python} {parser}"}]}]}
            stage.write(stage.home / ".claude/settings.json", json.dumps({"hooks": hooks}))
        return stage

    def give_ledger(self, stage: Stage, requests: int) -> None:
        if requests not in self._ledgers:
            self._ledgers[requests] = inputs.ledger(self.scratch / f"ledger-{requests}", requests)
        inputs.copy_ledger(self._ledgers[requests], stage.home / ".local/share/pacer", str(stage.repo))

    def medians(self, trials: dict[str, Callable[[], float]], repeats: int = 1) -> dict[str, float]:
        """Takes the trials in turn, so that a slow moment hits them alike. The first round only warms up."""
        results = [{name: trial() for name, trial in trials.items()} for _ in range(self.rounds * repeats + 1)]
        return {name: statistics.median(result[name] for result in results[1:]) for name in trials}


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    names = list(header)
    print(f"| {' | '.join(names)} |\n|{'---|' * len(names)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
