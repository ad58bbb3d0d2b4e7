"""Whether a file is a database that this version of beepi may write to."""

from collections.abc import Iterable
from contextlib import closing
from functools import cache
from pathlib import Path

from sqlite_utils import Database

from beepi.errors import OutputError, UsageError
from beepi.records.migrations import migrations
from beepi.records.reading import has_table, read_only

LOCK_WAIT_SECONDS = 30


class NewerDatabase(OutputError):
    """It has a schema that this version does not know."""


class NotOurs(OutputError, UsageError):
    """A video, or another program's data, was named as the database."""


def not_ours(path: Path) -> NotOurs:
    return NotOurs(f"{path}: not a beepi database, so it is left as it is; name another file")


def check(path: Path, lock_wait: float = LOCK_WAIT_SECONDS) -> None:
    """Refuses a newer database, and another program's. Read-only: closing a writer folds the log into it."""
    table = migrations.migrations_table
    with read_only(path, lock_wait) as connection:
        query = f"SELECT migration_set, name FROM {table}"
        steps = [tuple(row) for row in connection.execute(query)] if has_table(connection, table) else []
        in_use = connection.execute("SELECT 1 FROM sqlite_master WHERE tbl_name != ?", [table]).fetchone()
        # SQLite takes a file of one byte for an empty database.
        if not any(name == migrations.name for name, _ in steps) and (in_use or _size(path) == 1):
            raise not_ours(path)
    refuse_newer(path, steps)


def refuse_newer(path: Path, steps: Iterable[tuple[str, str]]) -> None:
    if {step for name, step in steps if name == migrations.name} - _known_steps():
        raise NewerDatabase(f"{path}: written by a newer beepi; upgrade beepi to use it")


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


@cache
def _known_steps() -> set[str]:
    with closing(Database(memory=True)) as empty:
        return {step.name for step in migrations.pending(empty)}
