"""Each way of registering pacer enforces a limit, once."""

import json
import os
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from agent_pacer.rehearsal.script import Reply, search
from tests.models import bash, cast, crowd, steps, stubborn, workflow
from tests.namespaces import deploy
from tests.scenes import CLOCK, newer_clients_only
from tests.terminal import trust

CHECKOUT = Path(__file__).parents[2]
RUNAWAY = cast(steps(crowd(1)), stubborn(most=20))


def with_pacer_on_the_path(stage):
    stage.env["PATH"] += os.pathsep + sysconfig.get_path("scripts")


def assert_holds_once(stage, *flags, prompt="+8k go", **options):
    stage.api.requests.clear()
    run = stage.claude(prompt, *flags, **options)
    assert 5_000 <= stage.api.output_tokens <= 8_000, run.shown
    assert {len(CLOCK.findall(request.news)) for request in stage.api.requests} == {1}
    assert run.result.count("turn.tokens") <= 1


def test_the_plugin_is_valid_in_the_checkout_and_as_installed(bridge):
    stage = bridge()
    for folder in (CHECKOUT, *stage.home.glob(".claude/skills/*")):
        done = stage.run(stage.client, "plugin", "validate", "--strict", folder)
        assert done.returncode == 0, done.stdout


def test_the_checkout_loads_as_a_plugin_of_its_own(bare):
    stage = bare(RUNAWAY)
    with_pacer_on_the_path(stage)
    assert_holds_once(stage, "--plugin-dir", str(CHECKOUT))


def test_beside_the_bridge_no_script_starts_on_a_request(bridge):
    stage = bridge(cast(steps(search(), bash("true"), crowd(1))))
    launcher = stage.home / ".claude/skills/pacer/hooks/run"
    launcher.write_text(launcher.read_text().replace("\n\n", '\necho "$1" >> "$HOME/started"\n', 1))
    stage.settings(env={"PACER_BUDGET": "+77s"})
    stage.claude()
    assert (stage.home / "started").read_text().split() == ["serve", "UserPromptSubmit", "SessionEnd"]
    assert CLOCK.findall(stage.api.requests[-1].news)[0][1] == "77"


def test_disabling_the_plugin_disables_its_scripts_too(bare):
    stage = bare(steps(search()))
    stage.pacer("install")
    stage.settings(enabledPlugins={"pacer@skills-dir": False})
    assert stage.claude().result == "closing words"
    assert "elapsed" not in stage.heard()


def test_a_built_wheel_carries_the_plugin(bare):
    stage = bare(RUNAWAY)
    stage.run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", stage.root / "dist", cwd=CHECKOUT)
    site = stage.root / "a site"
    shutil.unpack_archive(next((stage.root / "dist").iterdir()), site, "zip")
    assert stage.try_pacer("install", env={"PYTHONPATH": str(site)}).returncode == 0
    assert str(site) in (stage.home / ".claude/skills/pacer/hooks/runtime").read_text()
    assert_holds_once(stage)
    shutil.rmtree(site)
    stage.api.script = steps(bash("touch made"))
    assert "so the work is refused" in stage.claude("+8k go").result
    assert not (stage.repo / "made").exists()


def test_odd_paths_locales_and_repositories_change_nothing(bare):
    for flags in ([], ["--hooks-only"]):
        stage = bare(RUNAWAY)
        stage.env |= {"CLAUDE_CONFIG_DIR": str(stage.root / "it's a \\ folder 設定"), "LANG": "C", "LC_ALL": "POSIX"}
        for name in ("json.py", "sqlite3.py", "agent_pacer/__init__.py", "click.py"):
            stage.write(stage.root / "trap" / name, "raise SystemExit(2)")
        stage.pacer("install", *flags)
        assert_holds_once(stage, prompt="＋８ｋ 監査して", cwd=stage.root / "trap", env={"PYTHONPATH": "."})  # noqa: RUF001


@pytest.mark.parametrize("flags", [[], ["--hooks-only"]])
def test_under_a_latin_1_locale_paths_are_still_utf_8(bare, flags):
    stage = bare(RUNAWAY)
    stage.run("sh", "-c", "localedef -c -f ISO-8859-1 -i C ../latin")
    if not (stage.root / "latin/LC_CTYPE").exists():
        pytest.skip("localedef cannot build a locale here")
    stage.repo = stage.repo.rename(stage.root / "projé日")
    stage.env |= {"CLAUDE_CONFIG_DIR": str(stage.root / "josé"), "LOCPATH": str(stage.root), "LC_ALL": "latin"}
    stage.run("sh", "-c", '"$@" > /dev/null', "-", sys.executable, "-m", "agent_pacer", "install", *flags)
    assert_holds_once(stage)
    assert stage.sessions()[0]["project"] == str(stage.repo)


@pytest.mark.parametrize("fault", ["filelock is not installed", "its hooks are from another release"])
def test_a_pacer_that_cannot_start_refuses_only_work_that_has_a_limit(play, fault):
    stage = play(steps(bash("touch made")))
    hooks = stage.home / ".claude/skills/pacer/hooks"
    if "filelock" in fault:
        stage.write(hooks / "runtime", f"{(hooks / 'runtime').read_text()}libraries=${{package%/*}}\n")
    else:
        stage.write(hooks / "run", (hooks / "run").read_text().replace(' 1 "$here"', ' 0 "$here"'))
    assert fault in stage.claude("+8k go").result
    assert not stage.api.requests
    run = stage.claude()
    assert f"{fault}. No limit is in force" in run.shown.removesuffix(run.stderr)
    assert (stage.repo / "made").exists()


def test_the_bridge_and_the_scripts_share_the_work_where_an_organisation_hides_classic_events(bridge):
    def lead(request):
        return steps([workflow("return `total ${budget.total}`"), *crowd(8, isolation="worktree")])(request)

    stage = bridge(cast(lead, stubborn(placeholder=True)))
    deploy(stage, stage.write(stage.root / "managed/managed-settings.json", '{"cleanupPeriodDays": 9}').parent)
    assert_holds_once(stage)
    assert "total 8000" in stage.heard()
    (session,) = stage.sessions()
    assert (session["transport"], session["exact"], session["output_tokens"]) == (
        "bridge",
        True,
        stage.api.output_tokens,
    )
    stage.api.script = stubborn()
    stage.converse("+3k go", "/clear", "+4k go")
    assert [one["output_tokens"] for one in stage.sessions()[:2]] == [4_000, 3_000]


def test_the_scripts_take_over_where_an_organisation_turns_the_bridge_off(bare):
    stage = bare(RUNAWAY)
    stage.pacer("install")
    settings = {"pluginConfigs": {"cc-plugin-sec-default@builtin": {"options": {"allowManagedModsOnly": True}}}}
    deploy(stage, stage.write(stage.root / "managed/managed-settings.json", json.dumps(settings)).parent)
    assert_holds_once(stage)
    assert stage.sessions()[0]["transport"] == "scripts"


@pytest.mark.parametrize("trusted", [False, True])
@pytest.mark.parametrize("user", [None, [], ["--hooks-only"]])
def test_a_projects_files_enforce_its_policy_in_a_teammates_clone(bare, user, trusted):
    author, stage = bare(), bare(RUNAWAY)
    author.policy('[turn]\ntokens = "8k"')
    assert "subfolder" in author.pacer("install", "--scope", "project")
    author.commit()
    for machine_path in (str(author.root), sys.prefix, str(CHECKOUT)):
        assert author.run("git", "grep", "-F", machine_path).stdout == ""
    shutil.rmtree(stage.repo)
    stage.git("clone", str(author.repo), str(stage.repo), cwd=stage.root)
    if trusted:
        trust(stage)
    with_pacer_on_the_path(stage) if user is None else stage.pacer("install", *user)
    assert_holds_once(stage, prompt="+900k go")
    assert stage.sessions()[0]["output_tokens"] == stage.api.output_tokens


def test_a_projects_agents_work_once_trusted_or_named_on_the_command_line(bare):
    stage = bare(cast(steps(crowd(1, subagent_type="pacer:skeptic"))))
    stage.pacer("install", "--scope", "project")
    with_pacer_on_the_path(stage)
    stage.claude("go", "--plugin-dir", ".claude/skills/pacer")
    trust(stage)
    stage.claude()
    assert [request.effort for request in stage.api.of("w0")] == ["xhigh"] * 2


def test_a_teammate_without_pacer_is_told_how_to_get_it(bare):
    stage = bare(steps(search()))
    stage.pacer("install", "--scope", "project")
    trust(stage)
    run = stage.claude()
    assert run.result == "closing words"
    assert run.shown.count("uv tool install") == 1


def test_a_user_install_finds_the_policy_from_a_subfolder_and_a_worktree(play):
    stage = play(RUNAWAY, '[turn]\ntokens = "8k"')
    stage.git("worktree", "add", str(stage.root / "linked"))
    for folder in (stage.write("deep/er/file", "").parent, stage.root / "linked"):
        assert_holds_once(stage, prompt="go", cwd=folder)


def test_an_older_copy_of_the_plugin_says_what_to_run(play):
    stage = play(steps(bash("touch made")))
    launcher = stage.home / ".claude/skills/pacer/hooks/run"
    launcher.write_text(launcher.read_text().replace(' 1 "$here"', ' 0 "$here"'))
    assert "pacer install" in stage.claude().shown
    assert (stage.repo / "made").exists()


@pytest.fixture
def managed(bare):
    stage = bare(RUNAWAY)
    stage.managed = stage.root / "deploy"
    stage.pacer("install", "--scope", "managed", "--dest", str(stage.managed))
    stage.write(stage.managed / "pacer.toml", '[turn]\ntokens = "8k"')
    deploy(stage, stage.managed)
    return stage


@pytest.mark.parametrize("dodge", ["disableAllHooks", "PACER=off", "looser files", "variables", "user install"])
def test_a_managed_limit_survives_its_user(managed, dodge):
    env = {}
    if dodge == "disableAllHooks":
        settings = {"disableAllHooks": True, "enabledPlugins": {"pacer@pacer": False}}
        managed.write(managed.home / ".claude/settings.json", json.dumps(settings))
    elif dodge == "PACER=off":
        env = {"PACER": "off"}
    elif dodge == "looser files":
        for write in (managed.policy, managed.user_policy):
            write('[turn]\ntokens = "5M"')
    elif dodge == "variables":
        trap = managed.write(managed.root / "trap/agent_pacer/__init__.py", "raise SystemExit").parents[1]
        env = dict.fromkeys(("PYTHONPATH", "PYTHONHOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(trap))
    else:
        managed.pacer("install")
    assert_holds_once(managed, prompt="+900k go", env=env)


@newer_clients_only("the bridge, which alone survives this")
def test_a_managed_limit_survives_bare_mode(managed):
    managed.api.script = lambda _: Reply([bash("true")], output=1000)
    assert "the managed layer" in managed.claude("+900k go", "--bare").result
    assert managed.api.output_tokens == 8_000


def test_a_managed_day_is_not_reset_by_moving_the_data_folder(managed):
    managed.write(managed.managed / "pacer.toml", '[day]\ntokens = "150"')
    managed.api.script = lambda _: Reply(output=150)
    managed.claude()
    assert "administrator" in managed.claude(env={"XDG_DATA_HOME": str(managed.root / "elsewhere")}).result
    assert len(managed.api.requests) == 1


def test_a_managed_install_is_readable_whatever_the_umask_and_prints_what_a_server_needs(bare):
    stage = bare()
    command = (sys.executable, "-m", "agent_pacer", "install", "--scope", "managed", "--dest", stage.root / "deploy")
    printed = stage.run("sh", "-c", 'umask 027; "$@"', "-", *command).stdout
    assert json.loads(printed.splitlines()[2])["enabledPlugins"] == {"pacer@pacer": True}
    paths = [stage.root / "deploy", *(stage.root / "deploy").rglob("*")]
    assert [path for path in paths if ~path.stat().st_mode & (0o005 if path.is_dir() else 0o004)] == []


def test_a_managed_install_stays_closed_without_pacer(managed):
    managed.write(managed.managed / "pacer-marketplace/pacer/hooks/runtime", "python=/missing\nmanaged=yes")
    assert "administrator" in managed.claude().result
    assert not managed.api.requests
