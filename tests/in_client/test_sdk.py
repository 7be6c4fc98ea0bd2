"""`Budget`, with the real SDK in a process that has the stage's environment."""

import json
import sys
import textwrap
from pathlib import Path

from agent_pacer.rehearsal.script import Reply, search
from tests.models import cast, crowd, steps, stubborn
from tests.scenes import newer_clients_only

pytestmark = newer_clients_only("plugins named in the environment")

PROGRAM = """
import asyncio, json, os
from claude_agent_sdk import *
from agent_pacer import Budget, PacerError

def options(**more):
    return ClaudeAgentOptions(model="sonnet", allowed_tools=["Agent", "Glob"], setting_sources=[], **more)

async def main():
{}

print(json.dumps(asyncio.run(main())))
"""


def program(stage, body):
    done = stage.run(sys.executable, "-c", PROGRAM.format(textwrap.indent(textwrap.dedent(body), "    ")))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_query_is_held_and_can_be_read_as_it_goes(bare):
    stage = bare(cast(steps(crowd(1)), stubborn(delay=0.1)))
    seen, stopped_by, agents, usd, billed = program(
        stage,
        """
        seen, given = [], options(env={"CLAUDE_CONFIG_DIR": os.path.abspath("../private")})
        with Budget("+8k") as budget:
            async for message in query(prompt="+1M go", options=budget.apply(given)):
                seen.append(budget.output_tokens)
        assert list(given.env) == ["CLAUDE_CONFIG_DIR"] and "job.tokens" in budget.report().markdown()
        agents = {one.description: one.stopped_by for one in budget.report().agents}
        return seen, budget.stopped_by, agents, budget.usd, message.total_cost_usd
        """,
    )
    assert (seen[-1], len(set(seen)) > 3) == (stage.api.output_tokens, True)
    assert 5_000 <= seen[-1] <= 8_000
    assert (stopped_by, agents["w0"], round(usd, 6)) == ("job.tokens", "job.tokens", round(billed, 6))


def test_a_client_s_prompts_share_the_budget(bare):
    stage = bare(lambda _: Reply(output=2_000))
    results = program(
        stage,
        """
        results = []
        with Budget("+4k") as budget:
            async with ClaudeSDKClient(budget.apply(options())) as client:
                for prompt in ("+30m delay on my order", "+1M", "and again"):
                    await client.query(prompt)
                    results.append([one async for one in client.receive_response()][-1].result)
        return results
        """,
    )
    assert (results[0], stage.api.output_tokens) == ("done", 4_000)
    assert "Nothing is left of the job's limit" in results[2]


def test_many_budgets_at_once_each_hold_their_own(bare):
    stage = bare(stubborn())
    spent = program(
        stage,
        """
        async def one(size):
            with Budget(f"+{size}k") as budget:
                async for _ in query(prompt=f"ROLE:b{size}", options=budget.apply(options())):
                    pass
            return budget.output_tokens
        return await asyncio.gather(*map(one, (4, 7, 10, 13)))
        """,
    )
    for size, tokens in zip((4, 7, 10, 13), spent, strict=True):
        assert 1000 * (size - 2) <= tokens == sum(one.reply.output for one in stage.api.of(f"b{size}")) <= 1000 * size


def test_a_budget_that_cannot_hold_or_held_nothing_says_so(bare):
    said = program(
        bare(),
        """
        said = []
        for amounts, given in (("+5$", options()), ("+5k", options(extra_args={"bare": None})), ("+5k", options())):
            try:
                with Budget(amounts) as budget:
                    budget.apply(given)
            except PacerError as error:
                said.append(str(error))
        return said
        """,
    )
    assert all(part in one for part, one in zip(("not a budget", "--bare", "No Claude Code"), said, strict=True))


def test_the_example_holds_its_budget(bare):
    stage = bare(lambda _: Reply([search()], output=30_000))
    done = stage.run(sys.executable, Path(__file__).parents[2] / "examples/sdk.py", "go")
    assert (done.returncode, 400_000 <= stage.api.output_tokens <= 500_000) == (3, True)
