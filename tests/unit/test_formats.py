"""What each released format stored still opens whole. `tests/formats/N` was written by a release at format N."""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

from agent_pacer.ledger import database
from agent_pacer.worktrees import records
from tests.unit.factories import Hooks

FORMATS = Path(__file__).parents[1] / "formats"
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
def test_stored_work_is_restored(stored, bare):
    stage, record = bare(), (stored / "worktree.json").read_text()
    name, store = json.loads(record)["name"], records.WorktreeStore(stage.data, stage.repo)
    stage.write(store.folder / name / "record.json", record.replace('"/project', f'"{stage.repo}'))
    stage.write(store.folder / name / "files/notes.local", "notes")
    stage.pacer("worktree", "restore", name, "--to", "back")
    assert (stage.repo / "back/notes.local").read_text() == "notes"
