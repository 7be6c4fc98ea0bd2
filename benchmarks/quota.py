"""How close to ten points of a weekly quota a job of sixteen agents ends, against the simulated client."""

from agent_pacer.rehearsal.traffic import Job
from benchmarks.bench import Bench, table
from benchmarks.driver import simulation
from tests.account import Account

AGENTS = 16
ACCOUNTS = {
    "4 points a dollar, shown in whole points": {"per_dollar": 4},
    "1 point a dollar, shown in whole points": {"per_dollar": 1},
    "4 points a dollar, shown in tenths": {"per_dollar": 4, "step": 0.1},
    "3 points a dollar, with a reset in mid-run": {"per_dollar": 3, "resets_after": 4},
}


def _play(seed: int, terms: dict) -> tuple[float, Job]:
    job = Job(AGENTS, seed)
    for one in job.agents.values():
        one.steps *= 10  # so that it needs more than its limit
    with simulation(job) as played:
        played.api.script = account = Account(job, now=played.wall, **terms)
        played.claude("+10%/week go")
    return account.drawn, job


def _row(name: str, seeds: range) -> list[str]:
    points, jobs = zip(*(_play(seed, ACCOUNTS[name]) for seed in seeds), strict=True)
    reported = sum(job.count("finished", "reported") for job in jobs) / sum(job.started for job in jobs)
    closed = sum(job.lead_closed for job in jobs)
    return [name, f"{min(points):.1f} to {max(points):.1f}", f"{reported:.0%}", f"{closed} of {len(jobs)}"]


def run(bench: Bench) -> None:
    seeds = range(bench.seed, bench.seed + 4 * bench.rounds)
    table(["Account", "Points drawn", "Reported", "Lead closed"], (_row(name, seeds) for name in ACCOUNTS))
