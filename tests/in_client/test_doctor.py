import json
import os
import re

import pytest

from tests.namespaces import deploy


def doctor(stage, **env):
    """The stage's own client is the first `claude` on the PATH."""
    folder = stage.root / "bin"
    if not folder.exists():
        folder.mkdir()
        (folder / "claude").symlink_to(stage.client)
    return stage.try_pacer("doctor", env={"PATH": f"{folder}{os.pathsep}{stage.env['PATH']}", **env})


def test_a_sound_set_up_is_proved_and_left_as_it_was(play):
    stage = play()
    other = {"hooks": [{"type": "command", "command": f"touch {stage.root}/other-hook-ran"}]}
    stage.settings(hooks={"UserPromptSubmit": [other]})
    done = doctor(stage)
    assert done.returncode == 0, done.stdout
    assert "A runaway agent was stopped" in done.stdout
    assert ("bridge is live" if stage.bridged else "hook scripts are live") in done.stdout
    assert not stage.api.requests
    assert not (stage.root / "other-hook-ran").exists()
    assert not stage.data.exists()


def test_without_a_registration_the_proof_fails(bare):
    done = doctor(bare())
    assert done.returncode == 1
    assert all(part in done.stdout for part in ("not registered", "pacer install", "was not stopped"))


def test_each_setting_that_defeats_or_surprises_is_named_with_a_cure(scripts):
    stage = scripts(policy="[turn]\nusd = -1")
    stage.settings(
        disableAllHooks=True,
        enabledPlugins={"pacer@skills-dir": False},
        env={"MAX_THINKING_TOKENS": "99999"},
        model="claude-sonnet-4-5",
    )
    stage.write(stage.data / "ledger.sqlite3", "not a database" * 100)
    done = doctor(stage, CLAUDE_CODE_EFFORT_LEVEL="max")
    for part in (
        "disableAllHooks",
        "claude plugin enable pacer@skills-dir",
        "held to 31,999",
        "CLAUDE_CODE_EFFORT_LEVEL=max",
        "turn.usd",
        "corrupt",
        "not stopped",
    ):
        assert part in done.stdout
    lines = done.stdout.splitlines()
    assert all(
        lines[index + 1].startswith("      ") for index, line in enumerate(lines) if line[:4] in ("FAUL", "note")
    )


@pytest.mark.parametrize("keys", [{"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}}, {"apiKeyHelper": "true"}])
def test_the_proof_is_skipped_where_managed_settings_could_redirect_it(scripts, keys):
    stage = scripts()
    guard = {"cc-plugin-sec-default@builtin": {"options": {"allowManagedModsOnly": True}}}
    settings = json.dumps(keys | {"allowManagedHooksOnly": True, "pluginConfigs": guard})
    deploy(stage, stage.write(stage.root / "managed/managed-settings.json", settings).parent)
    output = doctor(stage).stdout
    assert "The proof was skipped" in output
    assert "allowManagedHooksOnly" in output
    assert "allowManagedModsOnly" in output


def test_the_demo_shows_a_job_held_to_its_budget_and_touches_nothing(bare):
    stage = bare()
    before = sorted(stage.root.rglob("*"))
    output = stage.pacer("demo")
    alone, paced = (float(cost) for cost in re.findall(r"pacer: +\$([\d.]+)", output))
    assert 0.4 <= paced <= 0.5 < alone
    assert all(part in output for part in ("scripted", "turn.usd"))
    assert sorted(stage.root.rglob("*")) == before


def test_a_list_of_marketplaces_that_keeps_the_plugin_out_is_named(bridge):
    stage = bridge()
    deploy(stage, stage.write(stage.root / "managed/managed-settings.json", '{"strictKnownMarketplaces": []}').parent)
    output = doctor(stage).stdout
    assert all(part in output for part in ("strictKnownMarketplaces", '{"source": "skills-dir"}', "was not stopped"))


def test_a_managed_install_that_server_settings_replace_is_not_called_registered(bare):
    stage = bare()
    stage.pacer("install", "--scope", "managed", "--dest", str(stage.root / "deploy"))
    deploy(stage, stage.root / "deploy")
    stage.write(stage.home / ".claude/remote-settings.json", '{"cleanupPeriodDays": 9}')
    done = doctor(stage)
    assert (done.returncode, "Registered" in done.stdout, "server-managed" in done.stdout) == (1, False, True)


def test_a_registration_whose_python_has_gone_is_a_fault(bridge):
    stage = bridge()
    stage.write(stage.home / ".claude/skills/pacer/hooks/runtime", "python=/missing")
    assert "cannot start its Python" in doctor(stage).stdout
