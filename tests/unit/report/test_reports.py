import csv
import io
import json
import os
import re
import shutil
import subprocess
import time

import pytest
from click.testing import CliRunner
from rich.cells import cell_len

from agent_pacer.cli.group import pacer
from tests.unit.factories import Hooks, row

HOSTILE = '=cmd|\x1b[31m[red]<img src=x onerror="document.title=1">\u202e日本語'


def run(*arguments, input=None):
    return CliRunner().invoke(pacer, list(arguments), input=input, env={"COLUMNS": "80"})


def record(folder, agents, session="session-one"):
    """Ends with a stop, and describes the first agent in hostile text."""
    hooks = Hooks(folder, session)
    hooks.prompt(f"+{agents + 20}k go")
    for index in range(agents):
        hooks.append(row(f"{session}-{index}", 100, model="claude-haiku-5-5"), agent=f"a{index}")
        details = {"agentType": "Explore", "description": f"task {index}" if index else HOSTILE}
        (folder / session / "subagents" / f"agent-a{index}.meta.json").write_text(json.dumps(details))
        for event in ("SubagentStart", "SubagentStop"):
            hooks.fire(event, agent_id=f"a{index}")
    hooks.append(row(f"{session}-lead", (agents + 20) * 1000))
    hooks.batch()


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


def test_nothing_to_report_gets_a_plain_message(project):
    assert "Nothing is recorded" in run("report").output
    assert json.loads(run("report", "--json").output) == {"sessions": []}
    assert "No session begins with zzz" in run("report", "--session", "zzz").output
    assert "does not exist" in run("report", "--transcripts", "missing").output
    assert run("report", "--since", "yesterday").exit_code == 2
    assert "no turn yet" in run("statusline", input="rubbish").output
    assert "Waiting for a session" in run("watch").output


def test_five_hundred_agents_fit_eighty_columns_and_end_on_the_verdict(project):
    record(project, 500)
    done = run("report", "--fail-if-stopped")
    lines = done.output.splitlines()
    assert max(map(cell_len, lines)) <= 80
    assert sum("haiku-5-5" in line for line in lines) == 500
    assert "500 subagents" in lines[-5]
    assert "\x1b" not in done.output
    assert "\u202e" not in done.output
    assert "[red]" in done.output
    assert done.exit_code == 3


def test_a_description_stays_text_in_a_spreadsheet(project):
    record(project, 2)
    rows = list(csv.DictReader(io.StringIO(run("report", "--csv").output)))
    assert [one["description"][:5] for one in rows] == ["", "'=cmd", "task "]
    assert sum(int(one["output_tokens"]) for one in rows) == 22_200


@pytest.mark.parametrize("source", [(), ("--transcripts", ".")])
@pytest.mark.parametrize("by", ["type", "model", "effort", "project", "day"])
def test_every_grouping_adds_up(project, by, source):
    record(project, 2)
    record(project, 3, "session-two")
    for narrowing, expected in (((), 45_500), (("--since", "1h"), 45_500), (("--session", "session-t"), 23_300)):
        groups = json.loads(run("report", "--json", "--by", by, *narrowing, *source).output)["groups"]
        assert sum(group["output_tokens"] for group in groups) == expected
        assert f"{expected:,}" in run("report", "--by", by, *narrowing, *source).output


def test_since_cuts_within_the_hour_and_sessions_come_newest_first(project, monkeypatch):
    now = time.time() // 3600 * 3600 + 1800
    for minutes_ago, session in ((130, "old"), (110, "new")):
        monkeypatch.setattr(time, "time", lambda at=now - 60 * minutes_ago: at)
        monkeypatch.setattr(time, "monotonic", lambda: 0)
        monkeypatch.setattr(time, "sleep", lambda _: None)
        record(project, 1, session)
        Hooks(project, session).fire("SessionEnd")
    monkeypatch.setattr(time, "time", lambda: now)
    assert [one["id"] for one in json.loads(run("report", "--json").output)["sessions"]] == ["new", "old"]
    assert [one["id"] for one in json.loads(run("report", "--json", "--since", "2h").output)["sessions"]] == ["new"]
    assert (
        json.loads(run("report", "--json", "--since", "2h", "--by", "day").output)["groups"][0]["output_tokens"]
        == 21_100
    )
    assert "new stopped by turn.tokens" in run("report", "--since", "2h").output


def test_a_refused_prompt_shows_in_every_report_and_changes_no_limit(project, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    hooks = Hooks(project)
    hooks.prompt("+5$ go")
    for options in ([], ["--json"], ["--csv"], ["--since=1h"], ["--by=day"], ["--html=page.html"]):
        assert run("report", "--fail-if-stopped", *options).exit_code == 3
    hooks.prompt("+5k go")
    hooks.prompt("+5$ go")
    hooks.append(row(output=6_000))
    assert hooks.batch()["continue"] is False


def test_the_page_for_transcripts_has_a_step_for_each_response(project):
    Hooks(project).append(row("a") + row("b") + row("c"))
    run("report", "--transcripts", ".", "--html", "page.html")
    heights = re.findall(r"V([\d.]+)", re.search(r'd="(M[^"]+)"', (project / "page.html").read_text())[1])
    assert len(set(heights) - {"100"}) == 3


def test_a_skipped_file_is_counted_and_named(project):
    Hooks(project).append(row())
    (project / "binary.jsonl").write_bytes(b"\x00\x01")
    (project / "dangling.jsonl").symlink_to("missing")
    done = run("report", "--transcripts", ".", "--json")
    assert json.loads(done.stdout)["sessions"][0]["output_tokens"] == 100
    assert all(part in done.stderr for part in ("2 files", "binary.jsonl", "dangling.jsonl"))


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
@pytest.mark.parametrize("agents", [3, 300])
def test_the_page_in_a_browser_keeps_text_as_text_and_loads_nothing(project, agents):
    record(project, agents)
    assert run("report", "--html", "page.html").exit_code == 0
    quiet = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-sync"]
    quiet += [
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    command = ["chromium", "--headless", *quiet, f"--user-data-dir={project}/profile", "--dump-dom"]
    page = subprocess.run(
        [*command, (project / "page.html").as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    assert "<title>pacer report</title>" in page
    assert page.count('<div class="track">') == agents + 1
    assert 'class="limit"' in page
    assert "&lt;img src=x" in page
    assert not re.search(r"<(img|script|link|iframe)\b|url\(|https?://", re.sub(r'title="[^"]*"', "", page))
