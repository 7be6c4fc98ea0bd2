import json
import re

import pytest

from tests.models import workflow
from tests.unit.factories import Hooks, row


@pytest.fixture
def hooks(tmp_path):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/pacer.toml").write_text("[turn]\nagents = 2")
    made = Hooks(tmp_path)
    made.prompt("+50k +$5 +10min go")
    made.append(row(output=1_000))
    return made


def launch(hooks):
    output = hooks.fire("PreToolUse", tool_name="Workflow", tool_use_id="t", tool_input=workflow("")[1], model="m")
    script = output["hookSpecificOutput"]["updatedInput"]["script"]
    return json.loads(re.search(r"\((\{\"total.*\})\);/\* end", script)[1])


def test_a_script_is_given_what_is_left_of_each_limit(hooks):
    figures = launch(hooks)
    assert (figures["total"], figures["spent"]) == (50_000, 1_000)
    assert [one["unit"] for one in figures["limits"]] == ["tokens", "usd", "seconds", "agents"]
    assert (figures["limits"][0]["size"], figures["limits"][-1]["stopsAt"]) == (49_000, 2)


def test_a_refusal_in_a_runs_log_is_a_stop(hooks):
    refusal = launch(hooks)["limits"][-1]["refusal"]
    (hooks.folder / "s1/workflows").mkdir(parents=True)
    (hooks.folder / "s1/workflows/wf_1.json").write_text(json.dumps({"logs": [refusal]}))
    output = hooks.prompt("<task-notification><task-id>wf_1</task-id>")
    assert refusal in output["hookSpecificOutput"]["additionalContext"]
    assert hooks.report()["stopped_by"] == "turn.agents"


def test_an_agent_that_gets_past_the_guard_is_held(hooks, monkeypatch):
    held = []
    monkeypatch.setattr("agent_pacer.client.environment.Environment.await_exit", lambda _: held.append(True))
    for number in range(3):
        hooks.fire("SubagentStart", agent_id=f"a{number}", agent_type="workflow-subagent")
        assert len(held) == (number == 2)
