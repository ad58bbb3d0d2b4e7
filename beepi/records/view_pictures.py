"""The table `view_pictures`: one small JPEG for each hive and view, either of which may be null.

A picture belongs to the record whose clip it came from, and so follows that record to another hive.
"""

import sqlite3
from typing import TYPE_CHECKING

from beepi.records.reading import has_table

if TYPE_CHECKING:
    from beepi.records.store import Store

_PICTURED = "view_pictures CROSS JOIN counts ON id = record_id"


def pictured_views(store: "Store") -> set[tuple[str | None, str | None]]:
    """The hive and view of each picture."""
    with store.explained():
        return set(store.db.conn.execute(f"SELECT hive, view FROM {_PICTURED}"))


def add_picture(store: "Store", record_id: str, jpeg: bytes) -> None:
    """In a transaction of its own. Nothing happens if the record is not stored, or its view has a picture.

    `jpeg` is a whole upright frame of the record's clip, with nothing drawn on it. About 640 px wide will do.
    """
    query = f"""INSERT INTO view_pictures SELECT id, ? FROM counts AS own WHERE id = ? AND NOT EXISTS (
        SELECT 1 FROM {_PICTURED} WHERE hive IS own.hive AND view IS own.view)"""
    with store.transaction() as connection:
        connection.execute(query, [jpeg, record_id])


def pictured_records(connection: sqlite3.Connection, hive: str | None) -> dict[str | None, sqlite3.Row]:
    """By view, the row of `counts` that its picture came from. For a `read_only` connection."""
    if not has_table(connection, "view_pictures"):
        return {}
    rows = connection.execute(f"SELECT counts.* FROM {_PICTURED} WHERE hive IS ?", [hive])
    return {row["view"]: row for row in rows}


def picture_of(connection: sqlite3.Connection, record_id: str) -> bytes | None:
    query = "SELECT jpeg FROM view_pictures WHERE record_id = ?"
    row = has_table(connection, "view_pictures") and connection.execute(query, [record_id]).fetchone()
    return row[0] if row else None
