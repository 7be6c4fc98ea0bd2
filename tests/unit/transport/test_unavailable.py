"""What the hooks answer when Python cannot start: work with a limit is refused, and other work goes on."""

import json

import pytest

from agent_pacer import bundle

LIMIT = "[turn]\nusd = 5"


def answer(stage, prompt="go", *, installed=True, **env):
    hooks = stage.root / "plugin/hooks"
    if installed:
        stage.write(hooks / "runtime", r"""cure='Run: "C:\pip" install'""")
    event = json.dumps({"prompt": prompt, "cwd": "."}, separators=(",", ":"))
    script = bundle.source() / "hooks/unavailable"
    return json.loads(stage.run("sh", script, "UserPromptSubmit", hooks, "it is gone", stdin=event, env=env).stdout)


@pytest.mark.parametrize("prompt", ["+$5 go", "/pacer:audit +10%/week", "+20000 go", "Fix it. +90s", "go\n+5k +$2"])
def test_a_directive_is_refused(stage, prompt):
    assert 'Run: "C:\\pip" install' in answer(stage, prompt)["reason"]


@pytest.mark.parametrize("prompt", ["go", "+1 to that", "why does it add +5k here?", "@@\n+5k\n-4k"])
def test_other_prompts_go_on_with_a_word(stage, prompt):
    stage.write(".claude/pacer.toml", "# usd = 5\n[clock]\nurge = true")
    assert list(answer(stage, prompt)) == ["systemMessage"]


@pytest.mark.parametrize(
    "place", [".claude/pacer.toml", ".claude/pacer.local.toml", "../home/.config/pacer/pacer.toml"]
)
def test_a_policy_s_limit_is_refused_unless_pacer_is_off(stage, place):
    stage.write(place, LIMIT)
    assert ("reason" in answer(stage), "reason" in answer(stage, PACER="off")) == (True, False)


@pytest.mark.parametrize("attended", "01")
def test_a_teammate_who_never_installed_it_is_refused_only_when_nobody_is_there(stage, attended):
    stage.write(".claude/pacer.toml", LIMIT)
    assert ("reason" in answer(stage, installed=False, CLAUDE_CODE_SESSION_ATTENDED=attended)) == (attended == "0")
