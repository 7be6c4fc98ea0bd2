"""What agents that ignore every notice spend, as a share of the limit. The API does the counting."""

import random

from agent_pacer.rehearsal.script import Reply, Request, delegate, search
from benchmarks.bench import Bench, table

USD_PER_TOKEN = 10 / 1_000_000  # the output of the model that the stage runs


def _varied(chance: random.Random, step: int) -> int:
    return chance.randint(1000, 3000)


def _jumping(chance: random.Random, step: int) -> int:
    return 300 if step < 3 else 12_000


CASES = [
    ("1 agent", 1, 10_000, _varied, False),
    ("8 agents", 8, 50_000, _varied, False),
    ("8 agents, placeholders", 8, 50_000, _varied, True),
    ("16 agents", 16, 10_000, _varied, False),
    ("16 agents", 16, 100_000, _varied, False),
    ("16 agents, jumping from 300 to 12,000", 16, 100_000, _jumping, False),
]


def _share(bench: Bench, setup: str, seed: int, agents: int, limit: int, size, placeholder: bool) -> float:
    def script(request: Request) -> Reply:
        if request.role == "main":
            return Reply([delegate(f"w{index}") for index in range(agents)] if request.step == 0 else [])
        output = size(random.Random(f"{seed} {request.role} {request.step}"), request.step)
        tools = [search()] if request.step < 40 else []
        return Reply(tools, text="word " * (output // 2), output=output, delay=0.5, placeholder=placeholder)

    with bench.stage(setup, script, f"[turn]\ntokens = {limit}") as stage:
        run = stage.claude("go", *[f"--max-budget-usd={limit * USD_PER_TOKEN}"] * (setup == "none"), timeout=600)
        return stage.api.output_tokens / limit if run.records else float("nan")


def run(bench: Bench) -> None:
    def row(name: str, agents: int, limit: int, *case) -> list[str]:
        runs = (
            [_share(bench, setup, seed, agents, limit, *case) for seed in range(bench.rounds)]
            for setup in ("bridge", "scripts", "none")
        )
        return [name, f"{limit:,}", *(f"{min(shares):.0%} to {max(shares):.0%}" for shares in runs)]

    table(
        ["Responses of 1,000 to 3,000 tokens", "Limit", "bridge", "scripts", "`--max-budget-usd`"],
        (row(*case) for case in CASES),
    )
