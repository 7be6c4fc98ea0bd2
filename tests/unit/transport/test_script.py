"""The engine behind the hook scripts, given what a real client would rarely send."""

import json
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agent_pacer import places
from agent_pacer.client import hooks as hook_format
from agent_pacer.ledger import database
from tests.unit.engine.test_transcripts import JSON
from tests.unit.factories import Hooks, row


@pytest.fixture
def hooks(tmp_path):
    return Hooks(tmp_path)


def context(output):
    return output["hookSpecificOutput"]["additionalContext"]


def test_a_session_whose_first_event_is_a_tool_is_recorded_and_limited(hooks, monkeypatch):
    monkeypatch.setenv("PACER_BUDGET", "+5k")
    hooks.append(row(output=6_000))
    assert hooks.fire("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}, tool_use_id="t") == {}
    assert hooks.batch()["continue"] is False
    assert hooks.report()["output_tokens"] == 6_000


def test_history_from_before_the_prompt_is_not_the_turns(hooks):
    hooks.append(row(output=6_000))
    hooks.prompt("+5k go")
    assert "continue" not in hooks.batch()


@pytest.mark.parametrize(
    "content", [b"", b"{", b"[]", b"\xff\xfe", b'{"hook_event_name": "PreToolUse"}', b"[" * 100_000]
)
def test_a_malformed_event_blocks_nothing_and_says_so(hooks, content):
    assert list(hooks.raw("PreToolUse", content)) == ["systemMessage"]


AWKWARD = {"half an emoji": "cut \ud83d", "deep nesting": json.loads("[" * 400 + "]" * 400), "Japanese": "監査して"}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_json_hides_no_event_from_a_limit_and_goes_back_unchanged(hooks, name):
    hooks.prompt("+5k +60s go")
    arguments = {"command": "ls", "description": AWKWARD[name]}
    shortened = hooks.fire("PreToolUse", tool_name="Bash", tool_input=arguments, tool_use_id="t")
    assert shortened["hookSpecificOutput"]["updatedInput"]["description"] == AWKWARD[name]
    hooks.append(row(output=6_000, content=[{"type": "tool_use", "id": "t", "input": arguments}]))
    assert hooks.batch(tool_response=AWKWARD[name])["continue"] is False


def test_an_event_past_the_limit_is_refused_and_its_spend_is_not_lost(hooks, monkeypatch):
    hooks.prompt()
    hooks.append(row())
    monkeypatch.setattr(hook_format, "MAX_EVENT_BYTES", 2**20)
    assert "over 1 MB" in hooks.batch(padding="x" * 2**20)["systemMessage"]
    hooks.batch()
    assert hooks.report()["output_tokens"] == 100


def test_unknown_events_and_fields_are_ignored(hooks):
    assert hooks.fire("SomethingNew") == {}
    assert context(hooks.fire("UserPromptSubmit", prompt="go", novelty={"a": 1})) == "elapsed 0s"


EVENTS = [
    "PreToolUse",
    "PostToolUse",
    "PostToolBatch",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "UserPromptSubmit",
    "SessionStart",
]
FIELDS = ["agent_id", "agent_type", "tool_input", "tool_response", "tool_calls", "prompt", "effort", "model", "source"]
FIELDS += ["duration_ms", "session_crons", "transcript_path", "tool_use_id"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(EVENTS),
    st.sampled_from(["Agent", "Bash", "Workflow", "SendMessage", "TaskStop"]),
    st.dictionaries(st.sampled_from(FIELDS), JSON, max_size=4),
)
def test_no_payload_crashes_pacer_or_is_granted_anything(hooks, name, tool, fields):
    output = json.dumps(hooks.fire(name, tool_name=tool, **fields))
    assert "pacer failed" not in output
    assert '"allow"' not in output


def test_a_clock_set_back_lifts_no_limit(hooks, monkeypatch):
    places.user_policy().parent.mkdir(parents=True)
    places.user_policy().write_text('[day]\ntokens = "5k"')
    hooks.prompt("+60s go")
    hooks.append(row(output=6_000))
    hooks.batch()
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now - 3 * 86_400)
    assert "day.tokens" in hooks.prompt()["reason"]
    monkeypatch.setattr(time, "time", lambda: now + 86_400)
    assert "reason" not in hooks.prompt()


@pytest.mark.parametrize(("wall", "steady", "stopped"), [(-3600, 30, False), (-3600, 61, True), (3600, 0, True)])
def test_a_jump_or_a_sleep_never_gives_time_back(hooks, monkeypatch, wall, steady, stopped):
    hooks.prompt("+60s go")
    now, ticks = time.time(), time.monotonic()
    monkeypatch.setattr(time, "time", lambda: now + wall)
    monkeypatch.setattr(time, "monotonic", lambda: ticks + steady)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    output = hooks.batch()
    assert "turn.time" in output["stopReason"] if stopped else context(output) == "elapsed 30s / 60s"


def test_a_ledger_from_a_newer_pacer_is_left_alone(hooks):
    hooks.prompt()
    with sqlite3.connect(places.data_folder() / database.FILE) as connection:
        connection.execute(f"PRAGMA user_version = {database.FORMAT + 1}")
    assert "Upgrade pacer" in hooks.prompt("+5k go")["reason"]
    assert not list(places.data_folder().glob("*.corrupt-*"))


def test_the_rows_of_a_ledger_with_a_corrupt_index_are_recovered(hooks):
    hooks.prompt("+5k go")
    hooks.append(row("a", 3_000))
    hooks.batch()
    path = places.data_folder() / database.FILE
    connection = sqlite3.connect(path)
    (page,) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'requests_by_session'").fetchone()
    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    connection.close()
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 100)
    hooks.append(row("b", 3_000))
    output = hooks.batch()
    assert "recovered" in output["systemMessage"]
    assert output["continue"] is False


def run_script(hooks, *options, **fields):
    program = "from agent_pacer.transport.start import main; main()"
    payload = {
        "hook_event_name": "PostToolBatch",
        "session_id": "s1",
        "transcript_path": str(hooks.transcript),
        **fields,
    }
    command = [sys.executable, *options, "-c", program, "1", "test", "PostToolBatch"]
    return subprocess.run(
        command, input=json.dumps(payload), capture_output=True, text=True, cwd=hooks.folder, check=True
    )


def test_thirty_two_processes_write_at_once_to_a_ledger_that_does_not_exist_yet(hooks):
    for index in range(32):
        hooks.append(row(f"m{index}"), agent=f"a{index}")
    with ThreadPoolExecutor(32) as pool:
        outputs = list(pool.map(lambda index: run_script(hooks, agent_id=f"a{index}").stdout, range(32)))
    assert all("elapsed" in output for output in outputs), outputs
    assert hooks.report()["output_tokens"] == 3_200


@pytest.mark.parametrize("agent", [None, "worker"])
def test_a_request_imports_nothing_slow(hooks, agent):
    places.user_policy().parent.mkdir(parents=True)
    places.user_policy().write_text('[agent."*"]\nmax_effort = "high"\nmodels = ["sonnet"]')
    hooks.prompt("+500k +$50 +1h go")
    hooks.append(row("a"), agent=agent)
    hooks.batch(agent_id=agent)
    hooks.append(row("b"), agent=agent)
    done = run_script(hooks, "-X", "importtime", agent_id=agent)
    lines = done.stderr.partition("| site\n")[2].splitlines()
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "elapsed" in done.stdout
    assert imported - set(sys.stdlib_module_names) == {"agent_pacer", "jiter"}
    assert imported.isdisjoint({"typing", "dataclasses", "pathlib", "json", "re"})
