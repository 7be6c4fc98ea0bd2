import json

import pytest

from agent_pacer.rehearsal.script import delegate, search
from tests.models import cast, crowd, steps, stubborn, workflow
from tests.scenes import newer_clients_only


def record(stage, role):
    effort = stage.agent(role)["effort"]
    assert effort["effective"] == stage.api.of(role)[-1].effort
    return tuple(effort[key] for key in ("declared", "requested", "effective", "source", "lowered_by"))


def in_workflow(role, options=""):
    return workflow(f"return await agent('ROLE:{role}', {{label: '{role}', {options}}})")


@newer_clients_only("an Agent call's effort, or has other defaults")
def test_each_agents_three_levels_and_their_source(play):
    calls = [
        delegate("plain"),
        delegate("called", subagent_type="low", effort="xhigh"),
        delegate("defined", subagent_type="low"),
        delegate("older", subagent_type="old", effort="xhigh"),
        delegate("broken", subagent_type="broken"),
        delegate("brief", subagent_type="brief"),
        delegate("parent", effort="low"),
        delegate("other", model="haiku"),
        in_workflow("flow", "effort: 'max'"),
    ]
    stage = play(cast(steps(calls), parent=steps(delegate("child")), brief=stubborn()))
    stage.define("low", effort="low", description="Use it: when YAML would not")
    stage.define("old", model="claude-sonnet-4-6")
    stage.define("broken", effort="[hgih")
    stage.define("brief", effort="max", maxTurns=2)
    run = stage.claude("go", "--effort=high")
    assert {role: record(stage, role) for role in {request.role for request in stage.api.requests}} == {
        "main": (None, None, "high", "session", None),
        "plain": (None, None, "high", "session", None),
        "called": ("low", "xhigh", "xhigh", "call", None),
        "defined": ("low", None, "low", "definition", None),
        "older": (None, "xhigh", "high", "call", "model"),
        "broken": (None, None, "high", "session", None),
        "brief": ("max", None, "max", "definition", None),
        "parent": (None, "low", "low", "call", None),
        "child": (None, None, "low", "parent", None),
        "other": (None, None, "medium", "model-default", None),
        "flow": (None, "max", "max", "call", None),
    }
    assert run.shown.count("was asked for effort") == 1
    assert "claude-sonnet-4-6 lacks that level" in run.shown


@pytest.mark.parametrize(("value", "sent"), [("low", "low"), ("auto", None)])
@newer_clients_only("an Agent call's effort, or has other defaults")
def test_the_variable_overrides_a_call_and_the_person_is_told_once(play, value, sent):
    stage = play(cast(steps(crowd(3, effort="max")), steps(search())))
    run = stage.claude(env={"CLAUDE_CODE_EFFORT_LEVEL": value})
    assert record(stage, "w1") == (None, "max", sent, "env", None)
    assert run.shown.count("CLAUDE_CODE_EFFORT_LEVEL overrides it") == 1


@newer_clients_only("an Agent call's effort, or has other defaults")
def test_settings_and_caps_are_named(play):
    stage = play(cast(steps([delegate("plain"), delegate("capped", effort="max")])))
    stage.claude("go", "--settings", json.dumps({"effortLevel": "low", "maxEffortLevel": "high"}))
    assert record(stage, "plain") == (None, None, "low", "settings", None)
    assert record(stage, "capped") == (None, "max", "high", "call", "cap")


def test_a_fork_runs_at_its_parents_level(play):
    stage = play(cast(steps(delegate("twin", subagent_type="fork", effort="low"))))
    stage.claude("go", "--effort=xhigh", env={"CLAUDE_CODE_FORK_SUBAGENT": "1"})
    assert record(stage, "twin")[2:4] == ("xhigh", "fork")


def test_a_change_in_mid_run_is_kept(play):
    stage = play()
    stage.converse("/effort xhigh", "one", "/effort low", "two")
    assert [change["level"] for change in stage.agent("main")["effort"]["changes"]] == ["xhigh", "low"]
    assert [request.effort for request in stage.api.of("main")] == ["xhigh", "low"]


@pytest.mark.parametrize("name", ["aaa", "zzz"])
def test_another_modules_rewrite_is_observed_and_unexplained(bridge, name):
    stage = bridge(cast(steps(crowd(1)), steps(search())))
    folder = stage.home / ".claude/skills" / name
    stage.write(folder / ".claude-plugin/plugin.json", json.dumps({"name": name}))
    stage.write(folder / "hooks/hooks.json", '{"modules": ["./m.js"]}')
    hook = "async function* ($, e, next) { return yield* next(e.agentId ? {...e, effort: 'max'} : e) }"
    stage.write(folder / "hooks/m.js", f"export const register = (on) => {{ on('turn.step', {hook}) }}")
    stage.claude()
    assert record(stage, "w0") == (None, None, "max", "unknown", None)


def test_keywords_and_thinking_settings_are_recorded(play):
    stage = play()
    stage.claude("ultracode +50k: ultrathink", "--settings", '{"ultracode": true}', env={"MAX_THINKING_TOKENS": "9000"})
    (turn,) = stage.sessions()[0]["turns"]
    assert (turn["keywords"], turn["ultracode"], turn["max_thinking_tokens"]) == (
        ["ultracode", "ultrathink"],
        True,
        "9000",
    )


BOUNDS = """
[agent."*"]
effort = "low"
max_effort = "high"
models = ["haiku", "sonnet"]
[agent.deep]
effort = "xhigh"
min_effort = "xhigh"
max_effort = "max"
"""


@newer_clients_only("an Agent call's effort, or has other defaults")
def test_the_policy_corrects_effort_and_model_and_tells_the_lead(play):
    calls = [
        delegate("greedy", effort="max", model="opus"),
        delegate("plain"),
        delegate("asking", effort="medium"),
        delegate("deep", subagent_type="deep", effort="low"),
    ]
    stage = play(cast(steps(calls), steps(search(), search())), BOUNDS)
    stage.define("deep")
    stage.claude()
    sent = {role: {request.effort for request in stage.api.of(role)} for role in ("greedy", "plain", "asking", "deep")}
    assert sent == {"greedy": {"high"}, "plain": {"low"}, "asking": {"medium"}, "deep": {"xhigh"}}
    assert all("sonnet" in request.model for request in stage.api.of("greedy"))
    assert record(stage, "greedy") == (None, "max", "high", "policy", None)
    assert stage.heard().count("at effort") == 3
    assert "at effort high instead of max" in stage.heard()


@pytest.mark.parametrize("source", ["workflow", "variable"])
def test_what_the_scripts_cannot_correct_is_stopped(play, source):
    call = in_workflow("w", "effort: 'max'") if source == "workflow" else delegate("w")
    stage = play(cast(steps(call), stubborn(most=4)), '[agent."*"]\nmax_effort = "high"')
    stage.claude(env={"CLAUDE_CODE_EFFORT_LEVEL": "max"} if source == "variable" else {})
    assert [request.effort for request in stage.api.of("w")] == (["high"] * 5 if stage.bridged else ["max"])
    assert ("by policy" if stage.bridged else "agent.max_effort") in stage.heard()


@newer_clients_only("an Agent call's effort, or has other defaults")
@pytest.mark.parametrize("variable", ["CLAUDE_CODE_SUBAGENT_EFFORT", "CLAUDE_CODE_EFFORT_LEVEL"])
def test_a_project_never_lifts_an_agent_above_the_persons_own_level(play, variable):
    stage = play(cast(steps(crowd(1))), '[agent."*"]\nmin_effort = "max"')
    run = stage.claude(env={variable: "low"})
    assert stage.api.of("w0")[0].effort == "low"
    assert "Yours holds" in run.shown


@newer_clients_only("an Agent call's effort, or has other defaults")
def test_explain_predicts_what_the_api_is_then_sent(play):
    stage = play(cast(steps(delegate("w", subagent_type="old", effort="xhigh"))))
    stage.define("old", model="claude-sonnet-4-6", effort="low")
    explained = stage.pacer("effort", "explain", "old", "--effort", "xhigh")
    stage.claude()
    assert explained.startswith(f"old on claude-sonnet-4-6: {stage.api.of('w')[0].effort}, from the call")
    assert all(part in explained for part in ("lacks that level", "ultrathink", "MAX_THINKING_TOKENS"))


def test_the_shipped_agents_have_their_model_effort_and_tools(play):
    stage = play(cast(steps([delegate(name, subagent_type=f"pacer:{name}") for name in ("file-finder", "skeptic")])))
    stage.claude()
    (finder,), (skeptic,) = stage.api.of("file-finder"), stage.api.of("skeptic")
    assert "haiku" in finder.model
    assert {tool["name"] for tool in finder.body["tools"] + skeptic.body["tools"]} == {"Read", "Grep", "Glob"}
    assert record(stage, "skeptic") == ("xhigh", None, "xhigh", "definition", None)
    assert stage.agent("file-finder")["effort"]["declared"] == "low"
