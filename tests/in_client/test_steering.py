"""Changing a running job's limit, and stopping it."""

import pytest

from agent_pacer.rehearsal.script import Reply, search
from tests.models import ASKED, bash, cast, cooperative, crowd, steps, stubborn, workflow
from tests.scenes import PACER, eventually, finish
from tests.terminal import interactive


def slow(model=stubborn, **options):
    return model(delay=0.5, **options)


def under_way(stage, *roles):
    eventually(lambda: all(len(stage.api.of(role)) >= 2 for role in roles))


def amount_in(said):
    """The turn's new limit in output tokens, to the 100 that it is shown to."""
    return 1000 * float(said.partition("up to ")[2].partition("k")[0])


@pytest.mark.parametrize(("prompt", "more"), [("+20k go", 24_000), ("+500k go", 12_000), ("go", 12_000)])
def test_a_limit_is_raised_lowered_or_set_from_another_terminal(play, prompt, more):
    stage = play(cast(steps(crowd(2)), slow()))
    with stage.launch(prompt) as client:
        under_way(stage, "w0", "w1")
        before = stage.api.output_tokens
        limit = amount_in(told := stage.pacer("limit", f"+{more}"))
        assert ("lowers" in told) == (prompt == "+500k go")
        assert before - 4_000 <= limit - more <= stage.api.output_tokens
        finish(client)
    assert limit - 4_000 <= stage.api.output_tokens <= limit + 2_000 * (not stage.bridged)
    assert stage.sessions()[0]["turns"][0]["limits"][0]["source"] == "pacer limit"


def test_a_limit_is_raised_no_further_than_the_ceiling(play):
    stage = play(cast(steps(crowd(1)), slow()), '[turn]\ntokens = "14k"')
    with stage.launch("+10k go") as client:
        under_way(stage, "w0")
        assert "the most that the project layer" in stage.pacer("limit", "+900k")
        finish(client)
    assert 10_000 < stage.api.output_tokens <= 14_000


@pytest.mark.parametrize("kind", ["agents", "workflow"])
def test_a_stop_asks_for_reports_and_ends_the_job(play, kind):
    start = crowd(2) if kind == "agents" else workflow("await parallel([0, 1].map((n) => () => agent(`ROLE:w${n}`)))")
    stage = play(cast(steps(start), slow(cooperative)))
    with stage.launch() as client:
        under_way(stage, "w0", "w1")
        stage.pacer("stop")
        sent = {role: len(stage.api.of(role)) for role in ("w0", "w1")}
        finish(client)
    for role, count in sent.items():
        assert len(stage.api.of(role)) <= count + 2
        assert ASKED in stage.api.of(role)[-1].news
    assert stage.try_pacer("report", "--fail-if-stopped").returncode


def test_one_agent_is_stopped_and_the_rest_go_on(play):
    stage = play(cast(steps(crowd(2)), w0=slow(), w1=slow(most=12)))
    with stage.launch() as client:
        under_way(stage, "w0", "w1")
        assert "No running agent is called" in stage.try_pacer("stop", "w9").stderr
        stage.pacer("stop", "w0")
        sent = len(stage.api.of("w0"))
        finish(client)
    assert len(stage.api.of("w0")) <= sent + 2
    assert len(stage.api.of("w1")) == 13
    assert "was stopped by the user's request to stop. Its work" in stage.heard()


def test_a_stop_now_skips_the_reports(play):
    stage = play(cast(steps(crowd(1)), lambda _: Reply([bash("sleep 8; touch ran")])))
    with stage.launch() as client:
        eventually(lambda: stage.api.of("w0"))
        stage.pacer("stop", "--now")
        sent = len(stage.api.requests)
        finish(client)
    assert len(stage.api.requests) == sent
    assert (stage.repo / "ran").exists() != stage.bridged  # hook scripts cannot end a command


@pytest.mark.parametrize("disguise", ["", "env -u CLAUDECODE -u PACER_PARENT "])
def test_an_agent_can_neither_raise_its_limit_nor_stop_a_job(play, disguise):
    tries = [bash(f"{disguise}{PACER} limit +900k"), bash(f"{disguise}{PACER} stop")]
    stage = play(cast(steps(tries, crowd(1)), stubborn()))
    stage.claude("+6k go")
    assert stage.heard().count("Only a person can") == 2
    assert 4_000 <= stage.api.output_tokens <= 6_000


def test_which_job_is_asked_when_two_are_running(bridge):
    stage = bridge(lambda request: Reply([search()] * (ASKED not in request.news), delay=0.3))
    assert "No job is running" in stage.try_pacer("stop").stderr
    with stage.launch() as first, stage.launch() as second:
        eventually(lambda: len(stage.sessions()) == 2)
        asked = stage.try_pacer("stop")
        assert asked.returncode
        assert asked.stderr.count("--session") == 2
        stage.pacer("stop", "--session", stage.sessions()[0]["id"][:8])
        eventually(lambda: first.poll() is not None or second.poll() is not None)
        assert None in (first.poll(), second.poll())
        stage.pacer("stop")
        eventually(lambda: None not in (first.poll(), second.poll()))


@pytest.mark.parametrize("typed", ["/pacer:limit +8k", "+8k and one more thing"])
def test_what_is_typed_binds_the_agents_that_are_already_running(play, typed):
    stage = play(cast(steps(crowd(1, run_in_background=True)), slow()))
    with interactive(stage) as terminal:
        terminal.say("go")
        under_way(stage, "w0")
        terminal.say(typed)
        terminal.expect("8k output tokens more" if typed.startswith("/") else "This also binds")
        before = stage.api.output_tokens
        eventually(lambda: stage.agent("w0")["stopped_by"] == "turn.tokens")
    assert 3_000 <= stage.api.output_tokens - before <= 8_000
