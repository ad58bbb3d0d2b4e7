"""Which of a recording's rows stands for it. Charts and exports skip the others, the `superseded`."""

import sqlite3
from typing import NamedTuple

_IS_RECOUNT = "EXISTS (SELECT 1 FROM files WHERE record_id = id)"
_ROWS = "(id IN (SELECT record_id FROM files WHERE path = :path OR capture = :capture) OR clip = :kept)"


class RecordingNames(NamedTuple):
    """What the rows of one recording can have in common."""

    path: str | None = None
    capture: str | None = None
    kept: str | None = None
    """The name of the clip that the service kept."""


def choose_standing(
    connection: sqlite3.Connection, recording: RecordingNames, preferred: str | None = None
) -> None:
    """A failure never hides a count. Then come the `preferred` id, and a recount before the box's own row.

    Only a recount in this database counts: one that was made on the box is never published.
    """
    merit = f"status != 'failed' DESC, id IS :id DESC, {_IS_RECOUNT} DESC, superseded, rowid DESC"
    values = recording._asdict() | {"id": preferred}
    query = f"SELECT id, {_IS_RECOUNT} FROM counts WHERE {_ROWS} ORDER BY {merit}"
    rows = connection.execute(query, values).fetchall()
    if any(is_recount for _, is_recount in rows):
        changes = [(row is not rows[0], row[0]) for row in rows]
        connection.executemany("UPDATE counts SET superseded = ? WHERE id = ?", changes)
