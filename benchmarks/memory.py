"""The warm process over 100,000 requests, asked as the bridge asks."""

import json
import time

import psutil

from agent_pacer.rehearsal.script import Reply
from benchmarks.bench import Bench, table

AGENTS, STEPS = 2_000, 50


def run(bench: Bench) -> None:
    usage = {"model": "claude-sonnet-5-6", "input_tokens": 10, "output_tokens": 300}
    with (
        bench.stage("bridge", lambda _: Reply()) as stage,
        stage.start([stage.home / ".claude/skills/pacer/hooks/run", "serve"]) as server,
    ):
        session = {"session_id": "long", "cwd": str(stage.repo)}

        def ask(kind: str, e: dict, **more) -> None:
            print(
                json.dumps({"id": 1, "kind": kind, "session": session, "e": e, **more}), file=server.stdin, flush=True
            )
            answer = json.loads(server.stdout.readline())
            assert not answer.keys() & {"refusal", "messages"}, answer

        ask("prompt", {"text": "go"})
        ask("inspect", {"agentId": "a", "path": str(stage.repo / ".claude/worktrees/agent-a0123456789abcdef")})
        rows, start = [], time.perf_counter()
        for number in range(1, AGENTS + 1):
            agent = {"agentId": f"a{number}", "model": usage["model"], "effort": "low"}
            ask("spawned", agent | {"subagentType": "pacer:file-finder"})
            batch = {**session, "hook_event_name": "PostToolBatch", "agent_id": f"a{number}"}
            ask("step", agent, key=f"{number}:0")
            for step in range(STEPS):
                response = {"usage": usage, "answer": f"{step} words " * 100}
                ask("stepped", agent, key=f"{number}:{step}", response=response)
                calls = [{"tool_name": "Glob", "tool_input": {"pattern": f"*{step}.py"}}]
                ask("classic", batch | {"tool_calls": calls}, expected=agent | {"key": f"{number}:{step + 1}"})
            ask("complete", agent, unsent=f"{number}:{STEPS}")
            if number % (AGENTS // 4) == 0:
                megabytes = psutil.Process(server.pid).memory_info().rss / 1e6
                rows.append(
                    (
                        f"{number * STEPS:,}",
                        f"{megabytes:.0f}",
                        f"{(time.perf_counter() - start) * 4000 / (AGENTS * STEPS):.2f}",
                    )
                )
                start = time.perf_counter()
    table(["Requests", "MB", "ms in Python for each"], rows)
