"""The time that a set-up adds inside the real client."""

import contextlib
import random
import statistics
import time
from functools import partial
from itertools import pairwise

from agent_pacer.rehearsal.script import Reply, Request, delegate
from agent_pacer.rehearsal.stage import Stage
from benchmarks import inputs
from benchmarks.bench import EVERY_LIMIT, INSTALLS, Bench, table, timed
from tests.models import cast, steps, workflow

STEPS = 60
SETUPS = ("floor", "peer", "hollow", "bridge", "scripts")


def _command(step):
    return "Bash", {"command": f"true {step}"}


def _search(step):
    return "Glob", {"pattern": f"*{step}.py"}


def _working(tool=_search, agents=0, text=""):
    def script(request: Request) -> Reply:
        if agents and request.role == "main":
            return Reply([delegate(f"w{index}") for index in range(agents)] if request.step == 0 else [])
        return Reply([tool(request.step)], text=text) if request.step < (STEPS if agents < 2 else 15) else Reply()

    return script


def _milliseconds(stage: Stage) -> float:
    """Between one request and the next. With many agents, that is the mean over the middle of the run."""
    stage.api.requests.clear()
    stage.claude(timeout=600)
    moments = sorted(request.at for request in stage.api.requests)
    if len({request.role for request in stage.api.requests}) > 2:
        return 1000 * (moments[-32] - moments[32]) / (len(moments) - 64)
    assert len(moments) > STEPS, "the run was cut short"
    return 1000 * statistics.median(later - earlier for earlier, later in pairwise(moments))


def _added(bench: Bench, stages: dict[str, Stage], measure=_milliseconds) -> dict[str, float]:
    with contextlib.ExitStack() as stack:
        medians = bench.medians({name: partial(measure, stack.enter_context(stage)) for name, stage in stages.items()})
    return {name: value - medians["none"] for name, value in medians.items()} | {"none": medians["none"]}


def per_request(bench: Bench) -> None:
    cases = {
        "A file search, by the lead": (_working(), EVERY_LIMIT),
        "The same, by 1 subagent, with text": (_working(agents=1, text="Looking."), EVERY_LIMIT),
        "The same, by 16 subagents": (_working(agents=16), EVERY_LIMIT),
        "A command": (_working(_command), EVERY_LIMIT),
        "A command, near a deadline": (_working(_command), EVERY_LIMIT.replace("9h", "10min")),
    }
    setups = [setup for setup in SETUPS if bench.peer or setup != "peer"]

    def row(name: str) -> list[str]:
        added = _added(bench, {setup: bench.stage(setup, *cases[name]) for setup in ("none", *setups)})
        rivals = [rival for rival in ("floor", "peer") if rival in added]
        ratios = {
            own: " / ".join(f"{added[own] / added[rival]:.2f}" for rival in rivals) for own in ("bridge", "scripts")
        }
        return [name, *(f"{added[setup]:.1f}" + (f" ({ratios[setup]})" if setup in ratios else "") for setup in setups)]

    print("Milliseconds added to each request, and in brackets the ratio to the floor / to the peer.\n")
    table(["Each request holds", *setups], map(row, cases))


def installs(bench: Bench) -> None:
    setups = ["peer"] * bool(bench.peer) + ["hollow", "hollow project", *INSTALLS]
    added = _added(bench, {setup: bench.stage(setup, _working(_command)) for setup in ("none", *setups)})
    print("Milliseconds added to a request with a command.\n")
    rows = ((setup, f"{added[setup]:.1f}", f"{added[setup] / added[setups[0]]:.2f}") for setup in setups)
    table(["Set-up", "ms", f"Ratio to {setups[0]}"], rows)


def crowds(bench: Bench) -> None:
    count = 200
    body = f"await parallel(Array.from({{length: {count}}}, (_, n) => () => agent(`ROLE:w${{n}}`)))"
    script = cast(steps(workflow(body)))

    def seconds(stage: Stage) -> float:
        stage.api.requests.clear()
        taken = timed(partial(stage.claude, env={"CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS": "16"}, timeout=600))
        assert len(stage.api.requests) > count, "the run was cut short"
        return taken

    stages = {setup: bench.stage(setup, script) for setup in ("none", "hollow", "bridge")}
    stages["bridge, no limit"] = bench.stage("bridge", script, "")
    added = _added(bench, stages, seconds)
    rows = [(setup, f"{1 + added[setup] / added['none']:.2f}") for setup in stages if setup != "none"]
    print(f"A workflow of {count} instant agents, which takes the bare client {added['none']:.1f} s.\n")
    table(["Set-up", "Ratio"], rows)


def growth(bench: Bench) -> None:
    def lengthening(stage: Stage, size: int) -> None:
        """The session's own transcript grows by `size` at its fifth request."""
        block, working = inputs.transcript(min(size, 5_000_000), random.Random(1)), _working()

        def script(request: Request) -> Reply:
            if request.step == 5:
                time.sleep(0.3)
                for old in sorted(stage.home.glob(".claude/projects/*/*.jsonl"), key=lambda path: path.stat().st_mtime)[
                    :-1
                ]:
                    old.unlink()
                with next(stage.home.glob(".claude/projects/*/*.jsonl")).open("ab") as file:
                    file.writelines([block] * max(1, size // len(block)))
            return working(request)

        stage.api.script = script

    sizes = {
        "50 kB, empty": (50_000, 0),
        "50 MB, 100,000": (50_000_000, 100_000),
        "500 MB, 1,000,000": (500_000_000, 10**6),
    }
    stages = {"none": bench.stage("none", _working())}
    for setup in ("bridge", "scripts"):
        for name, (size, requests) in sizes.items():
            stages[f"{setup} {name}"] = stage = bench.stage(setup, _working())
            lengthening(stage, size)
            if requests:
                bench.give_ledger(stage, requests)
    added = _added(bench, stages)
    print("Milliseconds added to each request.\n")
    rows = ([name, *(f"{added[f'{setup} {name}']:.1f}" for setup in ("bridge", "scripts"))] for name in sizes)
    table(["Transcript, and requests in the ledger", "bridge", "scripts"], rows)


def session_start(bench: Bench) -> None:
    def until_first_request(stage: Stage) -> float:
        start = time.monotonic()
        stage.claude()
        return 1000 * (stage.api.requests[-1].at - start)

    cases = {
        "no policy": ("", 0),
        "every limit": (EVERY_LIMIT, 0),
        "every limit, a million requests": (EVERY_LIMIT, 10**6),
    }
    stages = {setup: bench.stage(setup, lambda _: Reply()) for setup in ("none", "hollow")}
    for setup in ("bridge", "scripts"):
        for name, (policy, requests) in cases.items():
            stages[f"{setup} {name}"] = stage = bench.stage(setup, lambda _: Reply(), policy)
            if not policy:
                (stage.repo / ".claude/pacer.toml").unlink()
            if requests:
                bench.give_ledger(stage, requests)
    added = _added(bench, stages, until_first_request)
    print(f"Milliseconds added between launch and the first request, to the client's own {added['none']:.0f}.")
    print(f"A module that does nothing adds {added['hollow']:.0f}.\n")
    table(
        ["With", "bridge", "scripts"],
        ([name, *(f"{added[f'{one} {name}']:.0f}" for one in ("bridge", "scripts"))] for name in cases),
    )
