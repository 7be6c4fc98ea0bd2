"""Agent-team teammates in terminal panes of their own, each a client of its own."""

import contextlib
import shutil
import time

import pytest

from agent_pacer.rehearsal.script import Reply, delegate
from tests.models import cast, stubborn
from tests.scenes import eventually
from tests.terminal import interactive

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="panes need tmux")


def lead(request):
    if "wake it" in request.news:
        return Reply([("SendMessage", {"to": "scout", "message": "go on", "summary": "go on"})])
    return Reply([delegate("scout", name="scout")] if request.step == 0 else [])


@contextlib.contextmanager
def team(stage):
    stage.env |= {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1", "TMUX_TMPDIR": stage.env["TMPDIR"], "SHELL": "/bin/sh"}
    try:
        with interactive(stage, "--teammate-mode=tmux", within=("tmux", "new-session"), columns=400) as terminal:
            yield terminal
    finally:
        stage.run("tmux", "kill-server")  # the stage's own, in its own folder
        eventually(lambda: not stage.own_processes(lambda command: str(stage.client) in command))


def await_stop(stage, requests):
    eventually(lambda: len(stage.api.of("scout")) >= requests and teammate(stage).get("stopped_by"))
    time.sleep(2)


def teammate(stage):
    return next((session["agents"][0] for session in stage.sessions() if session["started_by"]), {})


def test_a_teammate_is_charged_to_the_turn_that_starts_it_and_then_to_one_that_wakes_it(play):
    stage = play(cast(lead, stubborn(most=40, delay=0.1)), "[turn]\nagents = 1")
    with team(stage) as terminal:
        terminal.say("+8k go")
        await_stop(stage, 5)
        first = stage.api.output_tokens
        assert 5_000 <= first <= 8_000
        terminal.say("+6k wake it")
        await_stop(stage, len(stage.api.of("scout")) + 2)
        assert 3_000 <= stage.api.output_tokens - first <= 6_000
    assert "turn.tokens" in stage.heard()
    assert (teammate(stage)["type"], teammate(stage)["description"]) == ("general-purpose", "scout")
    assert sum(session["output_tokens"] for session in stage.sessions()) == stage.api.output_tokens
    assert sum(len(session["agents"]) for session in stage.sessions()) == 2


def test_a_teammate_has_a_subagents_limits(play):
    stage = play(cast(lead, stubborn(most=40, delay=0.1)), '[agent."*"]\ntokens = "4k"')
    with team(stage) as terminal:
        terminal.say("go")
        await_stop(stage, 1)
    assert (len(stage.api.of("scout")), teammate(stage)["stopped_by"]) == (4, "agent.tokens")
    assert "scout" in stage.pacer("report")
