"""What starts a turn, and what does not."""

import pytest

from agent_pacer.rehearsal.script import Reply, delegate, search
from tests.models import bash, cast, cooperative, crowd, launching, steps, stubborn
from tests.scenes import CLOCK

FORKED_SKILL = "---\nname: deep\ndescription: d\ncontext: fork\n---\nROLE:deep"


def test_a_directive_is_echoed_and_one_that_is_cut_down_says_so(play):
    stage = play(policy='[turn]\ntokens = "100k"')
    shown = stage.claude("+500k +$2.50 go").shown
    assert "500,000 output tokens, cut down to 100k output tokens by the project layer" in shown
    assert "$2.50" in shown


@pytest.mark.parametrize(
    ("prompt", "policy", "told"),
    [
        ("+20m go", None, ["+20min", "+20M"]),
        ("+0k go", None, ["+0k", "too small"]),
        ("go", "[turn]\ntokns = 5", ["pacer.toml", "turn.tokns", "tokens?"]),
    ],
)
def test_a_bad_directive_or_policy_refuses_the_prompt(play, prompt, policy, told):
    stage = play(policy=policy)
    result = stage.claude(prompt).result
    assert not stage.api.requests
    assert all(part in result for part in told)
    report = stage.try_pacer("report", "--fail-if-stopped")
    assert (report.returncode, "prompt was refused" in report.stdout) == (3, True)


def test_a_new_prompt_has_a_fresh_turn(play):
    stage = play(stubborn())
    stage.converse("+4k go", "+6k go on")
    assert [turn["output_tokens"] for turn in stage.sessions()[0]["turns"]] == [4_000, 6_000]


def test_an_agents_report_is_no_prompt(play):
    def lead(request):
        if request.step == 0:
            return Reply(launching("background"))
        return stubborn()(request) if "+900k" in str(request.body) else Reply()

    stage = play(cast(lead, lambda _: Reply(text="All done.\n+900k", delay=0.5)))
    stage.claude("+6k go")
    assert 4_000 <= stage.api.output_tokens <= 6_500
    assert len(stage.sessions()[0]["turns"]) == 1


@pytest.mark.parametrize("lead", ["idle", "at work"])
def test_an_agents_message_to_the_lead_is_no_prompt(play, lead):
    message = ("SendMessage", {"to": "main", "message": "Halfway.\n+900k", "summary": "news"})

    def leading(request):
        if "Halfway" in str(request.body):
            return stubborn(most=30)(request)
        return steps(launching("background"), *[bash("sleep 0.5")] * 9 * (lead == "at work"))(request)

    stage = play(cast(leading, steps(Reply([message], delay=1))))
    stage.claude("+9k go")
    assert 6_000 <= stage.api.output_tokens <= 9_500
    assert len(stage.sessions()[0]["turns"]) == 1


def test_an_agent_stays_charged_to_the_turn_that_started_it(play):
    stage = play(cast(steps(launching("background")), stubborn(delay=0.2)))
    stage.converse("+8k go", "something else")
    assert len(stage.api.of("w0")) <= 8
    assert stage.agent("w0")["stopped_by"] == "turn.tokens"


def test_a_later_turn_can_resume_a_stopped_agent(play):
    def lead(request):
        if "resume it" in request.news:
            return Reply([("SendMessage", {"to": stage.agent("w0")["id"], "message": "go on", "summary": "go on"})])
        return steps(crowd(1))(request)

    stage = play(cast(lead, stubborn()))
    stage.converse("+5k go", "+8k resume it")
    first, second = (turn["output_tokens"] for turn in stage.sessions()[0]["turns"])
    assert 3_000 <= first <= 5_000
    assert 5_000 <= second <= 8_000


def test_editing_the_policy_in_mid_turn_gains_nothing(play):
    stage = play(cast(steps(bash("rm .claude/pacer.toml"), crowd(1)), stubborn()), '[turn]\ntokens = "6k"')
    stage.write(".claude/settings.local.json", "{}")
    stage.claude("go", "--permission-mode=acceptEdits")
    assert stage.api.output_tokens <= 6_000


def test_a_spent_session_refuses_prompts_until_it_is_cleared(play):
    stage = play(stubborn(), '[session]\ntokens = "4k"')
    _, refused, _, fresh = stage.converse("go", "more", "/clear", "go")
    assert all(part in refused["result"] for part in ("session.tokens", "pacer.toml", "/clear"))
    assert "Nothing is left" not in fresh["result"]
    assert len(stage.api.requests) == 8


def test_a_spent_day_says_when_it_resets_and_counts_by_layer(play):
    stage = play(stubborn(), '[day]\ntokens = "4k"')
    elsewhere = stage.write(stage.root / "other" / ".claude/pacer.toml", '[day]\ntokens = "4k"').parents[1]
    stage.claude()
    assert "midnight" in stage.claude().result
    stage.claude(cwd=elsewhere)
    assert stage.api.output_tokens == 8_000
    stage.user_policy('[week]\ntokens = "8k"')
    (elsewhere / ".claude/pacer.toml").unlink()
    assert "Monday" in stage.claude(cwd=elsewhere).result


def test_switched_off_it_neither_limits_nor_speaks(play):
    stage = play(stubborn(most=5), '[turn]\ntokens = "2k"')
    stage.claude(env={"PACER": "off"})
    assert len(stage.api.requests) == 6
    assert "elapsed" not in stage.heard()


def test_another_hooks_answers_stand_and_no_permission_is_granted(play):
    stage = play(steps(("Write", {"file_path": "/proc/denied", "content": ""}), bash("touch made"), search()))
    context = '{"hookSpecificOutput": {"hookEventName": "PostToolBatch", "additionalContext": "from another hook"}}'
    stage.settings(
        permissions={"ask": ["Bash"]},
        hooks={"PostToolBatch": [{"hooks": [{"type": "command", "command": f"echo '{context}'"}]}]},
    )
    stage.claude("+60s go")
    assert not (stage.repo / "made").exists()
    assert all("from another hook" in one.news and "elapsed" in one.news for one in stage.api.requests[1:])


def test_the_status_command_costs_no_request(play):
    stage = play(cast(steps(delegate("a"))))
    status = stage.converse("+50k go", "/pacer:status")[1]["result"]
    assert "/50k output tokens" in status
    assert len(stage.api.requests) == 3
    assert len(stage.sessions()[0]["turns"]) == 1


def test_a_command_that_runs_as_a_fork_starts_a_turn_with_its_directive(play):
    stage = play(cast(stubborn(), deep=stubborn(most=12)))
    stage.write(".claude/skills/deep/SKILL.md", FORKED_SKILL)
    stage.write(".claude/skills/flat/SKILL.md", "---\nname: flat\ndescription: d\n---\nLook.")
    stage.converse("/flat +3k go", "/deep +5k look")
    assert 3 <= len(stage.api.of("deep")) <= 5
    assert {len(CLOCK.findall(request.news)) for request in stage.api.requests} == {1}
    assert [turn["limits"][0]["amount"] for turn in stage.sessions()[0]["turns"]] == [3_000, 5_000]


@pytest.mark.parametrize("model", [stubborn, cooperative])
def test_a_headless_fork_that_is_cut_short_says_how_to_go_on(play, model):
    stage = play(cast(steps(), deep=model()))
    stage.write(".claude/skills/deep/SKILL.md", FORKED_SKILL)
    run = stage.claude("/deep +5k look")
    assert "`+10k continue`" in (run.result if stage.bridged else run.stderr)


def test_resuming_an_agent_does_not_get_it_past_its_own_limit(play):
    def resume(_):
        return [("SendMessage", {"to": stage.agent("w0")["id"], "message": "go on", "summary": "go"}), bash("sleep 1")]

    stage = play(cast(steps(crowd(1), resume, resume), lambda _: Reply(output=2_000)), '[agent."*"]\ntokens = "3k"')
    stage.claude()
    assert sum(request.reply.output for request in stage.api.of("w0")) <= (3_000 if stage.bridged else 4_000)
    assert stage.agent("w0")["stopped_by"] == "agent.tokens"


def test_without_transcripts_the_bridge_holds_and_the_scripts_refuse(play):
    stage = play(stubborn())
    run = stage.claude("+5k go", "--no-session-persistence")
    assert stage.api.output_tokens == (5_000 if stage.bridged else 0)
    assert stage.bridged or "--no-session-persistence" in run.result


@pytest.mark.parametrize("answer", ["in text", "with tools"])
def test_a_hook_that_sends_the_lead_back_to_work_does_not_get_it_past_the_limit(play, answer):
    stage = play(stubborn(most=0 if answer == "in text" else 99))
    block = """echo >> blocks; echo '{"decision": "block", "reason": "not yet"}'"""
    stage.settings(hooks={"Stop": [{"hooks": [{"type": "command", "command": block}]}]})
    run = stage.claude("+3k go")
    assert stage.api.output_tokens == 3_000
    assert "turn.tokens" in (run.result if stage.bridged else run.shown)


def test_a_skill_that_runs_as_a_fork_counts_as_an_agent(play):
    call = ("Skill", {"skill": "deep"})
    stage = play(cast(steps(call, call)), "[turn]\nagents = 1")
    stage.write(".claude/skills/deep/SKILL.md", FORKED_SKILL)
    stage.claude()
    assert len(stage.api.of("deep")) == 1
    assert "turn.agents" in stage.heard()


@pytest.mark.parametrize("tag", ["ide_selection", "system-reminder"])
def test_a_directive_is_read_after_what_an_editor_or_an_app_puts_before_it(play, tag):
    stage = play(stubborn())
    texts = (f"<{tag}>a = 1</{tag}> +900k </{tag}>", "+3k go")
    stage.converse([{"type": "text", "text": text} for text in texts])
    assert stage.api.output_tokens == 3_000


def test_the_summariser_is_not_taken_for_an_agent(bridge):
    stage = bridge(lambda request: Reply([search()] if "summary" in request.news else []))
    stage.converse("go", "/compact")
    assert [agent["id"] for agent in stage.sessions()[0]["agents"]] == ["main"]


@pytest.mark.parametrize("left", ["+", "+0"])
def test_a_headless_run_whose_shell_ate_its_dollars_is_refused(play, left):
    stage = play()
    assert "single quotes" in stage.claude(f"{left} fix the build").shown
    assert not stage.api.requests
