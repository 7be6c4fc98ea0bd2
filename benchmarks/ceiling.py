"""Jobs of real shape under limits that are twice, one and a half times and half what they need. The API counts."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from agent_pacer.rehearsal.api import Provider
from agent_pacer.rehearsal.traffic import Job
from benchmarks.bench import Bench, table
from benchmarks.driver import simulated

CROWDS = (1, 8, 16)
UNITS = ("tokens", "usd")
_SMALLEST = {"tokens": 8_000, "usd": 0.2}  # under which a limit is mostly the room for two reports
_SPEED = 50  # of the real client's scripted API, against real time


@dataclass
class Run:
    job: Job
    api: Provider
    usd: float
    seconds: float

    def spent(self, unit: str) -> float:
        return self.api.output_tokens if unit == "tokens" else self.usd

    @property
    def is_whole(self) -> bool:
        return self.job.count("finished") == len(self.job.agents) and self.job.lead_closed


type Player = Callable[[Job, str | None, float], Run]  # a job, and its limit's unit and amount


def _directive(unit: str | None, amount: float) -> str:
    return {"tokens": f"+{amount / 1000:.3f}k go", "usd": f"+${amount:.4f} go", None: "go"}[unit]


def _in_driver(bridged: bool) -> Player:
    def play(job: Job, unit: str | None, amount: float) -> Run:
        done = simulated(job, _directive(unit, amount), bridged=bridged)
        return Run(job, done.api, done.usd, done.seconds)

    return play


def _in_client(bench: Bench, setup: str) -> Player:
    def play(job: Job, unit: str | None, amount: float) -> Run:
        job.speed = _SPEED
        with bench.stage(setup, job, "") as stage:
            job.keep_files_with(stage.write)
            own = [f"--max-budget-usd={amount}"] * (setup == "none" and unit == "usd")
            run = stage.claude(_directive(unit if setup != "none" else None, amount), *own, timeout=600)
            requests = stage.api.requests
            return Run(job, stage.api, run.outcome["total_cost_usd"], requests[-1].at - requests[0].at)

    return play


def _job(agents: int, seed: int, kind: str) -> Job:
    job = Job(agents, seed, stubborn=kind == "stubborn")
    steps = [step for one in job.agents.values() for step in one.steps]
    if kind == "stubborn":  # a third of its responses are of any size
        for index, step in enumerate(steps[2::3]):
            step.output = (3_000, 12_000, 64_000)[(seed + index) % 3]
    elif kind == "surprising":
        steps[seed % len(steps)].output = 18_000
    elif kind == "long":  # so that half of what it needs is still a limit that someone might set
        for one in job.agents.values():
            one.steps *= 1 + 3 * (agents == 1)
    return job


def _runs(
    play: Player, agents: int, unit: str, seeds: range, kind: str, times: float
) -> Iterator[tuple[Run, Run, float]]:
    """Each with the same job unlimited, and the limit."""
    for seed in seeds:
        free = play(_job(agents, seed, kind), None, 0)
        limit = round(times * free.spent(unit), 4 * (unit == "usd"))
        if times > 1 or limit >= _SMALLEST[unit]:
            yield play(_job(agents, seed, kind), unit, limit), free, limit


def _share(count: int, of: int) -> str:
    return f"{count / max(1, of):.1%}".replace(".0%", "%")


def _row(play: Player, agents: int, unit: str, seeds: range) -> list[str]:
    def runs(kind: str, times: float) -> list[tuple[Run, Run, float]]:
        return list(_runs(play, agents, unit, seeds, kind, times))

    stubborn, half, thirds, over = runs("stubborn", 0.2), runs("plain", 2), runs("plain", 1.5), runs("long", 0.6)
    surprised = runs("surprising", 2)
    replies = [request.reply for run, _, _ in half for request in run.api.requests]
    used = [run.spent(unit) / limit for run, _, limit in over] or [float("nan")]
    return [
        f"{agents}, {unit}",
        f"{max(run.spent(unit) / limit for run, _, limit in stubborn + half + thirds + over + surprised):.1%}",
        _share(sum(run.is_whole for run, _, _ in half + surprised), len(half + surprised)),
        _share(sum(reply.is_cut for reply in replies), len(replies)),
        f"{statistics.mean(run.seconds / free.seconds - 1 for run, free, _ in half):.0%}",
        _share(sum(run.is_whole for run, _, _ in thirds), len(thirds)),
        f"{statistics.median(used):.0%} ({min(used):.0%})",
        _share(
            sum(run.job.count("finished", "reported") for run, _, _ in over), sum(run.job.started for run, _, _ in over)
        ),
        _share(sum(run.job.lead_closed for run, _, _ in over), len(over)),
    ]


def _table(play: Player, seeds: range, crowds: tuple[int, ...] = CROWDS, units: tuple[str, ...] = UNITS) -> None:
    header = ["Agents, unit", "Most spent", "Half: whole", "Cut", "Time added", "Two thirds: whole"]
    header += ["Too big: used (least)", "Reported", "Lead closed"]
    table(header, (_row(play, agents, unit, seeds) for agents in crowds for unit in units))


def in_driver(bench: Bench) -> None:
    for bridged in (True, False):
        print("Through the bridge:\n" if bridged else "Under hook scripts:\n")
        _table(_in_driver(bridged), range(bench.seed, bench.seed + 8 * bench.rounds))


def in_client(bench: Bench) -> None:
    seeds = range(bench.seed, bench.seed + bench.rounds)
    for setup, units in (("bridge", UNITS), ("scripts", UNITS), ("none", ("usd",))):
        print(f"{'--max-budget-usd' if setup == 'none' else setup}:\n")
        _table(_in_client(bench, setup), seeds, (8,), units)
