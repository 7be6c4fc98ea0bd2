import contextlib
import sqlite3

import pytest

from agent_pacer import places
from agent_pacer.engine.usage import record
from agent_pacer.ledger import database
from agent_pacer.rehearsal.script import Reply, search
from tests.models import steps, stubborn


@pytest.mark.parametrize(("prompt", "requests"), [("+50k go", 1), ("go", 4)])
def test_a_crash_stops_work_only_under_a_limit_and_leaves_a_traceback(play, monkeypatch, prompt, requests):
    def crashing(request):
        monkeypatch.setattr(record, "rates_of", None)
        monkeypatch.setattr("agent_pacer.engine.limits.gauges.read", None)
        return stubborn(most=3)(request)

    played = play(crashing)
    shown = played.claude(prompt).shown
    log = places.data_folder() / "errors.log"
    assert (len(played.api.requests), str(log) in shown, "Traceback" in shown) == (requests, True, False)
    assert "TypeError" in log.read_text()
    log.unlink()


def test_a_count_that_meets_a_locked_ledger_is_written_later(bridge):
    def lock(_):
        client.engine._ledger.reopen(patience=0)
        other.execute("BEGIN IMMEDIATE")
        return Reply([search()], output=700)

    played = bridge(steps(lock, lambda _: Reply(text=str(other.rollback()))))
    client = played.client()
    client.open()
    with contextlib.closing(sqlite3.connect(places.data_folder() / database.FILE)) as other:
        played.play(client.turn("go"))
    assert ("End the process that holds it" in client.shown, played.report()["output_tokens"]) == (True, 800)
