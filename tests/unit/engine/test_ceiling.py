"""Jobs of real shape: never over the limit, and never stopped when they fit."""

import pytest

from agent_pacer import places
from agent_pacer.install import doctor
from agent_pacer.rehearsal.script import Reply, search
from agent_pacer.rehearsal.traffic import Conversation, Job, Step
from tests.account import Account
from tests.models import cast, crowd, steps, stubborn
from tests.unit.factories import Hooks, row


def even(agents, count, output=300, added=500, opening=None):
    job = Job(agents, seed=0)
    job.agents = {
        name: Conversation([Step(output, added) for _ in range(count)], opening=opening) for name in job.agents
    }
    return job


def is_whole(job):
    return job.count("finished") == len(job.agents) and job.lead_closed


@pytest.mark.parametrize("unit", ["tokens", "usd"])
@pytest.mark.parametrize(("agents", "seed"), [(1, 501), (1, 502), (8, 503), (16, 504)])
def test_a_job_that_needs_half_finishes_and_one_that_needs_more_uses_it_and_reports(bridge, unit, agents, seed):
    def play(job, amount=None):
        played = bridge(job)
        played.claude({"tokens": f"+{amount or 0:.0f} go", "usd": f"+${amount or 0:.4f} go"}[unit] if amount else "go")
        return played.api.output_tokens if unit == "tokens" else played.usd

    def job(repeats=1):
        made = Job(agents, seed)
        for one in made.agents.values():
            one.steps *= repeats
        return made

    need = play(job())
    assert (play(fitting := job(), 2 * need), is_whole(fitting)) == (pytest.approx(need, rel=0.3), True)
    limit = max(need, 15_000 if unit == "tokens" else 0.3)
    assert 0.85 * limit <= play(larger := job(repeats=20), limit) <= limit
    assert larger.lead_closed
    assert larger.count("reported") >= round(0.95 * larger.started)


def test_one_long_response_does_not_end_a_job(play):
    job = even(8, 8)
    job.agents["a0"].steps[1].output = 18_184
    play(job).claude("+200k go")
    assert is_whole(job)


def test_nor_does_one_large_cache_write(play):
    job = even(16, 12)
    job.agents["a0"].steps[1].added = 122_000
    play(job).claude("+$20 go")
    assert is_whole(job)


def test_nor_does_a_cold_start(play):
    job = even(1, 10)
    job.lead.opening = job.agents["a0"].opening = 150_000
    play(job).claude("+$3.50 go")
    assert is_whole(job)


def test_room_is_kept_for_a_lead_whose_cache_lapses(play):
    job = even(4, 300, output=1_000)
    job.lead.opening = 300_000
    for one in job.agents.values():
        one.opening = 11_000
    played = play(job)
    played.claude("+$5 go")
    assert job.lead.requests[-1].reply.counts["cache_read_input_tokens"] == 0
    assert (job.lead_closed, 4.25 <= played.usd <= 5) == (True, True)


def test_caches_that_lapse_in_a_long_command_are_foreseen(play):
    job = even(8, 4, opening=60_000)
    job.lead.opening = 60_000
    for one in job.agents.values():
        one.steps[1].command = 400
    played = play(job)
    played.claude("+$2.20 go")
    assert (played.usd <= 2.2, job.lead_closed) == (True, True)


def test_clients_that_share_a_day_wind_down_together(play):
    def working(request):
        return (
            Reply(text="my report", output=800) if "final report" in request.news else stubborn(500, delay=5)(request)
        )

    played = play(working, policy='[day]\ntokens = "100k"')
    played.play(*(played.client().session(index / 2, "go") for index in range(10)))
    assert ["my report" in client.result for client in played.clients] == [True] * 10
    assert 85_000 <= played.api.output_tokens <= 100_000


def test_nobody_waits_on_another_agents_command(bridge):
    def seconds(prompt):
        job = even(8, 6)
        job.agents["a0"].steps[0].command = 200
        played = bridge(job)
        played.claude(prompt)
        assert is_whole(job)
        return max(
            request.at for name, one in job.agents.items() if name != "a0" for request in one.requests
        ), played.usd

    free, need = seconds("go")
    assert seconds(f"+${need / 0.63:.2f} go")[0] <= 1.15 * free


def test_each_limit_has_a_notice_of_its_own(play):
    played = play(stubborn(), policy='[session]\ntokens = "100k"')
    played.api.script = stubborn(most=77)
    client = played.client()
    client.open()
    played.play(client.turn("go"))
    played.api.script = stubborn(most=1000)
    played.play(client.turn("+20k more"))
    assert (played.heard().count("80% of the session's"), played.heard().count("80% of the turn's")) == (1, 1)


def test_where_the_client_ignores_the_cap_the_doctor_says_so_and_the_pass_is_reported(bridge):
    played = bridge(cast(steps(crowd(1)), stubborn(12_000)))
    client = played.client()
    client.ignores_caps = True
    played.play(client.session("+10k go"))
    assert ("was passed" in client.shown, played.report()["passed"]) == (True, "turn.tokens")
    assert any("ignored the cap" in finding.text for finding in doctor.examine(None, played.project))


@pytest.mark.parametrize(
    ("result", "gated"), [("Structured output provided successfully", False), ("Error: no 'success'", True)]
)
def test_only_a_result_that_was_taken_skips_the_gate(tmp_path, result, gated):
    hooks = Hooks(tmp_path)
    hooks.prompt("+5k go")
    hooks.append(row(output=6_000), agent="a1")
    output = hooks.fire(
        "PostToolBatch", agent_id="a1", tool_calls=[{"tool_name": "StructuredOutput", "tool_response": result}]
    )
    assert ("continue" in output) == gated


def test_a_new_client_does_not_get_the_deadline_of_a_dead_one_with_its_process_id(bridge):
    played = bridge(lambda request: Reply([search()] * (request.step < 9), delay=10))
    dead = played.client()
    dead.open()
    next(dead.prompt("+30s go", by_person=True))
    dead.is_open, played.seconds = False, 1_000
    assert played.claude(pid=dead.pid).result == ""
    assert (len(played.api.requests), played.report()["stopped_by"]) == (11, None)


def test_an_organisations_rates_are_used_from_the_first_request(scripts, monkeypatch, tmp_path):
    rates = '{"input": 1, "output": 30, "cacheRead": 1, "cacheWrite": 1}'
    (tmp_path / "managed-settings.json").write_text(
        f'{{"modelPricing": {{"multiplier": 0.5, "overrides": {{"Team-Large": {rates}}}}}}}'
    )
    monkeypatch.setattr("agent_pacer.client.layout.managed_folder", lambda: str(tmp_path))
    hooks = Hooks(places.data_folder().parents[2])
    hooks.prompt()
    hooks.append(row("a", 1_000, model="team-large") + row("b", 1_000, inference_geo="us"))
    hooks.batch()
    assert hooks.report()["usd"] == pytest.approx(0.5 * (0.03001 + 1.1 * 0.01002), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("account", [{"per_dollar": 4}, {"per_dollar": 3, "resets_after": 4}])
@pytest.mark.parametrize("seed", [30, 31])
def test_sixteen_agents_end_within_a_point_of_a_quota(bridge, account, seed):
    job = Job(16, seed)
    for one in job.agents.values():
        one.steps *= 10
    played = bridge(job)
    played.api.script = account = Account(job, now=played.wall, **account)
    played.claude("+10%/week go")
    assert account.drawn == pytest.approx(10, abs=1)
