"""Each command, on a ledger of one session and on one of a million requests."""

import json
import sys
import time
from functools import partial
from pathlib import Path

from agent_pacer.rehearsal.script import Reply
from agent_pacer.rehearsal.stage import Stage
from benchmarks import inputs
from benchmarks.bench import Bench, table, timed

COMMANDS = [
    "report",
    "report --since 30d",
    "report --since 30d --by model",
    "report --html page.html",
    "report --json --session SESSION",
    "report --csv --session SESSION",
    "report --markdown",
    "watch",
    "policy show",
    "policy check",
    "policy check --against 30d",
    "policy schema",
    "effort explain pacer:skeptic",
    "worktree list",
    "worktree gc",
    "install --hooks-only",
]
PACER = Path(sys.executable).with_name("pacer")


def _trials(stage: Stage) -> dict:
    def run(*command, stdin=""):
        done = stage.run(*command, stdin=stdin)
        assert done.returncode == 0, done.stderr

    recorded = stage.pacer("report").split()[1]
    trials = {
        name: partial(timed, partial(run, PACER, *name.replace("SESSION", recorded).split())) for name in COMMANDS
    }
    # A live session in another folder, so that the latest here stays the recorded one.
    event = {"session_id": "live", "cwd": str(stage.home), "transcript_path": "", "prompt": "+900k +1h go"}
    launcher = stage.home / ".claude/skills/pacer/hooks/run"
    run(launcher, "UserPromptSubmit", stdin=json.dumps(event | {"hook_event_name": "UserPromptSubmit"}))
    batch = json.dumps(event | {"hook_event_name": "PostToolBatch", "tool_calls": [{"tool_use_id": "t"}]})
    started = partial(stage.run, PACER, "run", "+$5", "--", "date", "+%s.%N")
    return trials | {
        "run, until its command starts": lambda: -time.time() + float(started().stdout),
        "statusline": partial(timed, partial(run, PACER, "statusline", stdin=batch)),
        "(a hook script)": partial(timed, partial(run, launcher, "PostToolBatch", stdin=batch)),
        "(Python's own start)": partial(timed, partial(run, sys.executable, "-c", "")),
    }


def run(bench: Bench) -> None:
    with bench.stage("scripts", lambda _: Reply()) as small, bench.stage("scripts", lambda _: Reply()) as large:
        bench.give_ledger(small, inputs.SESSION_REQUESTS)
        bench.give_ledger(large, 10**6)
        trials = {"small": _trials(small), "large": _trials(large)}
        seconds = bench.medians({(size, name): trials[size][name] for name in trials["small"] for size in trials}, 2)
    rows = ((name, seconds["small", name], seconds["large", name]) for name in trials["small"])
    table(
        ["Command", "One session, ms", "A million requests, ms", "Ratio"],
        ((name, f"{1000 * few:.0f}", f"{1000 * many:.0f}", f"{many / few:.2f}") for name, few, many in rows),
    )
