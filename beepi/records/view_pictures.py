"""The table `view_pictures`: one small JPEG for each hive and view, either of which may be null.

A picture belongs to the record whose clip it came from, and so follows that record to another hive.
"""

import sqlite3
from base64 import b64decode, b64encode
from typing import TYPE_CHECKING

from beepi.records.reading import has_table
from beepi.records.record import Record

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
    query = f"""INSERT INTO view_pictures (jpeg_base64, record_id) SELECT ?, id FROM counts AS own
        WHERE id = ? AND NOT EXISTS (SELECT 1 FROM {_PICTURED} WHERE hive IS own.hive AND view IS own.view)"""
    with store.transaction() as connection:
        connection.execute(query, [b64encode(jpeg).decode(), record_id])


def pictured_records(connection: sqlite3.Connection, hive: str | None) -> dict[str | None, Record]:
    """By view, the record that its picture came from. For a `read_only` connection."""
    if not has_table(connection, "view_pictures"):
        return {}
    rows = connection.execute(f"SELECT counts.* FROM {_PICTURED} WHERE hive IS ?", [hive])
    return {row["view"]: Record.from_row(dict(row)) for row in rows}


def picture_of(connection: sqlite3.Connection, record_id: str) -> bytes | None:
    query = "SELECT jpeg_base64 FROM view_pictures WHERE record_id = ?"
    row = has_table(connection, "view_pictures") and connection.execute(query, [record_id]).fetchone()
    return b64decode(row[0]) if row else None
