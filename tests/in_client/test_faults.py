"""With a limit in force: no count is lost or doubled, no limit is lifted in silence, and nothing hangs."""

import shutil
import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_pacer.rehearsal.script import Reply, delegate, search
from tests.models import bash, cast, crowd, steps, stubborn, workflow
from tests.namespaces import mounting
from tests.scenes import MCP_TOOL, PRICE_TOLERANCE, eventually, with_mcp_tool

WAY_OUT = "PACER=off"


def sabotaged(action, at_step=2):
    """A stubborn agent, during one of whose requests `action` happens."""

    def agent(request):
        if request.step == at_step and request.role == "w0":
            action()
        return stubborn(most=30)(request)

    return agent


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_after_the_warm_process_is_killed_or_hangs_the_run_goes_on(bridge, blow):
    def strike():
        (process,) = stage.warm_processes()
        process.send_signal(blow)

    stage = bridge(cast(steps(crowd(3)), sabotaged(strike)))
    run = stage.claude("+30k go")
    assert 24_000 <= stage.api.output_tokens <= 30_000
    assert "closing words" in run.result
    for role in ("w0", "w1", "w2"):
        assert stage.agent(role)["output_tokens"] == 1000 * len(stage.api.of(role))


@pytest.mark.parametrize("prompt", ["+30k go", "go"])
def test_a_process_that_cannot_be_restarted_stops_only_limited_work(bridge, prompt):
    def strike():
        stage.write(stage.home / ".claude/skills/pacer/hooks/runtime", "python=/missing")
        stage.warm_processes()[0].kill()

    stage = bridge(cast(steps(crowd(1)), sabotaged(strike)))
    run = stage.claude(prompt)
    assert len(stage.api.of("w0")) == (31 if prompt == "go" else 3)
    assert "pacer doctor" in run.shown


def test_a_locked_ledger_stops_the_work_and_loses_no_count(play):
    def lock():
        holder.append(sqlite3.connect(stage.data / "ledger.sqlite3", check_same_thread=False))
        holder[0].execute("BEGIN IMMEDIATE")

    holder = []
    stage = play(cast(steps(crowd(1)), sabotaged(lock)))
    run = stage.claude("+30k go")
    holder[0].close()
    assert len(stage.api.of("w0")) == 3
    assert all(part in run.shown for part in ("locked", WAY_OUT))
    assert stage.sessions()[0]["output_tokens"] == stage.api.output_tokens


def test_a_ledger_that_is_locked_briefly_only_delays(play):
    def hold(_):
        holder = sqlite3.connect(stage.data / "ledger.sqlite3", check_same_thread=False)
        holder.execute("BEGIN IMMEDIATE")
        threading.Timer(1.5, holder.close).start()
        return search()

    stage = play(steps(hold))
    assert stage.claude("+30k go").result == "closing words"


@pytest.mark.parametrize("when", ["before", "during"])
def test_a_corrupt_ledger_is_set_aside_and_the_person_is_told(play, when):
    def corrupt():
        for path in stage.data.glob("ledger.sqlite3*"):
            path.unlink()
        (stage.data / "ledger.sqlite3").write_bytes(b"not a database" * 500)

    stage = play()
    stage.claude()
    stage.api.script = cast(steps(crowd(1)), sabotaged(corrupt if when == "during" else lambda: None))
    if when == "before":
        corrupt()
    run = stage.claude("+10k go")
    assert stage.api.output_tokens <= 10_100
    assert "set aside" in run.shown
    assert [path.read_bytes()[:14] for path in stage.data.glob("*.corrupt-*")] == [b"not a database"]
    stage.api.script = steps()
    assert stage.claude("+10k go").result == "closing words"


def test_after_the_ledger_is_lost_in_mid_turn_a_new_prompt_goes_on(play):
    stage = play(cast(steps(crowd(1)), sabotaged(lambda: shutil.rmtree(stage.data))))
    stage.converse("+30k go", "+30k again")
    assert len(stage.api.of("w0")) == 3
    assert "+30k again" in stage.api.requests[-1].news


@pytest.mark.parametrize(("mount", "cure"), [("-o ro,size=1m", "writable"), ("-o size=4k", "space")])
@pytest.mark.parametrize("prompt", ["+10k go", "go"])
def test_a_read_only_or_full_disk_stops_only_limited_work(play, mount, cure, prompt):
    stage = play()
    stage.data.mkdir(parents=True)
    stage.wrapper = mounting(f"mount -t tmpfs {mount} none {stage.data}")
    shown = stage.claude(prompt).shown
    assert len(stage.api.requests) == (prompt == "go")
    assert cure in shown


def test_a_disk_that_fills_in_mid_run_stops_the_work(play):
    stage = play(cast(steps(lambda _: bash(f"cat /dev/zero > {stage.data}/filler"), crowd(1)), stubborn()))
    stage.data.mkdir(parents=True)
    stage.wrapper = mounting(f"mount -t tmpfs -o size=3m none {stage.data}")
    run = stage.claude("+50k go", "--add-dir", str(stage.data))
    assert stage.api.output_tokens <= 50_000
    assert all(part in run.shown for part in ("space", WAY_OUT))


def test_a_killed_client_frees_its_reservations_and_resumes_with_its_count(play):
    agent = lambda request: Reply(output=0, delay=60) if request.step == 2 else stubborn(delay=0.3)(request)  # noqa: E731
    stage = play(cast(steps(crowd(2)), agent), '[session]\ntokens = "14k"')
    with stage.launch() as client:
        eventually(lambda: sum(request.step == 2 for request in stage.api.requests) == 2 - stage.bridged)
        time.sleep(1)  # for the transcripts to be written, without which hook scripts can only estimate
        client.kill()
    stage.api.script = stubborn()
    stage.claude("go on", "--resume", stage.sessions()[0]["id"])
    assert 12_000 <= stage.api.output_tokens <= 14_000
    assert stage.sessions()[0]["output_tokens"] == pytest.approx(stage.api.output_tokens, abs=2)


def test_a_huge_tool_result_is_no_obstacle(play):
    stage = play(cast(steps(MCP_TOOL, crowd(1)), stubborn()))
    stage.claude("+6k go", *with_mcp_tool(words=4_000_000), env={"ENABLE_TOOL_SEARCH": "false"})
    assert (stage.repo / "dumped").exists()
    assert 4_000 <= stage.api.output_tokens <= 6_000
    assert stage.sessions()[0]["output_tokens"] == stage.api.output_tokens


def test_an_error_in_mid_stream_and_its_retry_are_counted_as_the_client_bills(play):
    def agent(request):
        first_try = request.step == 1 and len(stage.api.of("w0")) == 1
        return Reply(text="half", breaks=True, output=0) if first_try else stubborn()(request)

    stage = play(cast(steps(crowd(1), delegate("after")), agent, after=steps(Reply(error=400))))
    run = stage.claude("+20k go")
    assert stage.api.output_tokens <= 20_000
    assert stage.sessions()[0]["usd"] == pytest.approx(run.outcome["total_cost_usd"], rel=PRICE_TOLERANCE)


def test_thirty_two_processes_at_once_lose_no_count(scripts):
    stage = scripts(cast(steps(crowd(16)), stubborn(most=3)))
    stage.user_policy('[day]\ntokens = "5M"')
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(stage.claude, ["go"] * 2))
    assert [run.result for run in runs] == ["closing words"] * 2
    assert {agent["output_tokens"] for one in stage.sessions() for agent in one["agents"][1:]} == {4_000}


def test_a_thousand_agents_need_no_restart_of_the_warm_process(bridge):
    crowded = workflow("await parallel(Array.from({length: 1000}, (_, n) => () => agent(`ROLE:w${n}`)))")
    stage = bridge(cast(steps(crowded)))
    with stage.launch("+900k go", env={"CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS": "64"}) as client:
        [process] = eventually(stage.warm_processes)
        threading.Thread(target=client.stdout.read, daemon=True).start()
        eventually(lambda: len(stage.api.requests) >= 1000 or not process.is_running(), 400)
        assert len(stage.api.requests) >= 1000
        client.wait(120)
    assert stage.sessions()[0]["output_tokens"] == stage.api.output_tokens
