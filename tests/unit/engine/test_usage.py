import socket

import pytest

from agent_pacer.errors import PacerError
from agent_pacer.ledger import shared
from agent_pacer.rehearsal.script import Reply, delegate, search
from tests.models import cast, steps, stubborn
from tests.unit.factories import Hooks, row

SHARED = '[shared]\nurl = "redis://127.0.0.1:{}"\nname = "team"\nday = {{ tokens = "20k" }}'


def test_every_agent_is_recorded_with_what_the_api_served(play):
    lead = steps([delegate("parent"), delegate("bg", run_in_background=True)])
    played = play(cast(lead, stubborn(700, most=2, delay=1), parent=steps(delegate("child"))))
    played.claude()
    session = played.report()
    assert (session["output_tokens"], session["exact"]) == (played.api.output_tokens, True)
    assert session["usd"] == pytest.approx(played.usd, abs=1e-6)
    for role in ("main", "parent", "child", "bg"):
        assert played.agent(role)["output_tokens"] == sum(request.reply.output for request in played.api.of(role))
    assert played.agent("child")["parent"] == played.agent("parent")["id"]


def test_what_only_the_clients_bill_holds_is_counted(play):
    def searching(_):
        played.clients[0].usd += 0.5
        return Reply([search()])

    played = play(steps(searching))
    client = played.client()
    client.open()
    played.play(client.turn("go"))
    if not played.bridged:
        client.totals["outputTokens"] += 800
    client.close()
    assert played.report()["usd"] == pytest.approx(played.usd, abs=1e-6)


def test_placeholders_get_their_true_size_from_the_bill(tmp_path):
    hooks = Hooks(tmp_path)
    hooks.fire("SessionStart", source="startup")
    hooks.prompt()
    hooks.append(row("a", 1, stop=None) + row("b", 1, stop=None))
    hooks.fire("PostToolBatch", tool_calls=[{"tool_use_id": "late"}], model="claude-sonnet-5-6")
    counts = '"inputTokens":20,"outputTokens":900,"cacheReadInputTokens":0,"cacheCreationInputTokens":0'
    hooks.append(f'{{"type":"cost-state","totalCostUSD":0.01,"modelUsage":{{"m":{{{counts}}}}}}}\n')
    hooks.fire("SessionEnd")
    assert (hooks.report()["output_tokens"], hooks.report()["exact"]) == (900, False)


def test_a_killed_clients_request_is_marked_as_an_estimate(bridge):
    played = bridge(lambda request: Reply(delay=100 * (len(played.api.requests) == 0)))
    killed = played.client()
    played.start(killed.session("go"))
    played.play(iter([1]))
    killed.is_open = False
    played.claude()
    assert (played.report(killed)["requests"], played.report(killed)["exact"]) == (1, False)


def test_other_machines_spend_counts_and_outlasts_an_outage(play, monkeypatch):
    def exchange(url, name, machine, mine):
        if len(played.api.requests) > 2:
            raise PacerError("It is unreachable.")
        return {day: {"tokens": 12_000, "usd": 0} for day in mine}

    monkeypatch.setattr(shared, "exchange", exchange)
    with socket.create_server(("127.0.0.1", 0)) as unused:
        played = play(stubborn(), policy=SHARED.format(unused.getsockname()[1]))
        shown = played.claude().shown
    assert 6_000 <= played.api.output_tokens <= 8_000
    assert ("shared.day.tokens" in shown, shown.count("unreachable")) == (True, 1)
