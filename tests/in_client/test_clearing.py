"""Background agents and schedules outlive `/clear`, and so do their limits."""

import time

import pytest

from agent_pacer.rehearsal.script import Reply, delegate, search
from tests.models import bash, cast, launching, steps, stubborn
from tests.scenes import BRIDGE_LOADS, PRICE_TOLERANCE, eventually
from tests.terminal import interactive


def test_a_notification_after_clearing_stays_within_the_turn(play):
    def lead(request):
        if "task-notification" in str(request.body["messages"]):
            return stubborn(most=20)(request)
        return steps(launching("background"))(request)

    stage = play(cast(lead, lambda _: Reply(output=2_000, delay=5)))
    with interactive(stage) as terminal:
        terminal.say("+9k go")
        terminal.expect("closing words")
        eventually(lambda: stage.api.of("w0"))
        terminal.say("/clear")
        terminal.expect("Stopped by the turn's limit of 9k")
    assert stage.api.output_tokens <= 9_000


def test_an_agent_that_outlives_it_is_counted_once_in_its_own_turn_and_its_work_is_announced(play):
    def lead(request):
        return Reply(
            [delegate("w", run_in_background=True, isolation="worktree")] if "launch it" in request.news else []
        )

    work = [Reply([search()], output=1_000, delay=2), Reply([bash("echo x > a.local")], output=3_000)]
    stage = play(cast(lead, steps(*work, Reply(output=4_000))))
    stage.write(".gitignore", "*.local\n")
    stage.commit()

    def once_it_has_ended():
        eventually(lambda: len(stage.api.of("w")) == 3)
        time.sleep(2)
        return "and now?"

    stage.converse("launch it", lambda: eventually(lambda: stage.api.of("w")) and "/clear", "hello", once_it_has_ended)
    later, earlier = stage.sessions()
    assert earlier["output_tokens"] == 8_200
    assert later["output_tokens"] == stage.api.output_tokens - 8_200
    one_request = earlier["agents"][0]["usd"] / 2
    tolerance = PRICE_TOLERANCE if BRIDGE_LOADS else 0.2  # all that an older price list adds falls to this session
    assert later["usd"] == pytest.approx(later["requests"] * one_request, rel=tolerance)
    assert "pacer worktree restore" in stage.heard()


def test_a_schedule_keeps_its_directives(play):
    def lead(request):
        if "check every minute" in str(request.body["messages"]):
            return steps(("CronCreate", {"cron": "* * * * *", "prompt": "fired"}))(request)
        return stubborn(most=20)(request)

    stage = play(lead)
    with interactive(stage, tools="Glob,CronCreate") as terminal:
        terminal.say("+4k check every minute")
        terminal.expect("closing words")
        terminal.say("/clear")
        eventually(lambda: stage.api.output_tokens > 3_000, 100)
        time.sleep(2)
    assert 3_200 <= stage.api.output_tokens <= 4_000 + 200 * (not stage.bridged)  # with what set it up
