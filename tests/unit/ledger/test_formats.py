"""What each released format stored still opens whole. `tests/formats/N` was written by a release at format N."""

import contextlib
import json
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from agent_pacer.ledger import database
from agent_pacer.worktrees import records
from tests.unit.factories import Hooks, row

FORMATS = Path(__file__).parents[2] / "formats"
RELEASED = sorted(FORMATS.iterdir())


def restore_ledger(stored, folder):
    folder.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(folder / database.FILE)) as connection:
        connection.executescript((stored / "ledger.sql").read_text())


def tables(folder):
    with contextlib.closing(database.connect(str(folder / database.FILE), patience=1)) as connection:
        return {" ".join(sql.split()) for (sql,) in connection.execute("SELECT sql FROM sqlite_master") if sql}


def within(old, new):
    """Keys may be added."""
    if isinstance(old, dict):
        return {key: within(value, new[key]) for key, value in old.items()}
    return [within(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


def test_the_schema_does_not_change_under_one_format_number(tmp_path):
    restore_ledger(FORMATS / str(database.FORMAT), tmp_path / "released")
    assert tables(tmp_path / "new") == tables(tmp_path / "released")


@pytest.mark.parametrize("stored", RELEASED, ids=lambda path: path.name)
def test_a_stored_session_is_reported_as_it_was_and_still_counts(stored, home):
    restore_ledger(stored, home / ".local/share/pacer")
    reported = json.loads((stored / "report.json").read_text())
    hooks = Hooks(home, session=reported["id"])
    assert within(reported, hooks.report()) == reported
    (home / ".claude").mkdir()
    (home / ".claude/pacer.toml").write_text(f"[session]\ntokens = {reported['output_tokens']}")
    assert "session.tokens" in hooks.prompt()["reason"]


@pytest.mark.parametrize("stored", RELEASED, ids=lambda path: path.name)
def test_stored_work_is_restored(stored, stage):
    record = (stored / "worktree.json").read_text()
    name, store = json.loads(record)["name"], records.WorktreeStore(stage.data, stage.repo)
    stage.write(store.folder / name / "record.json", record.replace('"/project', f'"{stage.repo}'))
    stage.write(store.folder / name / "files/notes.local", "notes")
    stage.pacer("worktree", "restore", name, "--to", "back")
    assert (stage.repo / "back/notes.local").read_text() == "notes"


@pytest.mark.parametrize("stored", RELEASED, ids=lambda path: path.name)
def test_a_migrated_ledger_is_like_a_new_one(stored, tmp_path):
    restore_ledger(stored, tmp_path / "old")
    assert tables(tmp_path / "old") == tables(tmp_path / "new")


DYING = """
import os, sys
from agent_pacer.ledger import database

left = iter(range(int(sys.argv[2])))
opening = database._open

def dying(*arguments):
    connection = opening(*arguments)
    connection.set_trace_callback(lambda _: next(left, None) is None and os._exit(9))
    return connection

database._open = dying
database.connect(sys.argv[1], 1)
"""


def dump(folder):
    with contextlib.closing(sqlite3.connect(folder / database.FILE)) as connection:
        return connection.execute("PRAGMA user_version").fetchone(), list(connection.iterdump())


def test_a_migration_that_is_killed_at_any_step_leaves_one_format_or_the_other(tmp_path):
    for name in ("whole", "killed"):
        restore_ledger(RELEASED[0], tmp_path / name)
    before = dump(tmp_path / "whole")
    tables(tmp_path / "whole")
    after, step = dump(tmp_path / "whole"), 0
    while subprocess.run([sys.executable, "-c", DYING, tmp_path / "killed" / database.FILE, str(step)]).returncode:
        assert dump(tmp_path / "killed") in (before, after)
        step += 1
    assert (dump(tmp_path / "killed"), before != after, step > 4) == (after, True, True)


def test_a_session_of_the_first_format_goes_on_writing_after_a_migration(home):
    """Its process has the ledger open, and inserts as many values as format 1 has columns."""
    folder = home / ".local/share/pacer"
    restore_ledger(RELEASED[0], folder)
    with contextlib.closing(sqlite3.connect(folder / database.FILE, isolation_level=None)) as older:
        names = [name for (name,) in older.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        columns = {name: [one[1] for one in older.execute(f"PRAGMA table_info({name})")] for name in names}
        hooks = Hooks(home)
        hooks.prompt()
        hooks.append(row())
        hooks.batch()
        for name, known in columns.items():
            by_name = f"({','.join(known)})" * (name in ("sessions", "turns", "agents", "calls", "flights"))
            older.execute(f"REPLACE INTO {name} {by_name} SELECT {','.join(known)} FROM {name}")
    hooks.batch()
    assert (hooks.report()["output_tokens"], list(folder.glob("*.corrupt-*"))) == (100, [])
