"""Whole jobs under limits, judged by what the API served."""

import tempfile
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agent_pacer.rehearsal.script import Reply, delegate, search
from tests.driver import Simulation
from tests.models import ASKED, bash, cast, cooperative, crowd, launching, steps, stubborn

jobs = settings(max_examples=settings().max_examples // 15, suppress_health_check=list(HealthCheck))
LIMITS = st.integers(6_000, 150_000)
SEEDS = st.integers(0, 10**9).map(Random)
CROWDS = st.lists(st.booleans(), min_size=1, max_size=20)


def job(limit, cooperating, chance, sizes):
    """Responses land in an order that `chance` chooses."""

    def agent(request):
        model = cooperative if cooperating[int(request.role[1:])] else stubborn
        return model(chance.choice(sizes), most=1000, delay=chance.random())(request)

    lead = steps(Reply(crowd(len(cooperating)), output=200), Reply(text="closing words", output=200))
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", home)
        simulation = Simulation(cast(lead, agent))
        simulation.result = simulation.claude(f"+{limit} go").result
    return simulation


@jobs
@given(LIMITS, CROWDS, SEEDS)
def test_many_agents_never_pass_the_limit(limit, cooperating, chance):
    assert job(limit, cooperating, chance, range(1000, 3001)).api.output_tokens <= limit


@jobs
@given(LIMITS, CROWDS, SEEDS)
def test_nor_do_responses_that_jump(limit, cooperating, chance):
    assert job(limit, cooperating, chance, [300] * 9 + [12_000]).api.output_tokens <= limit


@jobs
@given(LIMITS, CROWDS, SEEDS)
def test_steady_responses_use_most_of_the_limit_and_everyone_has_their_say(limit, cooperating, chance):
    played = job(limit, cooperating, chance, [1000])
    assert 0.6 * limit <= played.api.output_tokens <= limit
    assert "closing words" in played.result
    for requests in (played.api.of(f"w{index}") for index, cooperates in enumerate(cooperating) if cooperates):
        assert not requests or requests[-1].reply.text.startswith("report")


@jobs
@given(SEEDS)
def test_sixteen_stubborn_agents_use_four_fifths_of_a_large_limit(chance):
    assert job(100_000, [False] * 16, chance, range(1000, 3001)).api.output_tokens >= 80_000


@pytest.mark.parametrize("kind", ["foreground", "background"])
def test_a_stubborn_agent_is_stopped_and_the_lead_hears_why(play, kind):
    played = play(cast(steps(launching(kind)), stubborn(delay=1)))
    result = played.claude("+10k go").result
    assert 6_000 <= played.api.output_tokens <= 10_000
    assert all(part in played.heard() for part in ("turn.tokens", "incomplete", "finding w0-"))
    assert all(part in result for part in ("closing words", "turn.tokens", "set by the prompt"))
    assert played.agent("w0")["stopped_by"] == played.report()["stopped_by"] == "turn.tokens"


def test_a_stubborn_lead_is_stopped_and_the_person_hears_why(play):
    played = play(stubborn())
    assert "turn.tokens" in played.claude("+6k go").shown
    assert 5_000 <= played.api.output_tokens <= 6_000


@pytest.mark.parametrize("scope", ["turn", "session", "day", "week"])
def test_a_dollar_limit_holds_in_every_scope(play, scope):
    played = play(cast(steps(crowd(2)), stubborn(delay=1)), policy=f"[{scope}]\nusd = 0.2")
    played.claude()
    assert 0.12 <= played.usd <= 0.211
    assert played.report()["stopped_by"] == f"{scope}.usd"


def test_a_spent_day_refuses_prompts_until_the_next(play):
    played = play(lambda _: Reply(output=6_000), policy='[day]\ntokens = "6k"')
    assert "Nothing is left" in played.claude("one", "two").result
    played.seconds += 86_400
    assert played.api.output_tokens == 6_000
    played.claude("three")
    assert played.api.output_tokens == 12_000


def test_the_notice_comes_before_the_request_for_a_report(play):
    played = play(cast(steps(crowd(1)), cooperative()))
    result = played.claude("+30k go").result
    assert played.heard("w0").index("80%") < played.heard("w0").index(ASKED)
    assert ("Wound down early" in result, "asked to report early" in played.heard()) == (True, True)


def test_no_agent_starts_once_the_turn_winds_down(play):
    played = play(cast(steps(delegate("first"), delegate("second")), cooperative()))
    played.claude("+8k go")
    assert (played.api.of("second"), "No new agent" in played.heard()) == ([], True)


def test_the_number_of_agents_counts_nested_ones(play):
    played = play(cast(steps(delegate("parent")), parent=steps(crowd(5))), policy="[turn]\nagents = 3")
    played.claude()
    assert len({request.role for request in played.api.requests} - {"main"}) == 3
    assert "turn.agents" in played.heard()


def test_each_agent_has_the_limits_of_its_type(play):
    script = cast(steps([delegate("plain"), delegate("deep", subagent_type="deep")]), stubborn())
    played = play(script, policy='[agent."*"]\ntokens = "3k"\n[agent.deep]\ntokens = "6k"')
    played.claude()
    assert (len(played.api.of("plain")), len(played.api.of("deep"))) == (3, 6)


def test_an_agent_runs_no_more_tools_than_it_may(play):
    played = play(cast(steps(crowd(1)), lambda _: Reply([bash("true")] * 2)), policy='[agent."*"]\ntool_calls = 3')
    played.claude()
    assert played.heard("w0").split("\n").count("ok") == 3
    assert played.agent("w0")["stopped_by"] == "agent.tool_calls"


@pytest.mark.parametrize("tool", [search(), bash("sleep 500")], ids=["busy", "stuck"])
@pytest.mark.parametrize("who", ["lead", "agent"])
def test_a_time_limit_holds(play, tool, who):
    working = lambda request: Reply(text="closing") if "deadline" in request.news else Reply([tool], delay=2)  # noqa: E731
    played = play(working if who == "lead" else cast(steps(crowd(1)), working))
    assert "turn.time" in played.claude("+100s go").shown
    assert 70 <= played.seconds <= 104
    assert "elapsed 0s / 100s" in played.heard()


def test_the_status_area_shows_the_turn(bridge):
    played = bridge(cast(steps(crowd(1)), stubborn(most=3, delay=5)))
    client = played.client(attended=True)
    played.start(client.session("+50k go"))
    played.play(iter([12]))
    assert client.status.startswith("2.1k/50k output tokens") and client.status.endswith("1 running")
    assert "turn.tokens" in client.ask("status", {})["text"]


def test_a_compaction_is_refused_only_at_the_limit(bridge):
    played = bridge(lambda _: Reply(output=3_000))
    client = played.client()
    client.open()
    played.play(client.turn("+6k go"))
    assert "refusal" not in client.ask("compact", {}, key="compaction")
    client.ask("compacted", {}, key="compaction", response={"usage": {"output_tokens": 3_000}})
    assert "Nothing is left" in client.ask("compact", {}, key="compaction")["refusal"]
