import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

THEIRS = {
    "statusLine": {"type": "command", "command": "echo 状態"},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "theirs"}]}], "Setup": []},
}
SAVED = {
    "plain": json.dumps(THEIRS, indent=2, ensure_ascii=False) + "\n",
    "windows": "\ufeff" + json.dumps(THEIRS, indent=4, ensure_ascii=False).replace("\n", "\r\n"),
    "escaped, with tabs": json.dumps(THEIRS, indent="\t"),
    "empty": "{}\n",
    "no hooks yet": '{\n  "hooks": {}\n}\n',
}


@pytest.fixture
def stage(stage):
    made = stage
    made.file = made.home / ".claude/settings.json"
    made.file.parent.mkdir()
    return made


def tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", SAVED)
def test_uninstalling_leaves_the_file_as_it_was(stage, name):
    stage.file.write_bytes(SAVED[name].encode())
    before = tree(stage.home)
    stage.pacer("install", "--hooks-only")
    installed = tree(stage.home)
    assert "PostToolBatch" in json.loads(stage.file.read_bytes())["hooks"]
    assert "up to date" in stage.pacer("install", "--hooks-only")
    assert tree(stage.home) == installed
    stage.pacer("uninstall")
    assert tree(stage.home) == before


@pytest.mark.parametrize("scope", ["user", "project", "managed"])
def test_each_scope_shows_its_changes_first_and_is_undone(stage, scope):
    arguments = ("--scope", scope, "--dest", str(stage.root / "dest"))
    assert "would create" in stage.pacer("install", *arguments, "--dry-run")
    assert not (stage.root / "dest").exists()
    stage.pacer("install", *arguments, "--hooks-only")
    stage.pacer("uninstall", *arguments)
    assert [path.name for path in tree(stage.root / "dest")] == ["pacer.toml"] * (scope == "managed")


def test_an_entry_for_the_shell_is_known_as_pacers_own_and_replaced(stage):
    stage.pacer("install", "--hooks-only")
    current = stage.file.read_text()
    launcher = stage.home / ".claude/skills/pacer/hooks/run"
    stage.file.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [{"command": f"exec {launcher} Stop"}]}]}}))
    stage.pacer("install", "--hooks-only")
    assert json.loads(stage.file.read_bytes()) == json.loads(current)


def test_changing_kind_replaces_the_earlier_install(stage):
    stage.pacer("install")
    default = tree(stage.home)
    stage.pacer("install", "--hooks-only")
    assert not list(stage.home.rglob("bridge.js"))
    stage.pacer("install")
    assert tree(stage.home) == default


@pytest.mark.parametrize(("text", "line"), [('{\n// mine\n"a": 1}', 2), ('{\n"a": 1,\n\n}', 2), ('{\n"a": [1,\n]}', 2)])
def test_a_file_that_is_not_json_is_untouched_and_its_line_is_named(stage, text, line):
    stage.file.write_text(text)
    done = stage.try_pacer("install", "--hooks-only")
    assert (done.returncode, stage.file.read_text()) == (1, text)
    assert f"settings.json, line {line}" in done.stderr
    assert not (stage.home / ".claude/skills").exists()


def test_a_link_stays_a_link_and_the_file_keeps_its_permissions(stage):
    real = stage.write(stage.home / "dotfiles/settings.json", "{}")
    real.chmod(0o600)
    stage.file.symlink_to(real)
    stage.pacer("install", "--hooks-only")
    assert (stage.file.is_symlink(), real.stat().st_mode & 0o777, "hooks" in real.read_text()) == (True, 0o600, True)


def test_a_folder_that_pacer_did_not_make_is_refused(stage):
    mine = stage.write(stage.home / ".claude/skills/pacer/SKILL.md", "mine")
    assert stage.try_pacer("install").returncode == 1
    stage.pacer("uninstall")
    assert list(mine.parent.iterdir()) == [mine]


def test_the_scripts_plugin_is_known_by_its_own_manifest(stage):
    skills = stage.home / ".claude/skills"
    stage.pacer("install")
    shutil.rmtree(skills / "pacer")
    stage.pacer("uninstall")
    assert not list(skills.iterdir())
    stage.pacer("install", "--hooks-only")
    theirs = stage.write(skills / "pacer-scripts/hooks/hooks.json", "theirs")
    assert stage.try_pacer("install").returncode == 1
    stage.pacer("uninstall")
    assert theirs.read_text() == "theirs"


def test_a_settings_file_that_appears_later_leaves_the_install_up_to_date(stage):
    stage.pacer("install")
    stage.file.write_text('{"model": "sonnet"}')
    assert "up to date" in stage.pacer("install")


def test_installs_at_once_register_once(stage):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: stage.pacer("install", "--hooks-only"), range(6)))
    assert len(json.loads(stage.file.read_bytes())["hooks"]["PostToolBatch"]) == 1
