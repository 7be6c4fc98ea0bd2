"""Limits in points of a subscription's windows. The API keeps the true figure."""

import pytest

from agent_pacer.rehearsal.script import Reply
from agent_pacer.rehearsal.traffic import Job
from tests.account import Account, subscribed
from tests.models import ASKED, cast, cooperative, crowd, steps, stubborn, workflow
from tests.scenes import PACER, eventually
from tests.terminal import interactive


def long_job(stage, agents, seed, **account):
    job = Job(agents, seed, speed=100)
    for one in job.agents.values():
        one.steps *= 10
    job.keep_files_with(stage.write)
    stage.api.script = Account(job, **account)
    return job, stage.api.script


@pytest.mark.parametrize(
    "account",
    [{"per_dollar": 4}, {"per_dollar": 2.5, "step": 0.1}, {"per_dollar": 3, "resets_after": 4}],
    ids=["whole points", "tenths", "a reset"],
)
def test_sixteen_agents_wind_down_at_the_limit(bridge, account):
    stage = subscribed(bridge())
    job, account = long_job(stage, 16, 21, **account)
    run = stage.claude("+10%/week go", timeout=240)
    assert 8 <= account.drawn <= 11
    assert job.count("reported") >= 0.75 * job.started
    assert all(part in run.result for part in ("turn.week", "+20%/week"))
    assert stage.sessions()[0]["turns"][0]["points"]["week"] == pytest.approx(account.drawn, abs=1.5)


def test_a_job_that_needs_little_of_a_large_quota_finishes(bridge):
    stage, job = subscribed(bridge()), Job(8, 22, speed=100)
    job.keep_files_with(stage.write)
    stage.api.script = Account(job, per_dollar=0.05, used=20.98)
    stage.claude("+3%/week go")
    assert (job.count("finished"), job.lead_closed) == (8, True)


def test_the_account_s_line_holds_whoever_else_draws_on_it(bridge):
    stage = subscribed(bridge(policy='[quota]\nfive_hour = "100%"'))
    job, account = long_job(stage, 4, 23, per_dollar=6, used=88)

    def with_another_machine(request):
        account.used += 0.03
        return account(request)

    stage.api.script = with_another_machine
    assert "quota.five_hour" in stage.claude(timeout=240).result
    assert 97 <= account.used <= 100
    assert job.count("reported")


def test_under_an_api_key_a_directive_is_refused_and_a_policy_does_not_apply(bridge):
    stage = bridge(lambda _: Reply(), '[quota]\nweek = "90%"')
    refused, plain = stage.converse("+10%/week go", "go")
    assert "no subscription quota" in refused["result"]
    assert (plain["result"], len(stage.api.requests)) == ("done", 1)
    assert "quota.week does not apply" in stage.claude().shown


def test_a_directive_stops_the_job_when_the_first_response_brings_no_reading(bridge):
    stage = subscribed(bridge(cast(steps(crowd(1)), stubborn())))
    assert "no subscription quota" in stage.claude("+10%/week go").result
    assert len(stage.api.requests) <= 2  # its agent may start before that response ends


def test_hook_scripts_go_by_the_status_line_and_refuse_without_one(scripts):
    def lead(request):
        return stubborn(delay=0.4)(request) if len(stage.api.requests) else Reply(text="hello")

    stage = subscribed(scripts())
    stage.api.script = account = Account(lead, per_dollar=30)
    assert "pacer statusline" in stage.claude("+10%/week go").shown
    assert not stage.api.requests
    stage.settings(statusLine={"type": "command", "command": f"{PACER} statusline"})
    with interactive(stage) as terminal:
        terminal.say("hi")
        terminal.expect("week 20% until")
        terminal.say("+5%/week go")
        eventually(lambda: stage.sessions()[0]["stopped_by"] == "turn.week")
    assert 3.5 <= account.drawn <= 6.5


def test_a_subscriber_sees_both_windows_and_when_they_will_run_out(bridge):
    stage = subscribed(bridge(Account(stubborn(most=12), per_dollar=40)))
    with interactive(stage, columns=200) as terminal:
        terminal.say("go")
        terminal.expect("out by")
        assert all(part in terminal.text for part in ("5h 2", "week 2", "until"))
        assert all(part in stage.pacer("watch") for part in ("5h 2", "week 2", "until"))
    assert "of the week's quota went while it ran" in " ".join(stage.pacer("report").split())


def test_a_workflow_can_pace_itself_by_points(bridge):
    loop = workflow("let n = 0; while (pacer.left() > 0) await agent(`ROLE:w${n++}`); return `ended by itself`")
    stage = subscribed(bridge())
    stage.api.script = account = Account(cast(steps(loop), lambda _: Reply(output=1000)), per_dollar=30, step=0.1)
    stage.claude("+10%/week go")
    assert "<result>ended by itself" in stage.heard().replace('"', "")
    assert 4 <= account.drawn <= 10


def test_a_loop_of_headless_runs_stops_at_the_account_s_line(bridge):
    stage = subscribed(bridge(policy='[quota]\nweek = "90%"'))
    stage.api.script = Account(lambda _: Reply(), per_dollar=1, used=95)
    results = [stage.claude().shown for _ in range(3)]
    assert len(stage.api.requests) == 1
    assert "quota.week" in results[-1]


def test_signing_in_again_forgets_the_last_account_s_readings(bridge):
    stage = subscribed(bridge(policy='[quota]\nweek = "90%"'))
    stage.api.script = account = Account(lambda request: Reply(text=f"answer {request.step}"), per_dollar=1, used=95)
    with interactive(stage) as terminal:
        terminal.say("go")
        terminal.expect("answer 0")
        terminal.say("more")
        terminal.expect("Nothing is left")
        terminal.say("/login")
        terminal.expect("login method")
        terminal.press("\x1b")
        terminal.expect("interrupted")
        account.used = 5
        terminal.say("again")
        terminal.expect("answer 1")


def test_a_limit_of_one_point_leaves_room_for_reports(bridge):
    stage = subscribed(bridge())
    stage.api.script = Account(cast(steps(crowd(2)), cooperative()), per_dollar=2, used=20.8)
    assert stage.claude("+1%/week go").result.startswith("closing words")
    assert all(ASKED in stage.api.of(role)[-1].news for role in ("w0", "w1"))
