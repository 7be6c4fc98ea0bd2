"""The SQLite file: opening it, bringing it to the current format, and setting it aside when it is corrupt."""

import os
import sqlite3
import time

lazy from filelock import FileLock

from agent_pacer import codec
from agent_pacer.errors import PacerError

FORMAT = 3
FILE = "ledger.sqlite3"
PATIENCE_SECONDS = 5.0
_SHORT_LOG_BYTES = 400_000
Error = sqlite3.Error

for _container in (dict, list):
    sqlite3.register_adapter(_container, lambda value: codec.dumps(value).decode())
sqlite3.register_converter("JSON_TEXT", codec.loads)


def connect(path: str, patience: float) -> sqlite3.Connection:
    if not os.path.exists(path):
        _create(path)
    connection = _open(path, patience)
    try:
        version = _version(connection)
        if version > FORMAT:
            raise PacerError(f"{path} has format {version}, from a newer pacer. Upgrade pacer.")
        if version < 1:
            raise sqlite3.DatabaseError("file is not a ledger")
        if version < FORMAT:
            _migrate(connection)
        connection.execute("PRAGMA synchronous = NORMAL")
    except BaseException:
        connection.close()
        raise
    return connection


def has_short_log(path: str) -> bool:
    """Closing folds the write-ahead log into the file, which waits for the disk. Opening rereads the log."""
    try:
        return os.path.getsize(f"{path}-wal") < _SHORT_LOG_BYTES
    except OSError:
        return False


def is_corrupt(error: BaseException) -> bool:
    # Locks, permissions and full disks raise subclasses.
    return type(error) is sqlite3.DatabaseError


def explain(error: BaseException, path: str) -> str | None:
    """What is wrong with the ledger and what to do about it, if `error` comes from there."""
    if not isinstance(error, sqlite3.Error):
        return None
    cures = {
        "SQLITE_BUSY": "End the process that holds it.",
        "SQLITE_FULL": "Free some space on its disk.",
        "SQLITE_IOERR": "Check that its disk has free space.",
        "SQLITE_READONLY": "Make it and its folder writable.",
        "SQLITE_CANTOPEN": "Make it and its folder writable, and check that its disk has free space.",
    }
    name = getattr(error, "sqlite_errorname", "")
    cure = next((cure for code, cure in cures.items() if name.startswith(code)), "Run `pacer doctor`.")
    return f"The ledger at {path} cannot be used ({error}). {cure}"


def set_aside(path: str, inode: int | None) -> str | None:
    """Renames a corrupt ledger, and starts a new one with what can still be read of it.

    Returns its new name, or None if another process has replaced the file that had `inode`.
    """
    with FileLock(f"{path}.lock", timeout=PATIENCE_SECONDS):
        if inode is not None and os.stat(path).st_ino != inode:
            return None
        aside = f"{path}.corrupt-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
        for suffix in ("-wal", "-shm", ""):
            if os.path.exists(path + suffix):
                os.replace(path + suffix, aside + suffix)
        _create(path, salvage=aside)
    return aside


def _open(path: str, patience: float = PATIENCE_SECONDS) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=patience, isolation_level=None, detect_types=sqlite3.PARSE_DECLTYPES)


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _migrate(connection: sqlite3.Connection) -> None:
    """Runs each later file of `formats`, all in one transaction.

    A session that began under an earlier pacer keeps its connection and goes on writing. So a format only adds:
    new tables, and new columns with defaults in the tables whose rows format 1 inserts by name.
    """
    connection.execute("BEGIN IMMEDIATE")
    try:
        for number in range(_version(connection) + 1, FORMAT + 1):  # read again, as another process may have been first
            with open(os.path.join(os.path.dirname(__file__), "formats", f"{number}.sql"), encoding="utf-8") as file:
                for statement in file.read().split(";\n"):  # `executescript` would commit
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {number}")
        connection.execute("COMMIT")
    finally:
        connection.rollback()


def _create(path: str, salvage: str | None = None) -> None:
    """Builds the ledger under another name, so that no process sees half of one."""
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    draft = f"{path}.{os.getpid()}.new"
    os.close(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600))
    try:
        connection = _open(draft)
        try:
            _migrate(connection)
            if salvage:
                _salvage(connection, salvage)
            connection.execute("PRAGMA main.journal_mode = WAL")
        finally:
            connection.close()
        os.link(draft, path)
    except FileExistsError:
        pass  # another process was first
    finally:
        os.unlink(draft)


def _salvage(connection: sqlite3.Connection, corrupt: str) -> None:
    """All or nothing: a ledger with some of its tables would count wrongly and not say so."""
    tables = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    try:
        connection.execute("ATTACH ? AS old", (corrupt,))
        connection.execute("BEGIN")
        for table in tables:
            if names := ",".join(row[1] for row in connection.execute(f"PRAGMA old.table_info({table})")):
                connection.execute(f"INSERT INTO main.{table} ({names}) SELECT * FROM old.{table} NOT INDEXED WHERE 1")
        connection.execute("COMMIT")
    except sqlite3.Error:
        connection.rollback()
