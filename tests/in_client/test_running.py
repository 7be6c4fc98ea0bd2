"""`pacer run`: one budget over every client of a command, with nothing registered."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from agent_pacer.rehearsal.script import Reply
from tests.account import Account, subscribed
from tests.models import bash, cast, cooperative, crowd, steps, stubborn
from tests.namespaces import deploy
from tests.scenes import CLOCK, PACER, eventually, newer_clients_only

pytestmark = newer_clients_only("plugins named in the environment")

WORKFLOW = Path(__file__).parents[2] / "examples/github-workflow.yml"
RUNAWAY = cast(steps(crowd(1)), stubborn())


def client(stage, *flags, prompt="go"):
    return f"echo {shlex.quote(prompt)} | {shlex.join(map(str, stage.headless(*flags)))}"


def run(stage, amounts, script, *options, **more):
    return stage.run(PACER, "run", *amounts.split(), *options, "--", "sh", "-c", script, **more)


def test_a_client_is_held_from_any_folder_and_its_prompt_is_only_text(bare):
    stage = bare(cast(steps(crowd(1, description="[x](http://a.invalid) | @someone `")), stubborn()))
    summary = stage.write(stage.root / "summary.md", "before\n")
    command = client(stage, "--setting-sources=", prompt="+1M +30m delay on my order")
    done = run(stage, "+8k", command, "--summary", summary, cwd=stage.root / "tmp", env={"PACER": "off"})
    assert (done.returncode, 5_000 <= stage.api.output_tokens <= 8_000) == (3, True)
    assert "(job.tokens), set by pacer run" in done.stderr
    assert f"{stage.api.output_tokens:,} output tokens" in done.stderr
    assert json.loads(done.stdout.splitlines()[-1])["type"] == "result"
    assert summary.read_text().startswith("before\n")
    assert "| `[x](http://a.invalid) ¦ @someone '` |" in summary.read_text()
    assert not (stage.home / ".claude/skills").exists()


@pytest.mark.parametrize("joint", [";", "&"])
def test_clients_share_the_budget_one_after_another_or_at_once(bare, joint):
    stage = bare(cooperative(most=9, delay=0.1))
    homes = [f"(export HOME={stage.root}/home{index}; {client(stage)})" for index in range(3)]
    done = run(stage, "+20k", f"{joint.join(homes)}; wait")
    assert (done.returncode, 16_000 <= stage.api.output_tokens <= 20_000) == (3, True)
    assert "in 3 sessions" in done.stderr


def test_time_runs_from_the_job_s_start(bare):
    stage = bare()
    done = run(stage, "+8s", f"sleep 2; {client(stage)}; sleep 6; {client(stage)}")
    [request] = stage.api.requests
    assert int(CLOCK.findall(request.news)[0][0]) >= 2
    assert (done.returncode, "job.time" in done.stderr) == (3, True)


def test_clients_share_a_quota(bare):
    stage = subscribed(bare())
    stage.api.script = account = Account(cooperative(most=5), per_dollar=60, step=0.1)
    done = run(stage, "+10%/week", ";".join([client(stage)] * 4))
    assert (done.returncode, "that pacer run gave" in done.stderr, "prompt" in done.stderr) == (3, True, False)
    assert 8 <= account.drawn <= 11


def test_ceilings_bind_and_one_s_own_limits_give_way_beside_an_install(play):
    stage = play(RUNAWAY, '[turn]\ntokens = "9k"')
    stage.user_policy('[turn]\ntokens = "3k"')
    assert run(stage, "+900k", client(stage)).returncode == 3
    assert 6_000 <= stage.api.output_tokens <= 9_000
    assert {len(CLOCK.findall(request.news)) for request in stage.api.requests} == {1}


def test_a_job_inside_a_job_or_an_agent_s_shell_holds_too(bridge):
    stage = bridge()
    inner = shlex.join([PACER, "run", "+4k", "--", "sh", "-c", client(stage, prompt="ROLE:inner")])
    stage.api.script = cast(steps(bash(f"{inner} >/dev/null; echo status $?")), stubborn())
    done = run(stage, "+50k", client(stage))
    assert 2 <= len(stage.api.of("inner")) <= 4
    assert "status 3" in stage.heard()
    assert f"{stage.api.output_tokens:,} output tokens" in done.stderr


def test_input_output_and_status_pass_through(bare):
    stage = bare()
    done = run(stage, "+$5", f"cat; {client(stage)} >/dev/null; exit 7", stdin="words")
    assert (done.returncode, done.stdout, "No limit was reached" in done.stderr) == (7, "words", True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_pass_through(bare, number):
    stage = bare()
    script = "trap 'exit 9' INT TERM; touch ready; for _ in $(seq 300); do sleep 0.1; done"
    heeding = ["env", "--default-signal"]  # a shell's background job starts with SIGINT ignored
    with stage.start(["setsid", *heeding, PACER, "run", "+5k", "--", "sh", "-c", script]) as process:
        eventually((stage.repo / "ready").exists)
        process.send_signal(number)
        assert process.wait(20) == 9


def test_a_command_that_starts_no_client_fails(bare):
    done = bare().run(PACER, "run", "+5k", "--", "git", "init", "--bare", "other")
    assert (done.returncode, "No Claude Code client" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("flags", "env", "cause"),
    [
        (["--bare"], {}, "--bare"),
        ([], {"CLAUDE_CODE_SAFE_MODE": "1"}, "CLAUDE_CODE_SAFE_MODE"),
        (["--settings", '{"disableAllHooks": true}'], {}, "disableAllHooks"),
    ],
)
def test_what_cannot_be_limited_is_refused_beforehand(bare, flags, env, cause):
    stage = bare()
    done = stage.run(PACER, "run", "+5k", "--", *stage.headless(*flags), stdin="go", env=env)
    assert (done.returncode, cause in done.stderr, stage.api.requests) == (1, True, [])


def test_a_bare_client_inside_a_script_is_ended(bare):
    stage = bare(lambda _: Reply([bash("true")], delay=0.5))
    done = run(stage, "+500k", client(stage, "--bare"), timeout=30)
    assert (done.returncode, "--bare" in done.stderr, len(stage.api.requests) <= 3) == (1, True, True)


def test_a_managed_install_holds_a_bare_client(bare):
    stage = bare(lambda _: Reply([bash("true")], output=1000))
    stage.pacer("install", "--scope", "managed", "--dest", str(stage.root / "deploy"))
    deploy(stage, stage.root / "deploy")
    done = stage.run(PACER, "run", "+5k", "--", *stage.headless("--bare"), stdin="go")
    assert (done.returncode, stage.api.output_tokens) == (3, 5_000)


def test_a_broken_policy_fails_the_github_action_s_client(bare):
    stage = bare()
    stage.policy("[turn]\nusd = -1")
    done = run(stage, "+5k", client(stage), env={"CLAUDE_CODE_ENTRYPOINT": "claude-code-github-action"})
    assert (done.returncode, stage.api.requests) == (3, [])


def test_a_run_that_pacer_did_not_see_fails_the_report(bridge):
    stage = bridge()
    assert "Nothing is recorded" in stage.try_pacer("report", "--fail-if-stopped").stderr
    stage.claude()
    assert stage.try_pacer("report", "--fail-if-stopped").returncode == 0
    stage.claude("go", "--bare", cwd=stage.write("sub/file", "").parent)
    done = stage.try_pacer("report", "--fail-if-stopped")
    assert (done.returncode, "ran without pacer" in done.stderr) == (1, True)


def test_the_example_workflow_s_commands_hold_the_budget(bare):
    stage = bare(lambda request: Reply([("Glob", {"pattern": "*"})], output=20_000))
    (stage.root / "bin").mkdir()
    for name, target in (("claude", stage.client), ("pacer", PACER)):
        (stage.root / "bin" / name).symlink_to(target)
    stage.env["PATH"] = f"{stage.root / 'bin'}{os.pathsep}{stage.env['PATH']}"
    stage.env |= {"TASK": "+$900 go", "RUNNER_TEMP": str(stage.root), "GITHUB_STEP_SUMMARY": str(stage.root / "sum")}
    jobs = yaml.safe_load(WORKFLOW.read_text(encoding="utf-8"))["jobs"]
    task, wrap, check = (one["run"] for job in jobs.values() for one in job["steps"] if "pacer " in one.get("run", ""))
    assert stage.run("bash", "-ec", task).returncode == 3
    assert stage.run("bash", "-ec", wrap).returncode == 0
    # As the action does: the SDK, with that executable and an entry point of its own.
    options = f"cli_path='{stage.root}/paced-claude', env={{'CLAUDE_CODE_ENTRYPOINT': 'claude-code-github-action'}}"
    action = f"""
import asyncio, claude_agent_sdk as sdk
async def main():
    async for _ in sdk.query(prompt="go", options=sdk.ClaudeAgentOptions({options})): pass
asyncio.run(main())"""
    stage.run(sys.executable, "-c", action, env={"CLAUDE_AGENT_SDK_SKIP_VERSION_CHECK": "1"})
    assert stage.run("bash", "-ec", check).returncode == 3
    assert [4 <= session["usd"] <= 5 for session in stage.sessions()] == [True, True]
    assert (stage.root / "sum").read_text().count("## pacer") == 2


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_example_workflow_is_valid():
    done = subprocess.run(["actionlint", WORKFLOW], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
