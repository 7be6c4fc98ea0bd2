"""The client with a person at its terminal."""

import sys
import time

from agent_pacer.install.doctor import OLDEST_CLIENT
from agent_pacer.rehearsal.script import Reply, delegate, search
from tests.models import bash, cast, crowd, steps, stubborn
from tests.scenes import BRIDGE_LOADS, CLOCK, VERSION, eventually
from tests.terminal import Terminal, interactive

TEAMS = {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"}


def test_a_stop_is_shown_and_a_spent_session_can_be_cleared_and_left(play):
    def lead(request):
        if "afresh" in request.news:
            return Reply(text="a fresh start")
        if any("spend the rest" in one.news for one in (*stage.api.of("main"), request)):
            return Reply([search()], output=min(1_000, 10_000 - stage.api.output_tokens))
        return steps(crowd(1))(request)

    stage = play(cast(lead, stubborn()), '[session]\ntokens = "10k"')
    with interactive(stage) as terminal:
        terminal.say("+6k go")
        terminal.expect("set by the prompt")
        assert 4_000 <= stage.api.output_tokens <= 6_000
        time.sleep(1)
        terminal.say("spend the rest")
        terminal.expect("Stopped by the session's limit")
        time.sleep(1)
        terminal.say("and what is left")
        eventually(lambda: stage.api.output_tokens == 10_000)
        time.sleep(1)
        terminal.say("and more")
        terminal.expect("Nothing is left")
        terminal.say("/clear")
        time.sleep(1)
        terminal.say("start afresh")
        terminal.expect("a fresh start")
        terminal.say("/exit")
        eventually(terminal.has_exited)


def test_teammates_are_counted_limited_and_recorded(play):
    mates = [delegate(name, name=name) for name in ("scout", "spare")]
    stage = play(cast(steps(mates[0], mates[1]), stubborn(delay=0.1)), '[turn]\nagents = 1\n[agent."*"]\ntokens = "4k"')
    with interactive(stage, env=TEAMS) as terminal:
        terminal.say("go")
        eventually(lambda: stage.api.of("scout") and stage.agent("scout")["stopped_by"])
        time.sleep(1)
    assert (len(stage.api.of("scout")), len(stage.api.of("spare"))) == (4, 0)
    scout = stage.agent("scout")
    assert scout["id"].startswith("ascout-")
    assert scout["effort"]["effective"] == stage.api.of("scout")[0].effort
    assert scout["type"] == "general-purpose" or not BRIDGE_LOADS  # an older client gives only its name
    assert len(stage.sessions()[0]["turns"]) == 1


def test_time_spent_waiting_for_the_person_does_not_count_and_the_command_does(play):
    stage = play(steps(bash("sleep 2; touch made")))
    with interactive(stage, tools="Glob") as terminal:
        terminal.say("+7s go")
        terminal.expect("Do you want")
        time.sleep(8)
        terminal.press("\r")
        terminal.expect("closing words")
    assert 2 <= int(CLOCK.search(stage.api.of("main")[1].news)[1]) <= 5


def test_each_firing_of_a_schedule_is_a_fresh_turn_that_cannot_raise_its_limit(play):
    def lead(request):
        if "fired" in str(request.body["messages"][2:]).partition("CronCreate")[2].partition("tool_result")[2]:
            return stubborn()(request) if request.step > 1 else Reply()
        return Reply([("CronCreate", {"cron": "* * * * *", "prompt": "+900k fired"})] if request.step == 0 else [])

    stage = play(lead)
    with interactive(stage, tools="Glob,CronCreate") as terminal:
        terminal.say("+5k check every minute")
        eventually(lambda: stage.api.output_tokens > 4_000, 100)
        time.sleep(2)
    first, second = stage.sessions()[0]["turns"][:2]
    assert (first["output_tokens"], second["limits"][0]["amount"], second["stopped_by"]) == (200, 4_800, "turn.tokens")
    assert stage.api.output_tokens <= 5_000


def test_the_status_area_the_status_command_and_watch_show_the_run(bridge):
    stage = bridge(cast(steps(delegate("survey")), steps(Reply([search()], output=2_000), Reply(delay=60))))
    with interactive(stage) as terminal, Terminal(stage, sys.executable, "-m", "agent_pacer", "watch") as watch:
        terminal.say("+50k +10min go")
        terminal.expect("/50k output tokens")
        watch.expect("1 subagent running")
        watch.expect("survey sonnet-5-6 medium 2k")
        terminal.say("/pacer:status")
        terminal.expect("running: survey")
        assert "/50k output tokens" in stage.pacer("statusline")


def test_a_deadline_interrupts_the_lead_and_the_next_prompt_works(bridge):
    stage = bridge(lambda request: Reply(text="back again") if "once more" in request.news else Reply(stall=60))
    with interactive(stage) as terminal:
        terminal.say("+3s go")
        terminal.expect("Stopped by the turn's time limit", seconds=6)
        terminal.say("once more")
        terminal.expect("back again")


def test_an_interruption_while_requests_are_held_leaks_none(bridge):
    stage = bridge(cast(steps(crowd(3)), lambda _: Reply(delay=60)))
    with interactive(stage, env={"CLAUDE_CODE_FORK_SUBAGENT": "0"}) as terminal:
        terminal.say("+6k go")
        eventually(lambda: len(stage.api.of("main")) and sum(bool(stage.api.of(f"w{n}")) for n in range(3)))
        time.sleep(1)
        terminal.press("\x1b")
        terminal.expect("Interrupted")
        terminal.say("+6k again")
        terminal.expect("closing words")
        assert "failed" not in terminal.text
    assert sum(len(stage.api.of(f"w{n}")) for n in range(3)) == 1


def test_a_word_in_mid_job_keeps_its_limits_and_a_prompt_after_an_interruption_does_not(play):
    stage = play(stubborn(most=40, delay=0.4))
    with interactive(stage) as terminal:
        terminal.say("+7k do the long job")
        eventually(lambda: len(stage.api.of("main")) > 1)
        terminal.say("also check the tests")
        terminal.expect("Stopped by the turn's limit of 7k")
        assert stage.api.output_tokens <= 14_000
        stage.api.script = lambda request: Reply(text="unbounded") if "afresh" in request.news else Reply(delay=60)
        time.sleep(1)
        terminal.say("+9k think")
        time.sleep(1)
        terminal.press("\x1b")
        time.sleep(1)
        terminal.say("start afresh")
        terminal.expect("unbounded")
    limits = [[limit["amount"] for limit in turn["limits"]] for turn in stage.sessions()[0]["turns"]]
    word = [[7_000]] if VERSION > OLDEST_CLIENT else []  # of which the oldest client tells no hook
    assert limits == [[7_000], *word, [9_000], []]


def test_the_status_has_a_warning_sign_only_when_a_limit_is_near(bridge):
    stage = bridge(lambda request: Reply(output=9_000 if request.step else 100))
    with interactive(stage) as terminal:
        terminal.say("+10k go")
        terminal.expect("pacer: 100/10k")
        assert "⚠" not in terminal.text
        terminal.say("+10k more")
        terminal.expect("⚠ pacer: 10k/10k")
