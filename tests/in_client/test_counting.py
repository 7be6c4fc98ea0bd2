"""The ledger against the API, and against the client's own bill."""

import threading

import pytest

from agent_pacer.rehearsal.script import SIDE_REQUEST, Reply, delegate, search
from tests.models import bash, cast, crowd, launching, steps, stubborn
from tests.scenes import PRICE_TOLERANCE, finish, newer_clients_only


def everyone(**options):
    lead = steps([delegate("parent"), delegate("bg", run_in_background=True), *launching("workflow")])
    return cast(lead, stubborn(700, most=2, **options), parent=steps(delegate("child", model="haiku")))


def test_every_agent_is_recorded_with_what_the_api_served(play):
    stage = play(everyone())
    run = stage.claude()
    (session,) = stage.sessions()
    assert session["transport"] == ("bridge" if stage.bridged else "scripts")
    assert (session["output_tokens"], session["exact"]) == (stage.api.output_tokens, True)
    assert session["cache_read_tokens"] == 1000 * len(stage.api.requests)
    assert session["usd"] == pytest.approx(run.outcome["total_cost_usd"], rel=PRICE_TOLERANCE)
    for role in ("main", "parent", "child", "bg", "w0"):
        agent, requests = stage.agent(role), stage.api.of(role)
        assert agent["output_tokens"] == sum(request.reply.output for request in requests)
        assert (agent["model"], agent["effort"]["effective"]) == (requests[-1].model, requests[-1].effort)
        assert agent["seconds"] > 0
    assert stage.agent("child")["parent"] == stage.agent("parent")["id"]
    assert (stage.agent("w0")["type"], stage.agent("w0")["parent"]) == ("workflow-subagent", "main")


def test_the_bridge_is_exact_when_transcripts_hold_only_placeholders(bridge):
    stage = bridge(everyone(placeholder=True))
    stage.claude()
    assert (stage.agent("bg")["output_tokens"], stage.agent("bg")["exact"]) == (2100, True)
    assert stage.sessions()[0]["output_tokens"] == stage.api.output_tokens


@newer_clients_only("a running bill in its transcripts")
def test_the_scripts_square_placeholders_with_the_clients_bill(scripts):
    stage = scripts(everyone(placeholder=True))
    stage.claude()
    assert stage.sessions()[0]["output_tokens"] == stage.api.output_tokens
    assert not stage.agent("bg")["exact"]


@newer_clients_only("a running bill in its transcripts")
def test_dollars_match_the_clients_over_resume_compaction_and_fork(play):
    stage = play(lambda request: Reply([search()] if request.step == 0 else [], output=3000))
    session = stage.claude().outcome["session_id"]
    for prompt, flags in (("more", ()), ("/compact", ()), ("aside", ("--fork-session",))):
        last = stage.claude(prompt, "--resume", session, *flags).outcome
        assert sum(one["usd"] for one in stage.sessions()) == pytest.approx(last["total_cost_usd"], rel=PRICE_TOLERANCE)
    stage.claude("/compact", "--resume", last["session_id"])
    assert sum(one["output_tokens"] for one in stage.sessions()) == stage.api.output_tokens


def test_clearing_starts_a_session_that_is_counted_apart(play):
    stage = play(lambda request: Reply([search()] if request.step == 0 else [], output=3000))
    stage.converse("one", "more", "/clear", "two")
    assert [session["output_tokens"] for session in stage.sessions()] == [6_000, 9_000]


ADVICE = {"type": "advisor_message", "model": "claude-opus-5-6", "input_tokens": 9000, "output_tokens": 800}
ODD_USAGE = {
    "an hour's cache": {"cache_creation_input_tokens": 9000, "cache_creation": {"ephemeral_1h_input_tokens": 9000}},
    "fast mode": {"speed": "fast"},
    "a long prompt": {"input_tokens": 150_000},
    "an advisor": {"iterations": [{"type": "message", "input_tokens": 10, "output_tokens": 100}, ADVICE]},
    "inference in one country": {"inference_geo": "us"},
    "web searches": {"server_tool_use": {"web_search_requests": 3}},
}


@pytest.mark.parametrize("case", ODD_USAGE)
@newer_clients_only("a running bill in its transcripts")
def test_odd_usage_costs_what_the_client_says(play, case):
    stage = play(lambda _: Reply(usage=ODD_USAGE[case]))
    run = stage.claude("go", "--model=haiku" if case == "a long prompt" else "--model=opus")
    assert stage.sessions()[0]["usd"] == pytest.approx(run.outcome["total_cost_usd"], rel=PRICE_TOLERANCE)


def test_a_dollar_limit_holds_in_fast_mode(play):
    stage = play(stubborn(usage={"speed": "fast"}))
    assert 0.2 <= stage.claude("+$0.3 go", "--model=opus").outcome["total_cost_usd"] <= 0.3


@newer_clients_only("today's price for a model that it does not know")
def test_an_unpriced_model_is_marked_and_still_limited(play):
    stage = play(stubborn())
    billed = stage.claude("+$0.5 go", "--model=claude-sonnet-9").outcome["total_cost_usd"]
    assert 0.4 <= billed <= 0.5
    assert stage.sessions()[0]["usd"] == pytest.approx(billed, rel=PRICE_TOLERANCE)
    assert not stage.sessions()[0]["priced"]
    assert "unpriced" in stage.pacer("report")


def test_a_gateway_with_one_id_for_every_response_counts_each(play):
    stage = play(
        cast(steps(Reply(crowd(2), message_id="msg_same")), lambda _: Reply(output=700, message_id="msg_same"))
    )
    stage.claude()
    assert [stage.agent(role)["output_tokens"] for role in ("w0", "w1")] == [700, 700]


def test_a_fork_does_not_count_the_call_that_made_it(play):
    def fork(request):
        return Reply(output=700)

    stage = play(cast(steps([search(), delegate("twin", subagent_type="fork")]), twin=fork))
    stage.claude(env={"CLAUDE_CODE_FORK_SUBAGENT": "1"})
    assert stage.agent("twin")["output_tokens"] == 700
    assert stage.sessions()[0]["output_tokens"] == stage.api.output_tokens


def test_the_ledger_is_private_and_holds_no_content(play):
    agent = steps(Reply([bash("echo SECRET-output")], text="SECRET-words", output=5_000))
    stage = play(cast(steps(delegate("a", prompt="ROLE:a SECRET-task")), agent))
    stage.claude("+5k SECRET-prompt")
    files = [path for path in stage.data.iterdir() if path.is_file()]
    assert not [path for path in files if b"SECRET" in path.read_bytes()]
    assert {path.stat().st_mode & 0o077 for path in [stage.data, *files]} == {0}


def test_a_request_that_another_hook_prevents_is_not_counted(bridge):
    stage = bridge(cast(steps(crowd(1), search()), stubborn()))
    stop = """grep -q agent_id && echo '{"continue": false}'; true"""
    stage.settings(hooks={"PostToolBatch": [{"hooks": [{"type": "command", "command": stop}]}]})
    stage.claude("+50k go")
    (session,) = stage.sessions()
    assert (session["requests"], session["output_tokens"], session["exact"]) == (4, stage.api.output_tokens, True)


def test_large_responses_that_land_together_are_counted_once(bridge):
    def together(request):
        barrier.wait(30)
        return Reply([search()] * (request.step == 0), usage={"cache_creation_input_tokens": 100_000})

    barrier, stage = threading.Barrier(8), bridge(cast(steps(crowd(8)), together))
    client = stage.launch("+$30 go")
    finish(client)
    session = stage.sessions()[0]
    assert (session["output_tokens"], session["exact"]) == (stage.api.output_tokens, True)
    assert [stage.agent(f"w{index}")["usd"] for index in range(8)] == [pytest.approx(0.50224, rel=0.001)] * 8
    assert session["usd"] == pytest.approx(8 * 0.50224 + 2 * 0.001245, rel=0.001)


@pytest.mark.parametrize("who", ["main", "w0"])
def test_searches_count_towards_a_token_limit_as_they_happen(play, who):
    searching = lambda request: Reply([("WebSearch", {"query": "pacer"})] * (request.step < 15))  # noqa: E731
    stage = play(searching if who == "main" else cast(steps(crowd(1)), searching))
    stage.api.side_script = lambda _: Reply(output=800)
    run = stage.claude("+5k go", "--allowedTools=WebSearch")
    assert 2_000 <= stage.api.output_tokens <= 5_000
    assert ("turn.tokens" in run.shown, stage.agent(who)["exact"]) == (True, False)
    assert stage.agent(who)["output_tokens"] > 1_500
    assert {request.max_tokens for request in stage.api.of(SIDE_REQUEST)} == {stage.api.of(SIDE_REQUEST)[0].max_tokens}
    assert stage.api.of(SIDE_REQUEST)[0].max_tokens >= 32_000
    assert not stage.bridged or stage.sessions()[0]["usd"] == pytest.approx(run.outcome["total_cost_usd"], rel=0.001)


@pytest.mark.parametrize("helper", ["a hook", "an advisor"])
def test_other_side_requests_count_too(bridge, helper):
    stage = bridge(stubborn(100, most=30, usage=ODD_USAGE["an advisor"] if helper == "an advisor" else {}))
    if helper == "a hook":
        stage.settings(hooks={"PostToolUse": [{"hooks": [{"type": "prompt", "prompt": "ok?", "model": "sonnet"}]}]})
        stage.api.side_script = lambda _: Reply(text='{"ok": true}', output=800)
    run = stage.claude("+8k go")
    assert ("turn.tokens" in run.result, 2 <= len(stage.api.of("main")) <= 9) == (True, True)


@newer_clients_only("a running bill in its transcripts")
def test_a_limit_that_was_passed_unseen_is_reported_as_passed(play):
    stage = play(steps())
    stage.settings(hooks={"Stop": [{"hooks": [{"type": "prompt", "prompt": "done?", "model": "sonnet"}]}]})
    stage.api.side_script = lambda _: Reply(text='{"ok": true}', output=9_000)
    assert "passed" in stage.claude("+5k go").shown
    assert (stage.sessions()[0]["passed"], stage.try_pacer("report", "--fail-if-stopped").returncode) == (
        "turn.tokens",
        3,
    )


def test_a_last_response_that_passes_the_limit_says_so_in_the_result(play):
    stage = play(lambda _: Reply(text="closing words", usage={"cache_creation_input_tokens": 400_000}))
    run = stage.claude("+$0.5 go")
    assert "Spending passed the turn's limit of $0.50" in (run.result if stage.bridged else run.shown)
    assert stage.try_pacer("report", "--fail-if-stopped").returncode == 3
