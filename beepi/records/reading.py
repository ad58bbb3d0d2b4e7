"""Reads a database without changing it, without write access, and without loading sqlite-utils."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from beepi.errors import OutputError
from beepi.records.record import OLDER
from beepi.system.files import cause_of

_CURE = (
    "; if it is beepi's, it is damaged, and heals at the next `beepi run`, `beepi collect` or "
    "`beepi count --db` that uses it"
)

Connection = sqlite3.Connection
SQLITE_VERSION = sqlite3.sqlite_version


class DatabaseError(OutputError):
    def __init__(self, path: Path, cause: sqlite3.Error) -> None:
        code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
        self.damaged = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        self.cause = str(cause)
        super().__init__(f"{path}: {cause}{_CURE if self.damaged else ''}")
        self.full = code == sqlite3.SQLITE_FULL
        self.unwritable = code == sqlite3.SQLITE_IOERR  # also a quota, or a full disk under the log
        self.locked = code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise DatabaseError(path, error) from error
    except OSError as error:
        raise OutputError(f"{path}: {cause_of(error)}") from error


@contextmanager
def read_only(path: Path, lock_wait: float = 5, lengthy: bool = False) -> Iterator[sqlite3.Connection]:
    """A database that does not exist reads as one without tables.

    A `lengthy` read makes a log if the file is this user's, so that a writer can safely come meanwhile.
    """
    with explained(path):
        # With no log beside it nobody has it open, and plain read-only mode would need to create one.
        in_use = Path(f"{path.resolve()}-wal").exists()
        mode = "mode=ro" if in_use or (lengthy and _is_mine(path)) else "immutable=1"
        address = f"{path.absolute().as_uri()}?{mode}" if path.exists() else ":memory:"
        with closing(
            sqlite3.connect(address, uri=True, timeout=lock_wait, check_same_thread=False)
        ) as connection:
            connection.row_factory = sqlite3.Row
            _supply_added_keys(connection)
            yield connection


def _is_mine(path: Path) -> bool:
    writable = os.access(path.resolve().parent, os.W_OK, effective_ids=True)
    return writable and path.exists() and os.geteuid() in (0, path.stat().st_uid)


def _supply_added_keys(connection: sqlite3.Connection) -> None:
    """An older `counts` is hidden behind a view that has every key. `main.counts` is the table itself."""
    columns = {row["name"] for row in connection.execute("PRAGMA table_info(counts)")}
    missing = [f'{json.dumps(value)} AS "{key}"' for key, value in OLDER.items() if key not in columns]
    if columns and missing:
        added = ", ".join(missing)
        connection.execute(f"CREATE TEMP VIEW counts AS SELECT *, {added}, rowid AS rowid FROM main.counts")


def has_table(connection: sqlite3.Connection, name: str) -> bool:
    return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchone())


def check_has_counts(path: Path) -> None:
    with read_only(path) as connection:
        if not has_table(connection, "counts"):
            raise OutputError(f"{path}: {'not a beepi database' if path.exists() else 'no such file'}")


def recall(connection: sqlite3.Connection, key: str) -> Any:
    """What the service remembers under `key`, or None."""
    if not has_table(connection, "state"):
        return None
    row = connection.execute("SELECT value FROM state WHERE key = ?", [key]).fetchone()
    return row and json.loads(row[0])
