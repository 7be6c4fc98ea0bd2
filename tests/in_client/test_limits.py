"""Limits in tokens, dollars, tool calls and agents, judged by what the API received."""

import json
import os
import threading

import pytest

from agent_pacer.rehearsal.script import Reply, delegate, search
from tests.models import KINDS, bash, cast, crowd, launching, steps, stubborn, workflow
from tests.scenes import MCP_TOOL, eventually, finish, newer_clients_only, with_mcp_tool

HOLD_SECONDS = int(os.environ.get("PACER_TEST_HOLD", "45"))


@pytest.mark.parametrize("kind", KINDS)
def test_a_stubborn_agent_is_stopped_and_the_lead_hears_why(play, kind):
    stage = play(cast(steps(launching(kind)), stubborn()))
    run = stage.claude("+10k go")
    assert 6_000 <= stage.api.output_tokens <= 10_000
    last = stage.api.of("w0")[-1].step
    assert "turn.tokens" in stage.heard()
    assert "incomplete" in stage.heard()
    assert f"finding w0-{last}" in stage.heard()
    assert all(part in run.result for part in ("closing words", "turn.tokens", "set by the prompt", "+20k"))
    assert stage.agent("w0")["stopped_by"] == stage.sessions()[0]["stopped_by"] == "turn.tokens"


def test_a_stubborn_lead_is_stopped_and_the_person_hears_why(play):
    stage = play(stubborn())
    run = stage.claude("go", env={"PACER_BUDGET": "+6k"})
    assert 5_000 <= stage.api.output_tokens <= 6_000
    assert "raise it in PACER_BUDGET" in (run.result if stage.bridged else run.stderr)
    assert stage.try_pacer("report", "--fail-if-stopped").returncode == 3


def test_with_no_policy_nothing_is_limited(play):
    stage = play(cast(steps(crowd(1)), stubborn(50_000, most=5)))
    assert stage.claude().shown.strip() == "closing words"
    assert len(stage.api.of("w0")) == 6
    assert stage.try_pacer("report", "--fail-if-stopped").returncode == 0


@pytest.mark.parametrize("scope", ["turn", "session", "day", "week"])
def test_a_dollar_limit_holds_in_every_scope(play, scope):
    stage = play(cast(steps(crowd(2)), stubborn()), f"[{scope}]\nusd = 0.2")
    run = stage.claude()
    assert 0.12 <= run.outcome["total_cost_usd"] <= 0.2 + 0.011 * (not stage.bridged)
    assert stage.sessions()[0]["stopped_by"] == f"{scope}.usd"


@pytest.mark.parametrize("limit", [10_000, 100_000])
@pytest.mark.parametrize("kind", ["foreground", "background"])
def test_sixteen_agents_never_pass_the_limit(bridge, kind, limit):
    stage = bridge(cast(steps(launching(kind, 16)), stubborn(range(1000, 3001), delay=0.1)))
    stage.claude(f"+{limit} go")
    assert (0.8 if limit == 100_000 else 0.5) * limit <= stage.api.output_tokens <= limit
    assert stage.sessions()[0]["output_tokens"] == stage.api.output_tokens


@pytest.mark.parametrize(("limit", "agents"), [(6_000, 1), (6_000, 16), (20_000, 8)])
def test_caution_does_not_waste_the_budget(bridge, limit, agents):
    stage = bridge(cast(steps(crowd(agents)), stubborn()))
    stage.claude(f"+{limit} go")
    assert 0.6 * limit <= stage.api.output_tokens <= limit


def test_far_from_the_limit_nothing_waits(bridge):
    def together(request):
        stage.barrier.wait(30)
        return Reply()

    stage = bridge(cast(steps(crowd(16)), together))
    stage.barrier = threading.Barrier(16)
    stage.claude("+500k go")
    assert not stage.barrier.broken
    assert len(stage.api.requests) == 18


def test_a_long_hold_leaks_no_request(bridge):
    """Longer than the 40 seconds after which the client skips a hook. PACER_TEST_HOLD makes it longer still."""
    first = iter([HOLD_SECONDS])
    stage = bridge(cast(steps(crowd(3)), lambda _: Reply(output=5_800, delay=next(first, 0))))
    stage.claude("+6k go", timeout=HOLD_SECONDS + 60)
    began, following = stage.api.requests[1:3]
    assert (following.at - began.at >= HOLD_SECONDS, stage.api.output_tokens <= 6_000) == (True, True)


def test_each_agent_has_the_limits_of_its_type(play):
    policy = '[agent."*"]\ntokens = "3k"\n[agent.deep]\ntokens = "6k"'
    stage = play(cast(steps([delegate("plain"), delegate("deep", subagent_type="deep")]), stubborn()), policy)
    stage.define("deep")
    stage.claude()
    assert (len(stage.api.of("plain")), len(stage.api.of("deep"))) == (3, 6)
    assert stage.agent("deep")["stopped_by"] == "agent.tokens"
    assert len(stage.api.of("main")) == 2


def test_an_agent_runs_no_more_tools_than_it_may(play):
    stage = play(cast(steps(crowd(1)), lambda _: Reply([bash("echo >> calls")] * 2)), '[agent."*"]\ntool_calls = 3')
    stage.claude()
    assert (stage.repo / "calls").read_text() == "\n" * 3
    assert stage.agent("w0")["stopped_by"] == "agent.tool_calls"


def test_an_mcp_tool_is_not_run_past_the_limit(play):
    stage = play(cast(steps(crowd(1)), lambda _: Reply([MCP_TOOL] * 2)), '[agent."*"]\ntool_calls = 3')
    stage.claude("go", *with_mcp_tool(words=1), env={"ENABLE_TOOL_SEARCH": "false"})
    assert (stage.repo / "dumped").read_text() == "\n" * 3


def test_the_number_of_agents_counts_nested_ones(play):
    stage = play(cast(steps(delegate("parent")), parent=steps(crowd(5))), "[turn]\nagents = 3")
    stage.claude()
    assert len({request.role for request in stage.api.requests} - {"main"}) == 3
    assert "turn.agents" in stage.heard()


def test_a_call_that_starts_nothing_is_not_counted(play):
    stage = play(cast(steps(delegate("x", subagent_type="missing"), crowd(1))), "[turn]\nagents = 1")
    stage.claude()
    assert stage.api.of("w0")


LOOP = """
let count = 0
try { for (;; count++) await agent('ROLE:w' + count) }
catch (error) { return `threw after ${count}: ${error.message}` }
"""


@pytest.mark.parametrize(
    ("policy", "fewest", "most"),
    [("agents = 4", 4, 4), ('tokens = "10k"', 6, 9), ("usd = 0.1", 4, 9), ('time = "6s"', 1, 25)],
)
def test_a_looping_workflow_is_made_to_throw(play, policy, fewest, most):
    stage = play(cast(steps(workflow(LOOP)), lambda _: Reply(output=1000, delay=0.2)), f"[turn]\n{policy}")
    stage.claude()
    assert fewest <= len([request for request in stage.api.requests if request.role != "main"]) <= most
    assert f"(turn.{policy.split()[0]})" in stage.heard().partition("threw after")[2]
    assert stage.sessions()[0]["stopped_by"] == f"turn.{policy.split()[0]}"


@pytest.mark.parametrize("by", ["name", "scriptPath"])
def test_a_saved_workflow_sees_the_budget_and_stays_as_it_is(play, by):
    text = workflow("await agent('ROLE:w'); return `total ${budget.total} left ${budget.remaining()}`")[1]["script"]
    call = ("Workflow", {by: "w" if by == "name" else ".claude/workflows/w.js"})
    stage = play(cast(steps(call), lambda _: Reply(output=3_000, delay=0.5)))
    saved = stage.write(".claude/workflows/w.js", text)
    stage.claude("+50k +10min go", timeout=30)
    assert 46_700 <= int(stage.heard().partition("total 50000 left ")[2][:5]) <= 46_900
    assert saved.read_text() == text


def test_a_long_workflow_that_is_not_ascii_runs_as_written(play):
    task = "監査🙂" * 25_000  # more than a pipe holds, so it comes back in pieces
    stage = play(cast(steps(workflow(f"await agent('ROLE:w {task}')"))), "[turn]\nagents = 4")
    stage.claude("+900k go")
    assert task in json.dumps(stage.api.of("w")[0].body, ensure_ascii=False)


def test_the_scripts_stall_a_workflow_that_they_cannot_guard(scripts):
    stage = scripts(cast(steps(("Workflow", {"name": "w"})), lambda _: Reply(output=1000)))
    stage.write(".claude/workflows/w.js", workflow(LOOP)[1]["script"])
    stage.settings(permissions={"allow": ["Workflow(w)"]})
    limits = {"CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS": "1", "CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS": "10000"}
    run = stage.claude("+5k go", env=limits)
    assert 5_000 <= stage.api.output_tokens <= 7_000
    assert "turn.tokens" in run.shown
    eventually(lambda: not stage.own_processes(lambda command: "SubagentStart" in command))


def test_several_workflows_share_the_number_of_agents(play):
    stage = play(cast(steps(launching("workflow", 4) * 3)), "[turn]\nagents = 4")
    stage.claude(env={"CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS": "5000"})
    assert len([request for request in stage.api.requests if request.role != "main"]) == 4


def test_a_workflow_that_a_rule_denies_stays_denied(play):
    stage = play(cast(steps(("Workflow", {"name": "w"}))))
    stage.write(".claude/workflows/w.js", workflow("return await agent('ROLE:w')")[1]["script"])
    stage.settings(permissions={"deny": ["Workflow(w)"]})
    stage.claude("+50k go")
    assert not stage.api.of("w")


def test_a_day_limit_holds_across_concurrent_sessions(bridge):
    stage = bridge(cast(steps(crowd(2)), stubborn(delay=0.05)))
    stage.user_policy('[day]\ntokens = "40k"')
    for client in [stage.launch() for _ in range(3)]:
        finish(client)
    assert 30_000 <= stage.api.output_tokens <= 40_000


def test_a_client_started_from_a_shell_is_charged_to_the_turn(play):
    def start_client(_):
        return bash(f"PACER=off {stage.client} -p '+900k ROLE:inner' --model sonnet --allowedTools Glob")

    stage = play(cast(steps(delegate("outer")), outer=steps(start_client), inner=stubborn()))
    assert "turn.tokens" in stage.claude("+10k go").result
    assert len(stage.api.of("inner")) >= 5
    assert stage.api.output_tokens <= 10_000
    assert "turn.tokens" in stage.heard()
    assert "started by an agent" in stage.pacer("report")


def test_a_client_started_from_a_shell_is_held_to_its_agents_own_limit(play):
    def start_client(_):
        return bash(f"{stage.client} -p 'ROLE:inner' --model sonnet --allowedTools Glob")

    script = cast(steps(delegate("outer")), outer=steps(search(), start_client), inner=stubborn(most=50))
    stage = play(script, '[agent."*"]\ntokens = "5k"')
    stage.claude()
    assert 2 <= len(stage.api.of("inner")) <= 5


def test_a_workflow_of_dear_prompts_ends_near_its_dollar_limit(play):
    stage = play(
        cast(steps(launching("workflow", 200)), lambda _: Reply(usage={"cache_creation_input_tokens": 18_000}))
    )
    run = stage.claude("+$2 go", env={"CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS": "4"})
    assert 1.7 <= run.outcome["total_cost_usd"] <= (2 if stage.bridged else 2.2)  # four prompts at once
    assert "turn.usd" in run.result


def test_placeholders_are_estimated_so_that_the_limit_holds(scripts):
    def placeholder(request):
        return Reply([search()], text="word " * 540, output=1000, placeholder=True) if request.step < 30 else Reply()

    stage = scripts(cast(steps(crowd(1)), placeholder))
    stage.claude("+8k go")
    assert 5_000 <= stage.api.output_tokens <= 9_000
    assert not stage.sessions()[0]["exact"]
    assert "~" in stage.pacer("report")


@newer_clients_only("an Agent call's effort")
def test_limits_and_records_hold_when_permissions_are_bypassed(play):
    agent = lambda _: Reply([bash("echo >> calls")])  # noqa: E731
    stage = play(cast(steps(delegate("w", effort="low")), agent), '[agent."*"]\ntool_calls = 2')
    stage.claude("go", "--permission-mode=bypassPermissions", env={"IS_SANDBOX": "1"})  # or it refuses to run as root
    assert (stage.repo / "calls").read_text() == "\n" * 2
    assert stage.agent("w")["effort"]["requested"] == "low"


def test_one_large_response_is_not_taken_for_the_size_of_the_next(play):
    stage = play(cast(steps(crowd(1)), lambda request: stubborn(1000 if request.step else 3000)(request)))
    stage.claude("+10k go")
    assert 6_000 <= stage.api.output_tokens <= 10_000


def test_a_request_that_another_hook_delays_meets_the_limit_as_it_then_stands(bridge):
    stage = bridge(cast(steps(crowd(2)), w0=stubborn(100), w1=lambda _: Reply(output=50_000, delay=1)))
    stage.settings(hooks={"PostToolBatch": [{"hooks": [{"type": "command", "command": "sleep 2"}]}]})
    stage.claude("+50k go")
    assert (stage.api.output_tokens <= 50_000, stage.sessions()[0]["exact"]) == (True, True)


def test_a_workflows_queued_agents_do_not_start_once_the_budget_is_spent(play):
    stage = play(cast(steps(launching("workflow", 60)), lambda _: Reply(output=1000, delay=0.1)))
    stage.claude("+10k go", env={"CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS": "3"})
    assert 5_000 <= stage.api.output_tokens <= 10_000 + 1_000 * (not stage.bridged)
    assert stage.sessions()[0]["stopped_by"] == "turn.tokens"
