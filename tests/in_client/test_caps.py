"""Capping responses through the bridge, and foreseeing what a prompt will cost."""

import json
import random

import pytest

from agent_pacer.rehearsal.script import SIDE_REQUEST, Reply, delegate, search
from agent_pacer.rehearsal.traffic import Job
from tests.models import ASKED, KINDS, bash, cast, crowd, launching, steps, stubborn
from tests.namespaces import deploy

VARIABLE = "CLAUDE_CODE_EXTRA_BODY"
WIDE = {"CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS": "16", "CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY": "16"}


def jumping(to):
    return lambda request: stubborn(to if request.step >= 3 else 300, delay=0.1)(request)


@pytest.mark.parametrize("kind", KINDS)
def test_responses_that_jump_never_pass_a_token_limit(bridge, kind):
    stage = bridge(cast(steps(launching(kind, 16)), jumping(12_000)))
    run = stage.claude("+100k go", env=WIDE)
    assert 85_000 <= stage.api.output_tokens <= 100_000
    assert ("closing words" in run.result, "turn.tokens" in run.result) == (True, True)


def test_nor_a_dollar_limit_even_when_requests_are_retried(bridge):
    def overloaded(request):
        return Reply(error=529) if chance.random() < 0.1 else jumping(64_000)(request)

    chance, stage = random.Random(1), bridge(cast(steps(crowd(8)), overloaded))
    assert 1.7 <= stage.claude("+$2 go").outcome["total_cost_usd"] <= 2


def test_far_from_the_limit_no_cap_is_set(bridge):
    stage = bridge(cast(steps(crowd(2)), stubborn(most=2)))
    stage.claude("+$100 +9M go")
    assert {request.max_tokens for request in stage.api.requests} == {128_000}


def test_a_response_that_its_share_cut_gets_more_room(bridge):
    job = Job(8, seed=3, speed=200)
    job.agents["a0"].steps[2].output = 30_000
    stage = bridge(job)
    job.keep_files_with(stage.write)
    stage.claude("+200k go")
    assert [request.reply.output == 30_000 for request in stage.api.of("a0")[2:4]] == [False, True]
    assert (job.count("finished"), job.lead_closed, ASKED in stage.heard("a0")) == (8, True, False)


def test_a_response_that_the_limit_cut_is_followed_by_a_request_for_the_report(bridge):
    agent = lambda request: Reply(text="my report") if ASKED in request.news else Reply([search()], output=50_000)  # noqa: E731
    stage = bridge(cast(steps(crowd(1)), agent))
    stage.claude("+20k go")
    assert ("my report" in stage.heard(), stage.api.output_tokens <= 20_000) == (True, True)


@pytest.mark.parametrize("own", [None, '{"metadata": {"user_id": "it\'s me"}, "max_tokens": 9000}'])
def test_the_persons_own_extra_body_holds_and_commands_get_no_cap(bridge, own):
    def agent(request):
        return Reply(
            [bash(f"sleep 0.5; printenv {VARIABLE} > seen; env | grep UNCAPPED >> seen")] * (request.step == 0)
        )

    stage = bridge(cast(steps(crowd(2)), w0=agent, w1=lambda _: Reply(delay=3)))
    stage.claude(
        "+50k go", "--permission-mode=bypassPermissions", env={"IS_SANDBOX": "1"} | ({VARIABLE: own} if own else {})
    )
    assert (stage.repo / "seen").read_text().strip() == (own or "")
    assert all(request.max_tokens <= (9_000 if own else 50_000) for request in stage.api.requests)
    assert not own or all(request.body["metadata"] == json.loads(own)["metadata"] for request in stage.api.requests)


def test_a_model_with_a_thinking_budget_gets_no_cap_from_its_neighbours(bridge):
    calls = [*crowd(3), *(delegate(f"old{index}", subagent_type="old") for index in range(2))]
    stage = bridge(cast(steps(calls), stubborn(300, most=6, delay=0.1)))
    stage.define("old", model="claude-sonnet-4-5")
    stage.claude("+60k go")
    old = [request for request in stage.api.requests if request.role.startswith("old")]
    assert [(request.max_tokens, request.reply.error) for request in old] == [(32_000, None)] * 14
    assert all(request.max_tokens < 60_000 for request in stage.api.of("w0"))


def test_a_compaction_gets_no_cap(bridge):
    def agent(_):
        count = len(stage.api.of("w0"))
        return Reply([search()] * (count < 3), usage={"cache_read_input_tokens": 990_000} if count == 1 else {})

    stage = bridge(cast(steps(crowd(2)), w0=agent, w1=stubborn(100, most=10, delay=0.2)))
    stage.claude("+50k go")
    summaries = [one for one in stage.api.requests if "detailed summary of the conversation" in one.news]
    assert summaries and all(request.max_tokens >= 20_000 for request in summaries)
    assert summaries[0].max_tokens not in {request.max_tokens for request in stage.api.of("w1")} - {128_000}


def test_a_request_can_wait_for_longer_than_the_client_gives_a_hook(bridge):
    old = lambda _: Reply(delay=13)  # noqa: E731
    calls = [delegate("old", subagent_type="old"), *crowd(1)]
    stage = bridge(cast(steps(calls), stubborn(300, most=4, delay=0.3), old=old))
    stage.define("old", model="claude-sonnet-4-5")
    assert "failed" not in stage.claude("+60k go").shown
    assert len(stage.api.of("w0")) == 5


def test_agents_start_while_the_first_response_of_a_session_still_streams(bridge):
    def lead(request):
        return Reply(crowd(2), stall=1) if request.step == 0 else Reply()

    stage = bridge(cast(lead, stubborn(100, most=2)))
    stage.claude("+$0.2 go")
    assert [len(stage.api.of(role)) for role in ("w0", "w1")] == [3, 3]


def test_where_an_organisation_refuses_the_cap_room_is_reserved_and_the_doctor_says_so(bridge):
    stage = bridge(cast(steps(crowd(4)), stubborn()))
    deploy(stage, stage.write(stage.root / "managed/managed-settings.json", '{"cleanupPeriodDays": 9}').parent)
    stage.claude("+30k go")
    assert {request.max_tokens for request in stage.api.requests} == {128_000}
    assert 25_000 <= stage.api.output_tokens <= 30_000
    assert "refused or ignored the cap" in stage.try_pacer("doctor").stdout


@pytest.mark.parametrize("change", ["a day later", "another model"])
def test_a_prompt_that_cannot_fit_is_not_sent_and_its_price_is_given(play, change):
    stage = play(lambda _: Reply(usage={"cache_read_input_tokens": 150_000}))
    session = stage.claude().outcome["session_id"]
    assert stage.claude("+$0.33 more", "--resume", session).result == "done"
    if change == "a day later":
        transcript = next(stage.home.glob(f".claude/projects/*/{session}.jsonl"))
        rows = [json.loads(line) for line in transcript.read_text().splitlines()]
        aged = (row | {"timestamp": "2026-01-01T00:00:00.000Z"} if "timestamp" in row else row for row in rows)
        transcript.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in aged))
    shown = stage.claude("+$0.33 more", "--resume", session, *["--model=opus"] * (change == "another model")).shown
    assert len(stage.api.of("main")) == 2
    assert all(
        part in shown for part in ("would cost $0.3" if change == "a day later" else "would cost $0.7", "/clear", "+$")
    )


def test_forks_of_a_large_uncached_context_are_foreseen(play):
    large = {"input_tokens": 150_000, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
    stage = play(
        cast(
            steps(Reply([search()], usage=large), Reply(crowd(8, subagent_type="fork"), usage=large)),
            lambda _: Reply(usage=large),
        )
    )
    run = stage.claude("+$2 go", env={"CLAUDE_CODE_FORK_SUBAGENT": "1"})
    assert 0.9 <= run.outcome["total_cost_usd"] <= 2
    assert not stage.api.of(SIDE_REQUEST)


def test_the_doctor_says_when_a_model_cannot_be_capped(bridge):
    stage = bridge()
    stage.env["PATH"] += f":{stage.client.parent}"
    assert "cannot be capped" in stage.try_pacer("doctor", env={"ANTHROPIC_MODEL": "claude-sonnet-4-5"}).stdout
