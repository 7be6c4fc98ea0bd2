"""Who starts a turn, and what each agent is charged to."""

import pytest

from agent_pacer.rehearsal.script import Reply, delegate
from tests.models import bash, cast, crowd, launching, steps, stubborn
from tests.unit.factories import Hooks, row


def limits(played):
    return [[(one["key"], one["amount"]) for one in turn["limits"]] for turn in played.report()["turns"]]


def test_each_of_a_persons_prompts_has_a_fresh_budget(play):
    played = play(lambda _: Reply(output=5_000))
    client = played.claude("+6k one", "+7k two")
    assert limits(played) == [[("turn.tokens", 6_000)], [("turn.tokens", 7_000)]]
    assert "7,000 output tokens" in client.shown


def test_a_machines_prompt_starts_no_turn(play):
    played = play(cast(steps(launching("background", 2)), lambda _: Reply(text="+900k", delay=5)))
    played.claude("+50k go")
    assert len(played.api.of("main")) > 2
    assert limits(played) == [[("turn.tokens", 50_000)]]


def test_a_schedule_can_lower_its_limits_and_never_raise_them(tmp_path):
    hooks = Hooks(tmp_path)
    hooks.prompt("+5k +60s check every minute")
    hooks.fire("Stop", session_crons=[{"prompt": "+900k +30s check"}])
    assert "5,000 output tokens; 30s" in hooks.prompt("+900k +30s check")["systemMessage"]


def test_a_word_in_mid_job_keeps_its_limits(bridge):
    played = bridge(stubborn(most=2, delay=5))
    client = played.client()
    played.start(client.session("+50k go"))
    played.play(iter([1]))
    client.ask("prompt", {"text": "and the docs", "turnId": "t"})
    assert limits(played)[-1] == [("turn.tokens", 50_000)]


@pytest.mark.parametrize("prompt", ["+5$ go", "+0k go"])
def test_a_refused_prompt_is_on_record(play, prompt):
    played = play(steps())
    assert played.claude(prompt).result.startswith("pacer: ")
    assert (played.api.requests, played.report()["stopped_by"]) == ([], "refusal")


def test_the_status_command_asks_no_model(play):
    played = play(steps())
    assert "turn.tokens" in played.claude("+9k go", "/pacer:status").result
    assert len(played.api.requests) == 1


def test_a_client_started_from_a_shell_is_charged_to_its_agent(play):
    def start_client(_):
        outer = played.clients[0]
        inner = played.client(env={"PACER_PARENT": f"{outer.pid}:{outer.id}", "PACER": "off"})
        inner.lead.role = "inner"
        played.start(inner.session(1, "+900k go"))
        return bash("sleep 100")

    played = play(cast(steps(delegate("outer")), outer=steps(start_client), inner=stubborn()))
    assert "turn.tokens" in played.claude("+10k go").shown
    assert 5_000 <= played.api.output_tokens <= 10_000


def test_switched_off_it_limits_nothing(play):
    played = play(stubborn(most=10))
    played.claude("+5k go", env={"PACER": "off"})
    assert played.api.output_tokens == 11_000


def test_an_agent_that_a_later_turn_resumes_starts_clean(play):
    def resume(_):
        return "SendMessage", {"to": played.agent("w0")["id"]}

    played = play(cast(steps(crowd(1), resume, Reply(), resume), stubborn()), policy='[agent."*"]\ntokens = "3k"')
    played.claude("one", "two")
    refused, allowed = (played.api.of("main")[step].news.split("\n")[0] for step in (2, 4))
    assert ("was stopped by" in refused, allowed) == (True, "ok")


def test_waiting_for_the_person_is_not_elapsed_time(bridge):
    played = bridge(steps(bash("sleep 50")))
    client = played.client()
    played.start(client.session("+10min go"))
    for status, seconds in (("waiting", 10), ("busy", 30)):
        played.play(iter([seconds]))
        client.ask("state", {"status": status})
    played.play(iter([20]))
    assert "elapsed 20s / 600s" in played.heard()


def test_after_a_clear_a_notification_goes_on_with_the_last_turn(play):
    played = play(stubborn(most=1))
    first = played.client()
    first.open()
    played.play(first.turn("+5k go"))
    second = played.client(pid=first.pid)
    second.open()
    played.api.script = stubborn()
    played.play(second.prompt("<task-notification> done", by_person=False))
    assert played.api.output_tokens <= 5_000


def test_the_scripts_take_over_a_session_from_the_bridge(bridge):
    played = bridge(lambda _: Reply(output=4_000))
    client = played.claude("+5k go")
    hooks = Hooks(played.project, session=client.id)
    hooks.transcript = client.transcript
    hooks.prompt()
    hooks.append(row(output=300))
    hooks.batch()
    assert (hooks.report()["transport"], hooks.report()["output_tokens"]) == ("scripts", 4_300)
