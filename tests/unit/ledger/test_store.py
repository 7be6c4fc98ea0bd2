import sys

from agent_pacer.ledger import transaction
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Session


def add_session(ledger):
    fields = {"project": "p", "transcript": "t", "client": 1, "bridged": True, "started": 0, "active": 0}
    return ledger.add(Session(id="s", schedule_turns={"a": {"usd": 1}}, **fields))


def test_an_edit_inside_a_json_column_is_saved(tmp_path):
    with Ledger(str(tmp_path)) as ledger:
        add_session(ledger).schedule_turns["b"] = {}
    with ledger:
        ledger.session("s").schedule_turns["a"]["usd"] = 2
        assert not ledger.is_empty()  # which writes the change
        ledger.session("s").schedule_turns["b"]["usd"] = 3
    assert ledger.session("s").schedule_turns == {"a": {"usd": 2}, "b": {"usd": 3}}


def test_waits_and_imports_happen_with_the_ledger_unlocked_and_the_work_counts_once(tmp_path, monkeypatch):
    def work(attempt):
        add_session(ledger)
        attempt.unlocked("a wait", lambda: __import__("probe").check())
        import slow_library  # noqa: F401

        return "done"

    path = str(tmp_path / "ledger.sqlite3")
    check = f"sqlite3.connect({path!r}, timeout=0).execute('BEGIN IMMEDIATE').connection.close()"
    (tmp_path / "probe.py").write_text(f"import sqlite3\ndef check(): {check}")
    (tmp_path / "slow_library.py").write_text("import probe\nprobe.check()")
    monkeypatch.syspath_prepend(tmp_path)
    ledger, finders = Ledger(str(tmp_path)), list(sys.meta_path)
    assert transaction.run(ledger, work) == "done"
    assert (len(ledger.select(Session, "")), sys.meta_path) == (1, finders)
