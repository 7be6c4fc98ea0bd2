"""What a person's later words do to a job that is running, or was stopped."""

import os

import pytest

from tests.models import cast, crowd, steps, stubborn
from tests.unit.factories import Hooks, row


@pytest.fixture(autouse=True)
def live_client(monkeypatch):
    monkeypatch.setenv("CLAUDE_PID", str(os.getpid()))


def limits(hooks):
    return {limit["key"]: limit["amount"] for limit in hooks.report()["turns"][-1]["limits"]}


def with_an_agent_left_running(folder, prompt):
    """It has spent 2,000 tokens."""
    hooks = Hooks(folder)
    hooks.prompt(prompt)
    hooks.fire("SubagentStart", agent_id="a1", agent_type="general-purpose")
    work(hooks, 1, 2_000)
    hooks.fire("Stop")
    return hooks


def work(hooks, step, output):
    hooks.append(row(f"msg_{step}", output), agent="a1")
    return hooks.batch(agent_id="a1")


def test_a_directive_does_not_free_running_agents_of_their_other_limits(tmp_path):
    hooks = with_an_agent_left_running(tmp_path, "+20k go")
    assert "18k output tokens that they had left" in hooks.prompt("+10min and this")["systemMessage"]
    assert limits(hooks) == {"turn.tokens": 18_000, "turn.time": 600}


def test_a_prompt_with_no_directive_leaves_running_agents_their_limit_and_the_status_shows_it(tmp_path):
    hooks = with_an_agent_left_running(tmp_path, "+20k go")
    hooks.prompt("and this")
    assert limits(hooks) == {}
    assert "earlier.tokens 2k/20k" in hooks.prompt("/pacer:status")["reason"]


def test_an_agent_that_changes_turn_gains_nothing_of_its_own_limit(tmp_path):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/pacer.toml").write_text('[agent."*"]\ntokens = "9k"')
    hooks = with_an_agent_left_running(tmp_path, "go")
    assert "also binds" in hooks.prompt("+500k and this")["systemMessage"]
    assert "agent.tokens" in work(hooks, 2, 7_000)["stopReason"]


def test_the_command_names_a_longer_limit_that_binds_first(tmp_path):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/pacer.toml").write_text('[session]\ntokens = "30k"')
    hooks = with_an_agent_left_running(tmp_path, "+20k go")
    assert "Only 28k output tokens is left of the session's" in hooks.prompt("/pacer:limit +90k")["reason"]
    assert limits(hooks)["turn.tokens"] == 92_000


@pytest.mark.parametrize(
    ("typed", "told"),
    [("", "No amount"), ("+0k", "+0k"), ("+5$", "not a budget"), ("+2m", "+2min or +2M"), ("+10%/week", "no reading")],
)
def test_a_bad_amount_changes_nothing(tmp_path, typed, told):
    hooks = with_an_agent_left_running(tmp_path, "+20k go")
    assert told in hooks.prompt(f"/pacer:limit {typed}")["reason"]
    assert limits(hooks) == {"turn.tokens": 20_000}


def test_a_schedule_cannot_raise_the_limit(tmp_path):
    hooks = with_an_agent_left_running(tmp_path, "+20k go")
    hooks.fire("Stop", session_crons=[{"prompt": "/pacer:limit +900k"}])
    assert "Only a person" in hooks.prompt("/pacer:limit +900k")["reason"]
    assert limits(hooks) == {"turn.tokens": 20_000}


def test_going_on_after_a_stop_keeps_the_directives_once(play):
    played = play(cast(steps(crowd(1)), stubborn()))
    played.claude("+6k go", "continue", "something else")
    found = [[limit["amount"] for limit in turn["limits"]] for turn in played.report()["turns"]]
    assert found == [[6_000], [6_000], []]


def test_a_schedule_s_firings_share_one_budget(tmp_path):
    hooks, crons = Hooks(tmp_path), [{"prompt": "+10k check the pull requests"}]
    amounts = []
    for step in range(3):
        hooks.prompt("+10k +5min check the pull requests every minute" if step == 0 else crons[0]["prompt"])
        amounts.append(limits(hooks))
        hooks.append(row(f"msg_{step}", 4_000))
        hooks.fire("Stop", session_crons=crons)
    assert amounts == [{"turn.tokens": left, "turn.time": 300} for left in (10_000, 6_000, 2_000)]
    assert "has used the 10k output tokens that it was given" in hooks.prompt(crons[0]["prompt"])["reason"]
    assert "reason" not in hooks.prompt("something else")


def test_the_wait_for_a_usage_limit_is_not_elapsed_time(scripts):
    played = scripts(steps())
    client = played.client(attended=True)
    client.open()
    client.submit("+10min go", True)
    client.hook("StopFailure", client.lead, error="rate_limit")
    played.seconds += 3 * 3600
    assert not client.submit("Your claude.ai usage limit has reset. Continue the task", False)
    assert "elapsed 0s / 600s" in client.lead.news[-1]


def test_of_two_spent_limits_the_one_that_lasts_longer_is_named(tmp_path):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/pacer.toml").write_text('[session]\ntokens = "1k"\n[day]\ntokens = "2k"')
    hooks = with_an_agent_left_running(tmp_path, "go")
    assert "resets at midnight" in hooks.prompt("more")["reason"]
