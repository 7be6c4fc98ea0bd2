import time

import pytest

from agent_pacer.rehearsal.script import Reply, delegate, search
from tests.models import KINDS, bash, cast, crowd, launching, steps, stubborn
from tests.scenes import CLOCK


def clocks(stage, role):
    return [[allowed for _, allowed in CLOCK.findall(request.news)] for request in stage.api.of(role)]


@pytest.mark.parametrize("kind", KINDS)
def test_each_request_has_exactly_one_clock(play, kind):
    stage = play(
        cast(steps([search(), search()], launching(kind, 2), bash("sleep 0.5")), steps([search()] * 3, search()))
    )
    stage.claude("+20min go")
    assert {tuple(found) for role in ("main", "w0", "w1") for found in clocks(stage, role)} == {("1200",)}


def test_the_clock_runs_and_has_no_limit_unless_one_is_set(play):
    stage = play(steps(bash("sleep 2")))
    stage.claude()
    (first,), (second,) = (CLOCK.findall(request.news) for request in stage.api.of("main"))
    assert (first[1], second[1]) == ("", "")
    assert int(second[0]) >= int(first[0]) + 2


@pytest.mark.parametrize(
    ("policy", "lead", "agent"),
    [
        ('[turn]\ntime = "30min"\npace = "20min"', ["1200"], ["1200"]),
        ('[turn]\ntime = "30min"\n[agent."*"]\ntime = "5min"', ["1800"], ["300"]),
        ('[clock]\nshow = "budget"\n[agent."*"]\ntime = "5min"', [], ["300"]),
        ('[clock]\nshow = "never"\n[turn]\ntime = "30min"', [], []),
    ],
)
def test_the_policy_chooses_the_clock(play, policy, lead, agent):
    stage = play(cast(steps(crowd(1)), steps(search())), policy)
    stage.claude()
    assert (clocks(stage, "main"), clocks(stage, "w0")) == ([lead] * 2, [agent] * 2)


def test_a_pace_stops_nothing_and_urge_adds_a_sentence(play):
    stage = play(steps(bash("sleep 1.2"), search()), '[turn]\npace = "1s"\n[clock]\nurge = true')
    assert stage.claude().result == "closing words"
    assert "sooner" not in stage.heard()
    stage.policy("[clock]\nurge = true")
    stage.claude()
    assert "sooner is better" in stage.heard()


def test_a_busy_agent_is_asked_for_its_report_and_then_stopped(play):
    stage = play(cast(steps(crowd(1)), stubborn(10, delay=0.2)))
    stage.claude("+8s go")
    assert "Give your final report" in stage.heard("w0")
    assert "turn.time" in stage.heard()
    assert stage.api.requests[-1].at - stage.api.requests[0].at < 8


STALLS = {"stream": Reply(text="so far so good", stall=60), "command": Reply([bash("sleep 60")], text="so far so good")}


@pytest.mark.parametrize("stall", STALLS)
@pytest.mark.parametrize("kind", KINDS)
def test_the_deadline_ends_a_stalled_agent(bridge, kind, stall):
    stage = bridge(cast(steps(launching(kind)), lambda _: STALLS[stall]))
    run = stage.claude("+5s go")
    assert time.monotonic() - stage.api.requests[0].at < 5 + 2
    assert all(part in stage.heard() for part in ("turn.time", "not by the user", "so far so good"))
    assert "turn.time" in run.result


@pytest.mark.parametrize("stall", STALLS)
def test_the_deadline_ends_a_stalled_lead(bridge, stall):
    stage = bridge(steps(STALLS[stall]))
    run = stage.claude("+5s go")
    assert time.monotonic() - stage.api.requests[0].at < 5 + 2
    assert "turn.time" in run.result
    assert not stage.own_processes(lambda command: "sleep 60" in command)
    stage.api.script = steps()
    stage.claude("what happened?", "--resume", run.outcome["session_id"])
    assert "The deadline ended the last step, not the user" in str(stage.api.requests[-1].body)


def test_an_agents_own_deadline_leaves_the_turn_going(bridge):
    stage = bridge(
        cast(steps(delegate("slow"), delegate("next")), slow=lambda _: STALLS["stream"]), '[agent."*"]\ntime = "2s"'
    )
    stage.claude()
    assert stage.agent("slow")["stopped_by"] == "agent.time"
    assert stage.agent("next")["stopped_by"] is None


def test_the_scripts_shorten_a_commands_timeout(scripts):
    stage = scripts(cast(steps(crowd(1)), steps(bash("tail -f /dev/null & wait"), search())))
    stage.claude("+30s go")
    assert stage.api.of("main")[1].at - stage.api.requests[0].at < 30
    assert "turn.time" in stage.heard()
    for process in stage.own_processes(lambda command: "tail -f" in command):
        process.kill()
