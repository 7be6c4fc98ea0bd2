import contextlib
import json

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agent_pacer import places
from agent_pacer.cli.group import pacer
from agent_pacer.client import layout
from agent_pacer.errors import PacerError
from agent_pacer.policy import cache, directives, files, layers, starter


@pytest.fixture
def policy(tmp_path, monkeypatch):
    """Writes layers, and returns the rules in force."""
    project = tmp_path / "project"
    (project / ".git").mkdir(parents=True)
    monkeypatch.chdir(project)
    monkeypatch.setattr(layout, "managed_folder", lambda: str(tmp_path / "managed"))

    def resolve(prompt="", **texts):
        for name, text in texts.items():
            path = layers.files(project)[name]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return layers.resolve(layers.with_prompt(layers.load(project), directives.from_prompt(prompt)))

    return resolve


def limits(rules):
    return [(limit.key, limit.amount, limit.layer) for limit in rules.limits]


def turn(tokens):
    return f"[turn]\ntokens = {tokens}"


CLEAN = '[turn]\ntokens = 500000\nusd = 5\ntime = "5400s"\npace = "1200s"\n[agent.skeptic]\nmax_effort = "high"\n'


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("high", "\uff48\uff49\uff47\uff48"),
        *(CLEAN.replace("500000", spelling) for spelling in ('"500K"', '"500 k"', "500_000", '"500,000"', '"0.5M"')),
        CLEAN.replace("usd = 5", 'usd = "$5"'),
        CLEAN.replace("1200s", "20m").replace("5400s", "1h30m"),
        CLEAN.replace("high", "HIGH").replace("skeptic", "Skeptic"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(policy, text):
    assert policy(project=text) == policy(project=CLEAN)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("[turn]\ntokns = 5", r"turn\.tokns.*Did you mean tokens.*newer pacer"),
        ("[turn]\nusd = -1", r"turn\.usd is too small.*raise it"),
        ("[turn]\nusd = nan", r"turn\.usd"),
        ("[turn]\ntime = 30", r'turn\.time.*"20min"'),
        ("[turn]\ntokens = true", r"turn\.tokens"),
        ('[turn]\ntokens = "1,5k"', r"turn\.tokens"),
        ("[turn]\ntokens = 500k", "line 2.*quotes"),
        ("[turn]\ntokens =\u00a05", "line 2.*no-break space"),
        ("[turn]\ntime = \u201c5s\u201d", "line 2.*quotation mark"),
        ("```toml\n[turn]\n```", "line 1.*Markdown fence"),
        ('[agent."*"]\nmax_effort = "hgih"', r"max_effort should be 'low'"),
        ('[agent."*"]\nmax_effort = "low"\n[agent.a]\nmin_effort = "high"', r'"a"\.min_effort.*above'),
        ('[agent."*"]\nmodels = ["sonet"]', r"models.*haiku, sonnet"),
        ("[agent]\ntokens = 5", r'agent\.tokens should be a table, such as \[agent\."\*"\]'),
        ('[shared]\nurl = "redis://h"\nname = "ci"', "not allowed in a project"),
        ('[shared]\nurl = "redis://:hunter2/x@h"\nname = "ci"', r"shared\.url"),
        (turn(5).encode("utf-16"), "Save it as UTF-8"),
        ("#" * 300_000, "over 256 kB"),
        ("a = " + "[" * 5_000, "not valid TOML"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_invalid_file_is_refused_with_file_key_and_cure(policy, text, told):
    with pytest.raises(PacerError, match=rf"pacer\.toml.*{told}") as refusal:
        policy(project=text)
    assert "hunter2" not in str(refusal.value)


def test_the_later_of_ones_own_layers_wins(policy):
    assert limits(policy(user=turn(10), local=turn(20))) == [("turn.tokens", 20, "local")]
    assert limits(policy("+3k go")) == [("turn.tokens", 3_000, "prompt")]


def test_every_ceiling_holds_and_applies_by_itself(policy, monkeypatch):
    assert limits(policy(managed=turn(9_000))) == [("turn.tokens", 9_000, "managed")]
    assert limits(policy("+50k go", project=turn(8_000))) == [("turn.tokens", 8_000, "project")]
    monkeypatch.setenv("PACER_BUDGET", "+7k")
    assert limits(policy("+50k go")) == [("turn.tokens", 7_000, "environment")]
    assert limits(policy("+2k go")) == [("turn.tokens", 2_000, "prompt")]
    monkeypatch.setenv("PACER", "off")
    assert limits(policy()) == [("turn.tokens", 9_000, "managed")]


def test_a_projects_day_stands_beside_the_persons(policy):
    found = limits(policy(project="[day]\nusd = 5", user="[day]\nusd = 50"))
    assert found == [("day.usd", 50, "user"), ("day.usd", 5, "project")]


def test_a_lower_case_m_never_raises_a_limit(policy):
    assert limits(policy("+2m go", user=turn('"3M"'))) == [("turn.tokens", 2_000_000, "prompt")]
    with pytest.raises(PacerError, match=r"\+2min or \+2M"):
        policy("+2m go", user=turn('"500k"'))


def test_a_named_table_refines_the_general_one_within_its_layer(policy):
    rules = policy(
        user='[agent."*"]\ntokens = 100\nusd = 1\n[agent.skeptic]\ntokens = 900', project='[agent."*"]\ntokens = 500'
    )
    for name in ("skeptic", "pacer:skeptic"):
        assert limits(rules.for_agent(name)) == [("agent.tokens", 500, "project"), ("agent.usd", 1, "user")]
    assert limits(rules.for_agent("other"))[0] == ("agent.tokens", 100, "user")


def test_a_new_local_policy_stays_out_of_git(stage):
    stage.pacer("policy", "init", "--scope=local")
    assert (stage.repo / ".claude/pacer.local.toml").exists()
    assert stage.git("status", "--porcelain") == ""


def test_the_commands(policy):
    def run(*arguments):
        return CliRunner().invoke(pacer, ["policy", *arguments])

    assert (run("init").exit_code, run("init").exit_code, run("check").exit_code) == (0, 1, 0)
    assert not policy().restrictive
    assert policy(project=starter.TEXT.replace("\n# ", "\n")).restrictive
    policy(user='[shared]\nurl = "redis://me:hunter2@host:1/0?password=hunter2"\nname = "ci"\nday = {usd = 9}')
    shown = run("show").output
    assert f"500k output tokens project: {places.project_policy(places.project_root('.'))}" in " ".join(shown.split())
    assert "redis://host:1/0" in shown
    assert "hunter2" not in shown
    assert set(json.loads(run("schema").output)["properties"]) >= {"turn", "agent", "shared"}
    places.local_policy(".").write_text("[turn]\nusd = -1")
    assert (run("check").exit_code, run("check", str(places.user_policy())).exit_code) == (1, 0)


VALUES = st.sampled_from(
    ["1", "0", "-1", "1e400", "inf", "true", '""', '"5k"', '"high"', "[]", '["a"]', "[1]", "{}", "{usd=1}"]
)
VALUES |= st.text("0123456789.,_$kmhs ").map(json.dumps) | st.integers().map(str) | st.floats().map(str)
TABLES = st.sampled_from(
    ["", "[turn]", "[day]", "[agent]", "[agent.a]", "[[agent]]", "[clock]", "[worktree]", "[shared]", "[shared.day]"]
)
KEYS = st.sampled_from(
    ["tokens", "usd", "time", "agents", "effort", "models", "show", "pool", "setup", "url", "name", "turn", "agent"]
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(TABLES | st.builds("{} = {}".format, KEYS, VALUES)).map(lambda lines: "\n".join(lines).encode())
    | st.binary()
)
def test_any_file_is_read_or_refused(tmp_path, content):
    path = tmp_path / "pacer.toml"
    path.write_bytes(content)
    with contextlib.suppress(PacerError):
        rules = layers.resolve([layers.Layer(name="user", source="", settings=files.read(path, "user"))])
        assert all(limit.amount > 0 for limit in rules.every_limit)


def test_checking_names_the_agent_tables_that_match_nothing(stage):
    stage.pacer("install")
    stage.write(".claude/agents/reviewer.md", "---\nname: reviewer\n---\n")
    idle, matching = ["main", "pacer:*", "skeptik"], ["*", "explore", "Reviewer", "skeptic", "pacer:file-finder"]
    stage.write(".claude/pacer.toml", "".join(f'[agent."{name}"]\ntokens = "2k"\n' for name in (*idle, *matching)))
    done = stage.try_pacer("policy", "check")
    assert (done.returncode, [line.split('"')[1] for line in done.stderr.splitlines()]) == (0, idle)


def test_a_cached_policy_follows_its_file(tmp_path):
    path = tmp_path / "pacer.toml"
    for usd in (1, 1, 2, 2):
        path.write_text(f"[turn]\nusd = {usd}")
        assert cache.read(path, "user", str(tmp_path / "data"))["turn"] == {"usd": usd}
    next((tmp_path / "data/policies").iterdir()).write_text("[")
    assert cache.read(path, "user", str(tmp_path / "data"))["turn"] == {"usd": 2}
