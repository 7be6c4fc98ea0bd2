"""Rows as objects. Within a transaction each row is loaded once, and changes to it are saved at the end."""

import os
import sqlite3
lazy from typing import Any, Self

from agent_pacer import codec
from agent_pacer.ledger import database
from agent_pacer.record import Json, Record


class Store:
    def __init__(self, folder: str) -> None:
        self.path = os.path.join(folder, database.FILE)
        self.inode: int | None = None
        self._patience = database.PATIENCE_SECONDS
        self._connection: sqlite3.Connection | None = None
        self._loaded: dict[tuple[type, int], tuple[Any, Json]] = {}

    def __enter__(self) -> Self:
        """Takes the write lock, so that what is read still holds when it is acted on."""
        self.refresh()
        self.execute("BEGIN IMMEDIATE")
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None:
                self._flush()
                self.execute("COMMIT")
        finally:
            self._loaded.clear()
            if self._connection and self._connection.in_transaction:
                self._connection.rollback()

    def refresh(self) -> None:
        """Forgets rows that were read outside a transaction, and follows a file that was replaced."""
        self._loaded.clear()
        if self._connection and self._current_inode() != self.inode:
            self.close()

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def reopen(self, patience: float = database.PATIENCE_SECONDS) -> None:
        """`patience` is how long to wait for another process's lock."""
        self.close()
        self._patience = patience

    def be_patient(self) -> None:
        if self._patience != database.PATIENCE_SECONDS:
            self.reopen()

    def execute(self, sql: str, *values: object) -> sqlite3.Cursor:
        if self._connection is None:
            self.inode = self._current_inode()
            self._connection = database.connect(self.path, self._patience)
            self.inode = self.inode or self._current_inode()
        return self._connection.execute(sql, values)

    def select[Row: Record](self, kind: type[Row], clause: str, *values: object) -> list[Row]:
        self._flush()
        cursor = self.execute(f"SELECT rowid, * FROM {_table(kind)} {clause}", *values)
        names = [column[0] for column in cursor.description[1:]]
        rows = []
        for rowid, *cells in cursor.fetchall():
            if (kind, rowid) not in self._loaded:
                fields = dict(zip(names, cells, strict=True))
                self._loaded[kind, rowid] = (kind(**fields), _snapshot(fields))
            rows.append(self._loaded[kind, rowid][0])
        return rows

    def first[Row: Record](self, kind: type[Row], clause: str, *values: object) -> Row | None:
        return next(iter(self.select(kind, f"{clause} LIMIT 1", *values)), None)

    def only[Row: Record](self, kind: type[Row], **key: object) -> Row | None:
        """The row with this unique key. One that is loaded already costs no query."""
        for row, _ in self._loaded.values():
            if type(row) is kind and key.items() <= vars(row).items():
                return row
        return self.first(kind, f"WHERE {' AND '.join(f'{name} = ?' for name in key)}", *key.values())

    def by_serial[Row: Record](self, kind: type[Row], serial: int) -> Row:
        if (kind, serial) not in self._loaded:
            self.select(kind, "WHERE serial = ?", serial)
        row: Row = self._loaded[kind, serial][0]
        return row

    def add[Row: Record](self, row: Row) -> Row:
        fields = {name: getattr(row, name) for name in type(row).__annotations__ if name != "serial"}
        marks = ",".join("?" * len(fields))
        cursor = self.execute(
            f"INSERT INTO {_table(type(row))} ({','.join(fields)}) VALUES ({marks})", *fields.values()
        )
        rowid = cursor.lastrowid or 0
        vars(row).update(fields, **({"serial": rowid} if hasattr(row, "serial") else {}))
        self._loaded[type(row), rowid] = (row, _snapshot(vars(row)))
        return row

    def remove(self, row: Record) -> None:
        kind, rowid = next(key for key, (loaded, _) in self._loaded.items() if loaded is row)
        self.execute(f"DELETE FROM {_table(kind)} WHERE rowid = ?", rowid)
        del self._loaded[kind, rowid]

    def _flush(self) -> None:
        for (kind, rowid), (row, saved) in self._loaded.items():
            if vars(row) != saved:
                changes = {name: value for name, value in vars(row).items() if value != saved[name]}
                assignments = ",".join(f"{name} = ?" for name in changes)
                self.execute(f"UPDATE {_table(kind)} SET {assignments} WHERE rowid = ?", *changes.values(), rowid)
                saved.update(_snapshot(changes))

    def _current_inode(self) -> int | None:
        try:
            return os.stat(self.path).st_ino
        except FileNotFoundError:
            return None


def _snapshot(fields: Json) -> Json:
    """JSON values are copied whole, so that an edit inside one is seen as a change."""
    return fields | {name: codec.loads(codec.dumps(one)) for name, one in fields.items() if type(one) in (dict, list)}


def _table(kind: type) -> str:
    return getattr(kind, "TABLE", f"{kind.__name__.lower()}s")
