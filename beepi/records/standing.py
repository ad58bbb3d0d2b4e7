"""Marks the rows that another stands for. Charts and exports skip them, the `superseded`."""

import sqlite3
from collections.abc import Mapping

_IS_RECOUNT = "EXISTS (SELECT 1 FROM files WHERE record_id = id)"


def set_superseded(connection: sqlite3.Connection, by_id: Mapping[str, bool]) -> None:
    connection.executemany("UPDATE counts SET superseded = ?2 WHERE id = ?1", by_id.items())


def choose_standing(connection: sqlite3.Connection, kept_clip: str) -> None:
    """A recount stands for the box's own row, but a failure never hides a count.

    Only a recount in this database counts: one that was made on the box is never published.
    """
    query = f"SELECT id, {_IS_RECOUNT}, status != 'failed' FROM counts WHERE clip = ?"
    rows = connection.execute(query, [kept_clip]).fetchall()
    recounts = {record_id: counted for record_id, is_recount, counted in rows if is_recount}
    own = {record_id: counted for record_id, is_recount, counted in rows if not is_recount}
    if recounts:
        box_stands = any(own.values()) and not any(recounts.values())
        set_superseded(connection, dict.fromkeys(recounts if box_stands else own, True))
