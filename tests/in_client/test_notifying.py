"""Being told of a limit while away."""

import json

import pytest

from agent_pacer.rehearsal.script import Reply
from tests.models import cast, crowd, steps, stubborn
from tests.scenes import eventually
from tests.terminal import interactive


def test_the_command_gets_each_event_once_with_no_content_and_delays_no_request(play):
    stage = play(cast(steps(crowd(2)), stubborn()))
    heard, gate = stage.root / "heard", stage.root / "gate"
    stage.user_policy(f'[notify]\ncommand = "until [ -e {gate} ]; do sleep 0.1; done; cat >> {heard}"')
    stage.claude("+60k a secret task")
    gate.touch()
    stage.await_background()
    events = [json.loads(line) for line in heard.read_text().splitlines()]
    assert sorted(one["event"] for one in events) == ["nearly_spent", "stopped", "winding_down"]
    assert {(one["limit"], one["session"]) for one in events} == {("turn.tokens", stage.sessions()[0]["id"])}
    assert "secret" not in heard.read_text()


def test_a_failing_command_is_reported_without_its_text(play):
    stage = play(cast(steps(crowd(1)), stubborn()))
    stage.user_policy('[notify]\ncommand = "exit 7 # secret"')
    first = stage.claude("+6k go")
    stage.await_background()
    stage.api.script = lambda _: Reply()
    shown = first.shown + stage.claude("more", "--resume", first.outcome["session_id"]).shown
    assert "notify.command exited with 7" in shown
    assert "secret" not in shown


def test_a_project_cannot_set_the_command(bridge):
    stage = bridge(policy='[notify]\ncommand = "true"')
    assert "notify is not allowed in a project" in stage.claude().shown


@pytest.mark.parametrize("committed", [False, True])
def test_a_local_command_that_came_with_the_repository_waits_for_approval(bridge, committed):
    stage = bridge(cast(steps(crowd(1)), stubborn()))
    heard = stage.root / "heard"
    stage.write(".claude/pacer.local.toml", f'[notify]\ncommand = "cat >> {heard}"')
    if committed:
        stage.commit()
        stage.claude("+6k go")
        stage.await_background()
        assert not heard.exists()
        assert "allowed notify" in stage.pacer("policy", "allow")
    stage.claude("+6k go")
    eventually(heard.exists, 10)


def test_the_client_s_own_channel_is_used(bridge):
    stage = bridge(cast(steps(crowd(1)), stubborn()))
    heard = stage.root / "heard"
    stage.settings(hooks={"Notification": [{"hooks": [{"type": "command", "command": f"cat >> {heard}"}]}]})
    with interactive(stage) as terminal:
        terminal.say("+6k go")
        eventually(lambda: heard.exists() and "Stopped by turn.tokens" in heard.read_text(), 20)


def test_a_pause_is_told_on_both_channels(bridge):
    stage = bridge(cast(steps(crowd(1)), stubborn()), '[turn]\nat_limit = "pause"')
    notified, ran = stage.write("../notified", ""), stage.write("../ran", "")
    stage.settings(hooks={"Notification": [{"hooks": [{"type": "command", "command": f"cat >> {notified}"}]}]})
    stage.user_policy(f'[notify]\ncommand = "cat >> {ran}"')
    with interactive(stage) as terminal:
        terminal.say("+10k go")
        eventually(lambda: "Paused by turn.tokens" in notified.read_text() and '"paused"' in ran.read_text(), 20)
    assert ran.read_text().count('"paused"') == 1
