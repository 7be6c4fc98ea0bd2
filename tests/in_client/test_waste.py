"""Loops as they happen, what reports say of real sessions, and what reaches a collector."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from agent_pacer.rehearsal.script import Reply, search
from tests.models import ASKED, bash, cast, crowd, steps
from tests.scenes import VERSION, eventually, newer_clients_only

TOLD = "[pacer] You have made the same tool calls 4 times in a row"


def repeating(*commands, times):
    return steps(*[bash(command) for _ in range(times) for command in commands])


def looping(_):
    return Reply([search()], output=1000)


def from_transcripts(stage):
    return json.loads(stage.pacer("report", "--json", "--transcripts", str(stage.home / ".claude")))["sessions"][0]


def test_a_loop_is_told_of_once_and_found_in_both_kinds_of_report(play):
    lead = steps(*[bash("ls missing")] * 6, crowd(1))
    stage = play(cast(lead, repeating("echo a", "echo b", times=6)))
    shown = stage.claude().shown
    for role, step in (("main", 4), ("w0", 8)):
        assert [request.step for request in stage.api.of(role) if TOLD in request.news] == [step]
    assert shown.count("has made the same tool calls") == 2
    for session in (stage.sessions()[0], from_transcripts(stage)):
        each = session["agents"][1]["usd"] / len(stage.api.of("w0"))
        assert [(one["kind"], round(one["usd"] / each)) for one in session["findings"]] == [("loop", 10), ("loop", 5)]


def test_waiting_and_changing_output_are_no_loop_and_a_run_of_failures_is_only_reported(play):
    roles = {"w0": repeating("ls missing", "sleep 0.01", times=6), "w1": repeating("date +%N", times=6)}
    stage = play(cast(steps(crowd(3)), w2=steps(*(bash(f"ls missing{n}") for n in range(9))), **roles))
    stage.policy('[agent."*"]\nrepeats = 3')
    stage.claude()
    assert not any("[pacer]" in request.news for request in stage.api.requests)
    for session in (stage.sessions()[0], from_transcripts(stage)):
        assert [(one["cause"], one["agent"]) for one in session["findings"]] == [("failures", stage.agent("w2")["id"])]


def test_repeats_stop_an_agent_and_the_lead(play):
    stage = play(cast(lambda request: Reply(crowd(1)) if not request.step else looping(request), looping))
    stage.policy('[turn]\nrepeats = 7\n[agent."*"]\nrepeats = 5')
    assert "turn.repeats" in stage.claude().shown
    assert (len(stage.api.of("w0")), len(stage.api.of("main"))) == (6, 9)
    assert ASKED in stage.api.of("w0")[-1].news
    assert stage.agent("w0")["stopped_by"] == "agent.repeats"


def test_an_agent_that_the_api_ended_is_marked_and_the_session_has_its_title(play):
    stage = play(cast(steps(crowd(1)), steps(bash("true"), Reply(error=429))))
    stage.claude("go", "--name", "my title", env={"CLAUDE_CODE_MAX_RETRIES": "0"})
    for session in (stage.sessions()[0], from_transcripts(stage)):
        assert (session["title"], session["agents"][1]["failed_with"]) == ("my title", "rate_limit")
    assert all(part in stage.pacer("report") for part in ("my title", "rate_limit"))


@newer_clients_only("this treatment of a lead's definition")
@pytest.mark.parametrize(("setting", "source"), [({}, "definition"), ({"effortLevel": "high"}, "settings")])
def test_a_lead_s_definition_is_recorded_told_of_and_explained(play, setting, source):
    stage = play(cast(steps(crowd(1)), steps(bash("true"))))
    stage.define("terse", effort="low")
    stage.write(".claude/settings.local.json", json.dumps(setting))
    shown, level = stage.claude("go", "--agent", "terse").shown, setting.get("effortLevel", "low")
    if VERSION <= (2, 1, 358) and not setting:
        level, source = "medium", "model-default"
    else:
        assert f"`claude --agent`, it runs at {level}" in stage.pacer("effort", "explain", "terse")
    assert {request.effort for request in stage.api.of("main")} == {level}
    assert (f"terse was asked for effort low and ran at {level}" in shown) == (level != "low")
    lead = stage.agent("main")
    assert (lead["type"], lead["effort"]["declared"], lead["effort"]["source"]) == ("terse", "low", source)
    assert stage.agent("w0")["effort"]["source"] == ("session" if source == "definition" else source)


def test_a_model_that_a_variable_forces_is_told_of_once(play):
    stage = play(cast(steps(crowd(2, model="haiku")), steps(bash("true"))))
    shown = stage.claude(env={"CLAUDE_CODE_SUBAGENT_MODEL": "opus", "CLAUDE_CODE_SUBAGENT_MODEL_FORCE": "1"}).shown
    assert "opus" in stage.api.of("w0")[0].model
    assert shown.count("was asked to run on haiku and ran on opus") == 1


def test_watch_in_the_home_folder_shows_every_running_session(bridge):
    stage = bridge(lambda _: Reply(delay=30))
    with stage.launch() as client:
        eventually(lambda: stage.api.requests)
        shown = stage.try_pacer("watch", cwd=stage.home, env={"COLUMNS": "200"}).stdout
        client.kill()
    assert str(stage.repo) in shown


@pytest.fixture
def collector():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            chunks = iter(lambda: self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2], b"")
            length = self.headers["content-length"]
            server.bodies.append(json.loads(self.rfile.read(int(length)) if length else b"".join(chunks)))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_collector_gets_stops_findings_and_each_agent_s_cost_with_no_content(bridge, collector):
    stage = bridge(cast(steps(crowd(1, description="secret", effort="low")), looping))
    telemetry = {
        "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
        "OTEL_LOGS_EXPORTER": "otlp",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/json",
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}",
    }
    stage.claude("+10k a secret", env=telemetry)
    scopes = (scope for body in collector.bodies for logs in body["resourceLogs"] for scope in logs["scopeLogs"])
    records = [
        {one["key"].removeprefix("plugin_attr."): next(iter(one["value"].values())) for one in record["attributes"]}
        for scope in scopes
        for record in scope["logRecords"]
    ]
    ours = [record for record in records if "plugin_event_name" in record]
    by_name = {record["plugin_event_name"]: record for record in reversed(ours)}
    assert set(by_name) == {"nearly_spent", "wound_down", "stopped", "agent", "finding"}
    assert (by_name["agent"]["effort"], by_name["finding"]["kind"]) == ("low", "loop")
    assert sum(int(record.get("output_tokens", 0)) for record in ours) == stage.api.output_tokens
    assert not any(word in json.dumps(ours) for word in ("secret", "REDACTED"))
