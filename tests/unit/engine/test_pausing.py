"""`at_limit = "pause"`, over hours of simulated time."""

import pytest

from agent_pacer.rehearsal.traffic import Job
from tests.account import Account
from tests.models import ASKED, cast, cooperative, crowd, steps

PAUSE = '[turn]\nat_limit = "pause"'
HOURS = 3 * 3600


def answering(played, prompt, *choices, after=HOURS):
    """Returns the client, and how many requests the API had at the start and the end of each pause."""
    client, counts = played.client(attended=True), []

    def person():
        for choice in choices:
            yield lambda: client.dialog
            yield 60  # for those in flight to land
            before = len(played.api.requests)
            yield after
            counts.append((before, len(played.api.requests)))
            client.choose(choice)

    played.play(client.session(prompt), person())
    return client, counts


@pytest.mark.parametrize(("prompt", "more"), [("+15k go", "+500k more"), ("+$1 go", "+$20"), ("+1min go", "+30min")])
def test_a_job_is_held_for_hours_and_then_finishes_whole(bridge, prompt, more):
    job = Job(8, 3)
    played = bridge(job, policy=PAUSE)
    _, [(before, after)] = answering(played, prompt, more)
    assert 8 < before == after < len(played.api.requests)
    assert (job.count("finished"), job.lead_closed) == (8, True)
    assert not any(ASKED in request.news for request in played.api.requests)
    assert (played.report()["stopped_by"], played.report()["turns"][0]["verdict"]) == (None, None)


def test_paused_time_is_not_elapsed_time(bridge):
    played = bridge(cast(steps(crowd(1)), cooperative(most=20, delay=1)), policy=PAUSE)
    answering(played, "+10k +10min go", "+50k")
    assert "elapsed 2" in played.api.of("w0")[-1].news
    assert "s / 600s" in played.api.of("w0")[-1].news
    assert len(played.api.of("w0")) == 21


def test_stopping_gets_the_reports_within_the_limit(bridge):
    played = bridge(cast(steps(crowd(3)), cooperative()), policy=PAUSE)
    answering(played, "+30k go", "Stop")
    assert all(ASKED in played.api.of(f"w{index}")[-1].news for index in range(3))
    assert played.api.output_tokens <= 30_000


def test_lapsed_caches_are_priced_so_a_small_raise_soon_pauses_again(bridge):
    job = Job(8, 3)
    played = bridge(job, policy=PAUSE)
    client, counts = answering(played, "+$1 go", "+$0.30", "+$20")
    assert "Caches lapsed in the pause" in client.shown
    assert counts[1][0] - counts[0][1] <= 2  # with warm caches it would pay for about twenty
    assert job.count("finished") == 8


def test_an_answer_that_is_no_amount_leaves_the_job_paused(bridge):
    played = bridge(cast(steps(crowd(1)), cooperative(most=20)), policy=PAUSE)
    client = played.client(attended=True)

    def person():
        yield lambda: client.dialog
        dialog = client.dialog
        client.choose("lots")
        yield 600
        assert "still paused" in client.shown
        assert "paused by turn.tokens" in client.status
        client.dialog = dialog
        client.choose(dialog["question"]["options"][0])
        yield lambda: client.dialog
        client.choose("Stop")

    played.play(client.session("+8k go"), person())
    assert 8_000 < played.api.output_tokens <= 16_000


def test_a_headless_run_waits_for_the_quota_s_reset(bridge):
    job = Job(8, 4)
    played = bridge(job, policy='[quota]\nfive_hour = "90%"\nat_limit = "pause"')
    account, highest = Account(job, per_dollar=8, used=80, now=played.wall), []
    played.api.script = lambda request: (account(request), highest.append(account.used))[0]
    played.claude()
    assert 85 < max(highest) <= 90
    assert (job.count("finished"), played.seconds > HOURS) == (8, True)


def test_a_headless_run_and_hook_scripts_stop_and_say_so(play):
    played = play(cast(steps(crowd(1)), cooperative()), policy=PAUSE)
    shown = played.claude("+10k go").shown
    assert ("pauses only for [quota]" if played.bridged else "Hook scripts cannot pause") in shown
    assert ASKED in played.heard("w0")
