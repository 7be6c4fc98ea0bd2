from agent_pacer.rehearsal.script import delegate
from tests.models import cast, steps, stubborn
from tests.unit.factories import Hooks

ASKING_HIGH = cast(steps(delegate("w", effort="high")), stubborn(most=2))


def test_the_level_that_a_call_asked_for_is_recorded_with_its_source(play):
    played = play(ASKING_HIGH)
    played.claude()
    effort = played.agent("w")["effort"]
    assert (effort["effective"], effort["requested"], effort["source"]) == ("high", "high", "call")


def test_a_level_above_the_policys_is_corrected_and_the_lead_is_told(play):
    played = play(ASKING_HIGH, policy='[agent."*"]\nmax_effort = "low"')
    played.claude()
    assert {request.effort for request in played.api.of("w")} == {"low"}
    assert "at effort low instead of high, by policy" in played.heard()


def test_a_definition_that_is_not_followed_is_told_once(play):
    played = play(cast(steps([delegate("w", subagent_type="terse")] * 2), stubborn(most=2)))
    (played.project / ".claude/agents").mkdir(parents=True)
    (played.project / ".claude/agents/terse.md").write_text("---\nname: terse\neffort: low\n---\n")
    assert played.claude().shown.count("terse was asked for effort low and ran at medium") == 1


def test_the_scripts_stop_an_agent_on_a_model_that_they_could_not_replace(scripts):
    played = scripts(ASKING_HIGH, policy='[agent."*"]\nmodels = ["haiku"]')
    played.claude()
    assert (len(played.api.of("w")), played.agent("w")["stopped_by"]) == (1, "agent.models")


def test_the_scripts_put_an_allowed_model_in_the_call(tmp_path):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/pacer.toml").write_text('[agent."*"]\nmodels = ["haiku"]')
    hooks = Hooks(tmp_path)
    hooks.prompt()
    output = hooks.fire("PreToolUse", tool_name="Agent", tool_use_id="t", tool_input={"model": "opus"}, model="m")
    assert output["hookSpecificOutput"]["updatedInput"] == {"model": "haiku"}
