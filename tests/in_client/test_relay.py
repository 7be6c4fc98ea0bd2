"""Where an organisation hides classic events from the bridge, its process answers the script on each request."""

import signal

import pytest

from agent_pacer.rehearsal.script import Reply
from tests.models import bash, cast, crowd, steps, stubborn
from tests.namespaces import deploy
from tests.scenes import CLOCK, MCP_TOOL, with_mcp_tool


@pytest.fixture
def organised(bridge):
    def make(script):
        stage = bridge(script)
        deploy(stage, stage.write(stage.root / "managed/managed-settings.json", '{"cleanupPeriodDays": 9}').parent)
        return stage

    return make


def clocks(stage, role="main"):
    return [len(CLOCK.findall(request.news)) for request in stage.api.of(role)]


def test_no_python_starts_for_a_request_whatever_its_tools_return(organised):
    def break_scripts(_):
        stage.write(stage.home / ".claude/skills/pacer-scripts/hooks/runtime", "python=/missing")
        stage.write(stage.home / ".claude/skills/pacer/hooks/runtime", "python=/missing")
        return bash(r"printf '\n.\n.\n%s \\ \377'")

    stage = organised(steps(MCP_TOOL, break_scripts, *[bash("echo same")] * 4))
    stage.claude("+1h go", *with_mcp_tool(words=400_000), env={"ENABLE_TOOL_SEARCH": "false"})
    assert clocks(stage) == [1] * 7
    assert "the same tool calls 4 times" in stage.api.requests[-1].news


def test_agents_that_find_it_busy_are_answered_too(organised):
    stage = organised(cast(steps(crowd(12)), stubborn(most=6)))
    stage.claude("+1h go")
    assert [clocks(stage, f"w{number}") for number in range(12)] == [[1] * 7] * 12


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_process_that_dies_or_hangs_blocks_no_script_and_lifts_no_limit(organised, blow):
    def lead(request):
        if request.step == 2:
            stage.warm_processes()[0].send_signal(blow)
        return stubborn()(request) if request.step else Reply([bash("true")], output=1000)

    stage = organised(lead)
    assert "turn.tokens" in stage.claude("+8k go", timeout=60).shown
    assert 6_000 <= stage.api.output_tokens <= 8_000
    assert clocks(stage)[-1] == 1


def test_the_process_that_replaces_a_dead_one_counts_each_request_once(organised):
    def model(request):
        if request.step == 1:
            stage.warm_processes()[0].kill()
        return stubborn()(request)

    stage = organised(model)
    stage.converse("+4k go", "+6k go")
    assert stage.sessions()[0]["output_tokens"] == stage.api.output_tokens
    assert 8_000 <= stage.api.output_tokens <= 10_000
