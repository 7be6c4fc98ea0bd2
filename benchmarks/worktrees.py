"""An isolated agent's start and whole life, in a repository of 20,000 files."""

import contextlib
import time
from functools import partial

import psutil

from agent_pacer.rehearsal.script import Reply, Request, delegate
from agent_pacer.rehearsal.stage import Stage
from benchmarks.bench import Bench, table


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


def _compare(bench: Bench, setups: dict[str, tuple[str, int]], *, ignored: int, included: bool) -> list[tuple]:
    starts = {name: [] for name in setups}
    with contextlib.ExitStack() as stack:
        trials = {}
        for name, (setup, pool) in setups.items():
            stage = stack.enter_context(bench.stage(setup, _script, f"[worktree]\npool = {pool}"))
            stage.write(".gitignore", "*.log\nbuild/\n")
            stage.write(".worktreeinclude", "build/\n") if included else None
            _fill(stage, "src", 20_000)
            stage.commit()
            _fill(stage, "build", ignored)
            trials[name] = partial(_life, stage, starts[name])
        lives = bench.medians(trials)
    first = {name: sorted(values[1:])[bench.rounds // 2] for name, values in starts.items()}
    label = f"{ignored:,}{', copied in' if included else ''}"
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


def run(bench: Bench) -> None:
    protected = {"native": ("none", 0), "bridge": ("bridge", 0), "scripts": ("scripts", 0)}
    pooled = {"bridge, pool": ("bridge", 1), "scripts, pool": ("scripts", 1)}
    rows = _compare(bench, protected | pooled, ignored=0, included=False)
    for included in (False, True):
        rows += _compare(bench, protected, ignored=50_000, included=included)
    table(["Ignored files", "Set-up", "Start, s", "Times faster", "Life, s", "Ratio"], rows)
