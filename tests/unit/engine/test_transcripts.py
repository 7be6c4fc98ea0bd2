"""Counting from transcripts, through the hook scripts' engine and through `--transcripts` alike."""

import json
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agent_pacer.client import transcripts
from agent_pacer.prices import catalog, rates
from agent_pacer.prices.usage import Usage
from agent_pacer.report import archive, history
from tests.unit.factories import Hooks, row, user_row

ADVISOR = {"type": "advisor_message", "model": "claude-opus-5-6", "input_tokens": 0, "output_tokens": 1000}
CASES = {
    "one id on three rows": ([row(output=5, stop=None), row(output=5, stop=None), row(output=500)], 500),
    "old rows appended again": ([row("a"), row("b"), user_row(), row("a"), row("b")], 200),
    "a copy with zeroed usage": ([row("a"), row("b", 0, input_tokens=0)], 100),
    "a gateway's one id": ([row(request="1"), user_row(), row(request="2"), user_row(), row(request="3")], 300),
    "an advisor": ([row(iterations=[{"type": "message", "output_tokens": 100}, ADVISOR])] * 2, 1100),
    "a torn line before a whole one": ([row("a")[:90], row("b"), row("c")], 200),
    "a line that is read once it is whole": ([row("a"), row("b")[:90], row("b")[90:]], 200),
    "a string cut in mid-emoji": ([row("a", content=[{"type": "text", "text": "cut \ud83d"}]), row("b")], 200),
    "rubbish between rows": (
        [row("a"), '"usage"\n', '{"type": "assistant", "usage": 1}\n', row("b", "x"), row("c")],
        200,
    ),
}


def from_history(folder):
    return history.History(archive.find(folder), session=None, since=0, progress=int)


@pytest.mark.parametrize("case", CASES)
def test_each_response_counts_once_however_the_rows_arrive(tmp_path, case):
    pieces, expected = CASES[case]
    hooks = Hooks(tmp_path)
    hooks.prompt()
    for piece in pieces:
        hooks.append(piece)
        hooks.batch()
    assert (hooks.report()["output_tokens"], hooks.report()["exact"]) == (expected, True)
    assert from_history(tmp_path).sessions()[0]["output_tokens"] == expected


def test_a_side_conversations_copy_counts_once(tmp_path):
    hooks = Hooks(tmp_path)
    hooks.prompt()
    hooks.append(row("a"))
    hooks.append(row("a", request="another") + row("b"), agent="side")
    hooks.batch()
    hooks.batch(agent_id="side")
    assert hooks.report()["output_tokens"] == from_history(tmp_path).sessions()[0]["output_tokens"] == 200


def test_a_placeholder_is_estimated_from_its_content_and_the_next_prompts_growth(tmp_path):
    hooks = Hooks(tmp_path)
    hooks.prompt()
    hooks.append(row("a", 1, stop=None, content=[{"type": "thinking", "thinking": "x" * 8_000}]))
    hooks.batch()
    assert 2_000 <= hooks.report()["output_tokens"] <= 4_000
    hooks.append(user_row() + row("b", 100, input_tokens=9_010))
    hooks.batch()
    assert (hooks.report()["output_tokens"], hooks.report()["exact"]) == (pytest.approx(9_100, abs=10), False)
    (session,) = from_history(tmp_path).sessions()
    assert (session["output_tokens"], session["unrecorded_output_tokens"]) == (101, pytest.approx(9_000, abs=10))


def test_a_line_past_the_limit_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(transcripts, "MAX_LINE_BYTES", 1_000)
    path = tmp_path / "t.jsonl"
    path.write_text(row("a") + user_row("x" * 5_000) + row("b"))
    reader = transcripts.Reader(str(path))
    assert ([one.id for one in reader], reader.skipped_lines, reader.cursor) == (["a", "b"], 1, path.stat().st_size)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "text", "id", "input"]), inner)
    ),
    max_leaves=4,
)
ROW_KEYS = ["message", "requestId", "timestamp", "effort", "cwd"]
MESSAGE_KEYS = ["id", "model", "content", "usage", "stop_reason"]
USAGE_KEYS = ["output_tokens", "cache_creation", "iterations", "server_tool_use", "speed"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from(ROW_KEYS + MESSAGE_KEYS + USAGE_KEYS), JSON, max_size=3), st.binary(max_size=20))
def test_no_damaged_row_hides_the_rows_around_it(tmp_path, damage, noise):
    damaged = json.loads(row("damaged", 1, stop=None))
    message = damaged["message"]
    for holder, keys in ((message["usage"], USAGE_KEYS), (message, MESSAGE_KEYS), (damaged, ROW_KEYS)):
        holder.update({key: value for key, value in damage.items() if key in keys})
    (tmp_path / "s.jsonl").write_bytes(
        (row("first") + json.dumps(damaged) + "\n").encode() + noise + b"\n" + row("last").encode()
    )
    assert from_history(tmp_path).sessions()[0]["output_tokens"] >= 200


def dollars(model, **counts):
    usage = Usage(model=model, **counts)
    return rates.cost(usage, catalog.look_up(model, fast=usage.fast, at=time.time()))


@pytest.mark.parametrize(
    ("model", "counts", "expected"),
    [
        ("claude-haiku-4-5@20251001", {"output_tokens": 1000}, 0.005),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", {"output_tokens": 1000}, 0.005),
        ("claude-sonnet-5-6[1m]", {"output_tokens": 1000}, 0.01),
        ("claude-3-5-haiku-20241022", {"output_tokens": 1000}, 0.004),
        ("claude-sonnet-5-6", {"cache_write_tokens": 3000, "hour_cache_write_tokens": 1000}, 0.005 + 0.004),
        ("claude-opus-5-6", {"output_tokens": 1000, "fast": True}, 0.04),
        ("claude-sonnet-4-5", {"input_tokens": 250_000}, 1.5),
        ("claude-sonnet-5-6", {"input_tokens": 250_000}, 0.5),
        ("arn:aws:bedrock:us-east-1:1:application-inference-profile/x", {"output_tokens": 1000}, 0.02),
        ("claude-opus-9-1", {"output_tokens": 1000}, 0.02),
    ],
)
def test_prices(model, counts, expected):
    assert dollars(model, **counts) == pytest.approx(expected)
