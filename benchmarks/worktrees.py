"""An isolated agent's start and whole life, in a repository of 20,000 files."""

import contextlib
import time
from functools import partial

import psutil

from agent_pacer.rehearsal.script import Reply, Request, delegate
from agent_pacer.rehearsal.stage import Stage
from benchmarks.bench import Bench, table, timed


def _script(request: Request) -> Reply:
    if request.step:
        return Reply()
    return Reply(
        [delegate("w", isolation="worktree") if request.role == "main" else ("Bash", {"command": "touch a.log"})]
    )


def _fill(stage: Stage, folder: str, count: int) -> None:
    for number in range(count):
        stage.write(f"{folder}/{number // 100}/{number}.txt", f"file {number}\n" * 20)


def _await_background(stage: Stage) -> None:
    def at_work(process: psutil.Process) -> bool:
        words = " ".join(process.info["cmdline"] or [])
        return "in_background" in words and str(stage.root) in words

    while any(map(at_work, psutil.process_iter(["cmdline"]))):
        time.sleep(0.1)


def _life(stage: Stage, starts: list[float]) -> float:
    stage.api.requests.clear()
    stage.claude(timeout=600)
    _await_background(stage)
    spawn, back = (request.at for request in stage.api.of("main"))
    starts.append(stage.api.of("w")[0].at - spawn)
    return back - spawn


def _compare(bench: Bench, setups: dict[str, tuple[str, int]], *, ignored: int) -> list[tuple]:
    starts = {name: [] for name in setups}
    with contextlib.ExitStack() as stack:
        trials = {}
        for name, (setup, pool) in setups.items():
            stage = stack.enter_context(bench.stage(setup, _script, f"[worktree]\npool = {pool}"))
            stage.write(".gitignore", "*.log\nbuild/\n")
            _fill(stage, "src", 20_000)
            stage.commit()
            _fill(stage, "build", ignored)
            trials[name] = partial(_life, stage, starts[name])
        lives = bench.medians(trials)
    first = {name: sorted(values[1:])[bench.rounds // 2] for name, values in starts.items()}
    label = f"{ignored:,}"
    return [
        (
            label,
            name,
            f"{first[name]:.2f}",
            f"{first['native'] / first[name]:.1f}",
            f"{lives[name]:.2f}",
            f"{lives[name] / lives['native']:.2f}",
        )
        for name in setups
    ]


def listing(bench: Bench) -> None:
    """A third of the worktrees have a commit, a third an uncommitted edit, and the rest both."""
    with bench.stage("none", _script) as stage:
        _fill(stage, "src", 20_000)
        stage.commit()
        folders = [stage.repo / f".claude/worktrees/agent-a{number:016x}" for number in range(50)]
        for number, folder in enumerate(folders):
            stage.git("worktree", "add", "-b", f"worktree-{folder.name}", str(folder))
            if number % 3:
                stage.write(folder / "billing.py", "committed")
                stage.git("commit", "-am", "work", cwd=folder)
            if number % 3 != 1:
                stage.write(folder / "src/0/0.txt", "uncommitted")
        trials = {
            "50 runs of `git status`": lambda: [stage.git("status", cwd=folder) for folder in folders],
            "`pacer worktree list`": lambda: stage.pacer("worktree", "list"),
        }
        seconds = bench.medians({name: partial(timed, trial) for name, trial in trials.items()})
    plain = next(iter(seconds.values()))
    table(
        ["Command", "Seconds", "Ratio"], ([name, f"{one:.2f}", f"{one / plain:.2f}"] for name, one in seconds.items())
    )


def run(bench: Bench) -> None:
    protected = {"native": ("none", 0), "bridge": ("bridge", 0), "scripts": ("scripts", 0)}
    pooled = {"bridge, pool": ("bridge", 1), "scripts, pool": ("scripts", 1)}
    rows = _compare(bench, protected | pooled, ignored=0)
    rows += _compare(bench, protected, ignored=50_000)
    table(["Ignored files", "Set-up", "Start, s", "Times faster", "Life, s", "Ratio"], rows)
