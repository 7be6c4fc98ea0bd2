"""Holding a job in the real client, and going on after a stop."""

import json
import re
import time

import pytest

from agent_pacer.rehearsal.script import Reply
from tests.account import Account, subscribed
from tests.models import ASKED, KINDS, bash, cast, cooperative, crowd, launching, steps, stubborn, workflow
from tests.scenes import BRIDGE_LOADS, eventually, finish
from tests.terminal import interactive

PAUSE = '[turn]\nat_limit = "pause"'
# The client gives up on an agent that makes no progress, which is ten minutes by default.
IMPATIENT = {"CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS": "4000", "CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS": "4000"}


def is_still(stage, seconds):
    time.sleep(1)
    before = len(stage.api.requests)
    time.sleep(seconds)
    return len(stage.api.requests) == before


@pytest.mark.parametrize("kind", KINDS)
def test_a_paused_job_outlasts_the_client_s_patience_and_goes_on_from_its_dialog(bridge, kind):
    stage = bridge(cast(steps(launching(kind, 2)), cooperative(most=8)), PAUSE)
    with interactive(stage, env=IMPATIENT) as terminal:
        terminal.say("+16k go")
        terminal.expect("+16k more")
        assert is_still(stage, 7)
        terminal.press("\r")
        eventually(lambda: all(len(stage.api.of(role)) == 9 for role in ("w0", "w1")))
        terminal.expect("closing words")
    assert [request.step for request in stage.api.of("w0")] == list(range(9))
    assert not any(ASKED in request.news for request in stage.api.requests)


def test_the_dialog_closes_when_another_terminal_ends_the_pause(bridge):
    stage = bridge(cast(steps(crowd(1)), cooperative()), PAUSE)
    with interactive(stage) as terminal:
        terminal.say("+10k go")
        terminal.expect("What now?")
        stage.pacer("stop")
        terminal.expect("closing words")
        eventually(lambda: "Keep waiting" not in terminal.text)
    assert ASKED in stage.api.of("w0")[-1].news
    assert stage.api.output_tokens <= 10_000


@pytest.mark.parametrize(("kind", "count"), [("background", 2), ("foreground", 64)])
def test_a_headless_run_waits_for_the_quota_s_reset(bridge, kind, count):
    stage = subscribed(bridge(policy='[quota]\nfive_hour = "90%"\nat_limit = "pause"'))
    stage.api.script = account = Account(cast(steps(launching(kind, count)), stubborn(most=1)), per_dollar=1, used=90)
    account.resets = time.time() + (45 if count > 2 else 10)  # past a hook's own time
    limits = dict.fromkeys(("CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY", "CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS"), "64")
    resets = account.resets
    with stage.launch(env=IMPATIENT | limits) as client:
        [process] = eventually(stage.warm_processes)
        time.sleep(resets - time.time())
        sent = len(stage.api.requests)
        assert process.is_running()
        assert finish(client).startswith("closing words")
    assert not stage.own_processes(lambda command: command.startswith("sleep"))
    assert sent <= 1 + count // 2  # agents start while the first response still streams
    assert all(len(stage.api.of(f"w{index}")) == 2 for index in range(count))


def doing(stage, parts, **options):
    """An agent that does each part by one command, and knows from its own conversation where it is."""

    def script(request):
        done = json.dumps(request.body["messages"]).count('"name": "Bash"')
        if ASKED in request.news or done == parts:
            return Reply(text=f"{done} parts done", **options)
        return Reply([bash(f"echo {request.role}-{done} >> {stage.root}/done")], **options)

    return script


def resuming(request):
    """A lead that does as pacer's note says."""
    agents = re.findall(r'(a[0-9a-f]{16}) \("', request.news)
    runs = re.findall(r'Workflow with (\{".*?\})', request.news)
    calls = [("SendMessage", {"to": one, "message": "go on", "summary": "go on"}) for one in agents]
    return Reply(calls + [("Workflow", json.loads(one)) for one in runs], text="noted")


def test_a_stopped_workflow_s_agents_run_again_and_its_finished_ones_do_not(play):
    script = workflow("return [await agent('ROLE:first'), await agent('ROLE:second')]")
    stage = play(cast(lambda request: resuming(request) if request.step else Reply([script]), second=stubborn(most=12)))
    first = stage.claude("+8k go")
    assert "Type `continue` for as much again, or `+16k continue` for more" in first.shown
    stage.claude("+50k continue", "--resume", re.search(r"claude --resume ([\w-]+)", first.shown)[1])
    assert len(stage.api.of("first")) == 1
    if BRIDGE_LOADS:  # an older client starts it afresh
        assert len(stage.api.of("second")) <= 13
    assert "finding second-12" in stage.heard()


def test_a_raise_reaches_a_running_workflow(play):
    loop = workflow("for (let n = 0; n < 12; n++) await agent(`ROLE:w${n}`)")
    stage = play(cast(steps(loop), lambda request: Reply(output=1000, delay=6 if request.role == "w0" else 0.4)))
    with stage.launch("+8k go") as client:
        eventually(lambda: stage.api.of("w0"))
        stage.pacer("limit", "+50k")
        finish(client)
    assert stage.api.of("w11")


def test_a_subscriber_raises_pauses_stops_quits_and_finishes_in_a_resumed_session(bridge):
    stage = subscribed(bridge())
    stage.user_policy(PAUSE)
    stages = workflow("for (let n = 0; n < 16; n++) await agent(`ROLE:step${n}`)")
    start = [*crowd(2, run_in_background=True), stages]
    worker, step = doing(stage, 20, output=1000, delay=0.4), doing(stage, 1, output=500, delay=0.4)
    model = cast(lambda request: resuming(request) if request.step else Reply(start), step, w0=worker, w1=worker)
    stage.api.script = account = Account(model, per_dollar=30, step=0.1)
    with interactive(stage, columns=200) as terminal:
        terminal.say("+10%/week migrate everything")
        terminal.expect("What now?")
        assert is_still(stage, 1)
        first = account.drawn
        stage.pacer("limit", "+8%/week")
        eventually(lambda: account.drawn > first)
        eventually(lambda: is_still(stage, 1))
        terminal.expect("What now?")
        assert first + 2 < account.drawn <= first + 8
        stage.pacer("stop")
        eventually(lambda: is_still(stage, 2))
        terminal.say("/exit")
        eventually(terminal.has_exited)
    before = (stage.root / "done").read_text().split()
    assert {"w0-19", "step15-0"}.isdisjoint(before)
    with interactive(stage, "--continue") as terminal:
        terminal.say("+40%/week continue")
        eventually(lambda: {"w0-19", "w1-19", "step15-0"} <= set((stage.root / "done").read_text().split()))
    done = (stage.root / "done").read_text().split()
    assert len(done) == len(set(done)) == 56
