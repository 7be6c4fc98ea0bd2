"""Runs one task through the Agent SDK, within a budget: python sdk.py "fix the build" """

import asyncio
import sys

from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, query

from agent_pacer import Budget


async def main(task: str) -> int:
    options = ClaudeAgentOptions(model="sonnet", allowed_tools=["Agent", "Glob", "Grep", "Read"])
    with Budget("+$5 +10min") as budget:
        async for message in query(prompt=task, options=budget.apply(options)):
            if isinstance(message, ResultMessage):
                print(message.result)
    print(f"${budget.usd:.2f}, {budget.output_tokens:,} output tokens")
    return 3 if budget.stopped_by else 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main(sys.argv[1])))
