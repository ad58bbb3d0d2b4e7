"""Gives a database the schema of an older version, from a database that this older version made."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlite_utils import Database

from beepi.records.migrations import collector_migrations, migrations
from beepi.records.reading import explained, has_table, read_only
from beepi.system.files import draft_of

_STEPS = migrations.migrations_table
_OWN = "name NOT GLOB 'sqlite_*'"


def record_keys(database: Path) -> set[str]:
    with read_only(database) as connection:
        return set(_columns(connection, "main", "counts"))


def is_newer(database: Path, example: Path) -> bool:
    return bool(_steps(database) - _steps(example))


def downgrade(database: Path, example: Path, keep_as: Path) -> None:
    """Every row stays. What the older schema has no place for is still in `keep_as`."""
    with explained(database), draft_of(database) as draft:
        with closing(sqlite3.connect(draft)) as older:
            _copy_schema(example, older)
            older.execute("ATTACH ? AS newer", [str(database)])
            # This folds the log into the file, and fails while another program has the database open.
            older.execute("PRAGMA newer.journal_mode=DELETE")
            if _columns(older, "newer", "extra_keys"):
                collector_migrations.apply(Database(older))
            _copy_rows(older)
        database.resolve().rename(keep_as)


def _copy_schema(example: Path, older: sqlite3.Connection) -> None:
    """With the list of steps that led to it."""
    with read_only(example) as source, older:
        for (statement,) in source.execute(f"SELECT sql FROM sqlite_master WHERE {_OWN} ORDER BY rowid"):
            older.execute(statement)
        for step in source.execute(f"SELECT * FROM {_STEPS}"):
            older.execute(f"INSERT INTO {_STEPS} VALUES ({', '.join('?' * len(step))})", tuple(step))


def _copy_rows(connection: sqlite3.Connection) -> None:
    query = f"SELECT name FROM main.sqlite_master WHERE {_OWN} AND type = 'table' AND name != ?"
    with connection:
        for (table,) in connection.execute(query, [_STEPS]).fetchall():
            newer = _columns(connection, "newer", table)
            if both := ", ".join(f'"{key}"' for key in _columns(connection, "main", table) if key in newer):
                # A newer table may have a finer key, or allow a null, which the older one cannot hold.
                insert = "INSERT" if table == "counts" else "INSERT OR IGNORE"
                connection.execute(
                    f'{insert} INTO main."{table}" ({both}) SELECT {both} FROM newer."{table}" NOT INDEXED'
                )


def _columns(connection: sqlite3.Connection, schema: str, table: str) -> list[str]:
    return [row[0] for row in connection.execute("SELECT name FROM pragma_table_info(?, ?)", [table, schema])]


def _steps(database: Path) -> set[str]:
    with read_only(database) as connection:
        if not has_table(connection, _STEPS):
            return set()
        query = f"SELECT name FROM {_STEPS} WHERE migration_set = ?"
        return {name for (name,) in connection.execute(query, [migrations.name])}
