"""Where the money went: the same findings from the ledger and from transcripts."""

import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_pacer.rehearsal.script import Reply, delegate
from agent_pacer.rehearsal.traffic import Job
from agent_pacer.report import costs, findings
from tests.models import bash, cast, crowd, steps, stubborn
from tests.unit.factories import Hooks, row, user_row
from tests.unit.report.test_reports import run

READ, WRITE = 0.1e-6, 2.5e-6  # Sonnet's


def reply(read, write, command, **options):
    usage = {"cache_read_input_tokens": read, "cache_creation_input_tokens": write}
    return Reply([bash(command)] if command else [], usage=usage, **options)


def growing(start, count, each=500):
    return [reply(0, start, "echo first"), *(reply(start + n * each, each, f"echo {n}") for n in range(count))]


CASES = {
    ("cache-miss", "idle"): (
        [reply(0, 90_000, "sleep 400"), reply(0, 90_200, "sleep 400"), reply(0, 90_400, "true")],
        180_200 * (WRITE - READ),
    ),
    ("cache-miss", "compaction"): ([reply(0, 90_000, "a"), reply(10_000, 20_000, "b")], 20_000 * (WRITE - READ)),
    ("cache-miss", "changed-prompt"): ([reply(0, 90_000, "a"), reply(0, 90_200, "b")], 90_000 * (WRITE - READ)),
    ("large-result", "carried"): (
        [reply(0, 9_000, "cat big"), reply(9_000, 30_100, "a"), *(reply(39_100, 0, name) for name in "bcd")],
        30_000 * (WRITE + 3 * READ),
    ),
    ("large-context", "from-start"): (growing(200_000, 40, 0), 40 * 150_000 * READ),
}


def without_tools(replies):
    return steps(*replies[:-1], Reply(usage=replies[-1].usage))


@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_each_kind_is_found_with_its_agent_and_its_dollars(play, case):
    replies, usd = CASES[case]
    played = play(cast(steps(crowd(1)), without_tools(replies)))
    played.claude()
    [found] = played.report()["findings"]
    assert (found["kind"], found["cause"], found["agent"]) == (*case, played.agent("w0")["id"])
    assert found["usd"] == pytest.approx(usd, rel=0.01)


def test_every_report_shows_them_and_a_period_sums_them(scripts, monkeypatch):
    played = scripts(cast(steps(crowd(1)), without_tools(CASES["cache-miss", "idle"][0])))
    for _ in range(2):
        played.claude()
    monkeypatch.chdir(played.project)
    monkeypatch.setattr(time, "time", played.wall)
    for source in ([], ["--transcripts", "../transcripts"]):
        for _ in ("worked out", "kept"):
            [total] = json.loads(run("report", "--json", "--since=1d", *source).output)["findings"]
            assert (total["count"], total["usd"]) == (4, pytest.approx(2 * CASES["cache-miss", "idle"][1], rel=0.01))
        run("report", "--html=page.html", *source)
        shown = [run("report", *form, *source).output for form in ([], ["--markdown"], ["--since=1d"])]
        assert all("subagentPromptCacheTtl" in one for one in [*shown, (played.project / "page.html").read_text()])


def test_a_clean_run_has_none_and_its_cost_divides_exactly(play):
    job = Job(4, 2)
    for step in (step for one in job.agents.values() for step in one.steps):
        step.added = min(step.added, 5_000)
    played = play(job)
    played.claude()
    report = played.report()
    assert report["findings"] == []
    assert report["usd_by_kind"]["cache_write"] == pytest.approx(report["cache_write_tokens"] * WRITE)
    assert all(sum(one["usd_by_kind"].values()) == pytest.approx(one["usd"]) for one in report["agents"])


@given(st.lists(st.tuples(st.integers(0, 300_000), st.integers(0, 300_000)), max_size=30))
def test_no_finding_costs_more_than_its_agent_did(counts):
    made = [
        findings.Step(at, "m", 0, 0, read, write, read * READ + write * WRITE, False, True)
        for at, (read, write) in enumerate(counts, 1)
    ]
    for found in findings.of("a", made, [], lambda _: costs.USUAL_RATES):
        assert found["kind"] == "large-result" or 0 < found["usd"] <= sum(step.usd for step in made) + 1e-6


def test_an_agent_resumed_in_a_later_turn_is_in_each_turn_for_its_part(tmp_path):
    hooks = Hooks(tmp_path)
    hooks.prompt("+5k go")
    hooks.fire("SubagentStart", agent_id="a1")
    hooks.append(row("one", 6_000), agent="a1")
    hooks.batch(agent_id="a1")
    hooks.prompt("+50k more")
    hooks.fire("PreToolUse", tool_name="SendMessage", tool_input={"to": "a1"}, tool_use_id="t1")
    hooks.append(row("two", 700), agent="a1")
    hooks.batch(agent_id="a1")
    turns = hooks.report()["turns"]
    parts = [[(one["output_tokens"], one["stopped_by"]) for one in turn["agents"]] for turn in turns]
    assert parts == [[(6_000, "turn.tokens")], [(700, None)]]
    assert all(turn["usd"] == pytest.approx(turn["lead"]["usd"] + turn["agents"][0]["usd"]) for turn in turns)


def test_an_unpriced_turn_still_marks_the_session_s_total(tmp_path):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/pacer.toml").write_text("[session]\nusd = 50")
    hooks = Hooks(tmp_path)
    hooks.prompt()
    hooks.append(row(model="claude-next-9"))
    hooks.prompt()
    assert "session.usd   ?$" in hooks.prompt("/pacer:status")["reason"]


@pytest.mark.parametrize(("idle", "size", "told"), [(400, 500_000, True), (200, 500_000, False), (400, 50_000, False)])
def test_a_dear_cold_cache_is_told_of_and_blocks_nothing(play, idle, size, told):
    played = play(lambda _: reply(0, size, None))
    client = played.claude("go", idle, "again")
    assert ("for about $1.25" in client.shown, len(played.api.requests)) == (told, 2)


def sessions_in(folder):
    return json.loads(run("report", "--json", "--transcripts", str(folder)).stdout)["sessions"]


def changed(line, **fields):
    return json.dumps(json.loads(line) | fields) + "\n"


@pytest.mark.parametrize("layout", ["inline", "flat", "progress"])
def test_an_old_client_s_subagents_belong_to_their_session(tmp_path, layout):
    hooks = Hooks(tmp_path)
    hooks.append(row("lead", 100))
    for name in "ab":
        rows = [changed(row(f"{name}{step}", 200), isSidechain=True, sessionId="s1") for step in range(2)]
        if layout == "inline":
            hooks.append(changed(user_row(), isSidechain=True, uuid=name))
            hooks.append("".join(changed(one, uuid=f"{name}{n}", parentUuid=name) for n, one in enumerate(rows)))
        elif layout == "flat":
            (tmp_path / f"agent-{name}.jsonl").write_text("".join(rows))
        else:
            data = ({"type": "agent_progress", "agentId": name, "message": json.loads(one)} for one in rows)
            hooks.append("".join(json.dumps({"type": "progress", "data": one}) + "\n" for one in data))
    [session] = sessions_in(tmp_path)
    assert {one["id"]: one["output_tokens"] for one in session["agents"]} == {"main": 100, "a": 400, "b": 400}


def test_transcripts_come_to_the_client_s_own_bill_and_have_its_title(tmp_path):
    hooks = Hooks(tmp_path)
    hooks.append(row() + '{"type":"ai-title","aiTitle":"Fix the build"}\n')
    hooks.append('{"type":"cost-state","totalCostUSD":1.51,"modelUsage":{}}\n')
    [session] = sessions_in(tmp_path)
    assert (session["usd"], session["title"]) == (1.51, "Fix the build")


@pytest.mark.parametrize("source", [[], ["--transcripts", "../transcripts"]])
def test_a_suggested_policy_lets_ordinary_turns_through_and_its_trial_lists_the_rest(scripts, monkeypatch, source):
    outputs = iter([900 + 40 * turn for turn in range(22)] + [50_000, 60_000])
    played = scripts(lambda _: Reply(output=next(outputs)))
    monkeypatch.chdir(played.project)
    monkeypatch.setattr(time, "time", played.wall)
    played.claude("one")
    assert "too little history: 1 turn" in run("policy", "suggest", *source).output
    for _ in range(23):
        played.claude("go")
    suggested = run("policy", "suggest", *source).output
    assert suggested.count("lets 22 of 24 turns through, and stops 2") == 2
    (played.project / "try.toml").write_text(suggested + '[day]\ntokens = "100k"')
    tried = run("policy", "check", "try.toml", "--against=30d", *source).output
    assert "turn.tokens = 2.5k output tokens would have stopped 2 of 24 turns, which used 105k output tokens" in tried
    assert "day.tokens = 100k output tokens would have stopped 1 of 1 day" in tried


def test_a_trial_takes_each_agent_s_own_table(bridge, monkeypatch):
    played = bridge(cast(steps([delegate("w0"), delegate("w1", subagent_type="Explore")]), stubborn(most=5)))
    played.claude()
    monkeypatch.chdir(played.project)
    monkeypatch.setattr(time, "time", played.wall)
    (played.project / "try.toml").write_text('[agent."*"]\ntokens = 9000\n[agent.Explore]\ntokens = 4000')
    tried = run("policy", "check", "try.toml", "--against=1d").output
    assert all(part in tried for part in ("stopped 0 of 1 agent", "Explore: w1", "2k output tokens past"))
