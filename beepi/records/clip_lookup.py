"""The records whose footage a person can watch, and the way back from a clip to its standing record."""

import json
from collections.abc import Iterator

from beepi.records.queries import COUNTED
from beepi.records.reading import Connection
from beepi.records.record import Record

_IS_FILE = "source GLOB '*.*' AND NOT (source GLOB '*://*' OR source GLOB '/dev/v*')"


def watchable(connection: Connection, measure: str, kept: list[str]) -> list[list[int]]:
    """For each hive, the positions of the whole counts that have `measure`, and a file or a `kept` clip."""
    query = f"""SELECT json_group_array(position) FROM {COUNTED}
        WHERE status = 'ok' AND {measure} NOT NULL
        AND ({_IS_FILE} OR clip IN (SELECT value FROM json_each(?))) GROUP BY hive"""
    return [sorted(json.loads(found)) for (found,) in connection.execute(query, [json.dumps(kept)])]


def record_at(connection: Connection, position: int) -> Record:
    return _records(connection, "position = ?", [position])[0]


def paths_of(connection: Connection, record: Record) -> list[str]:
    """Wherever a run has met its file, the latest place first."""
    rows = connection.execute("SELECT path FROM files WHERE record_id = ? ORDER BY rowid DESC", [record.id])
    return [*(path for (path,) in rows), record.source]


def every_path(connection: Connection) -> Iterator[tuple[str, str]]:
    """Each path or kept name, with the id of a record that was made from it."""
    query = f"""SELECT source, id FROM {COUNTED} WHERE {_IS_FILE}
        UNION ALL SELECT clip, id FROM {COUNTED} WHERE clip NOT NULL
        UNION ALL SELECT path, record_id FROM files"""
    return connection.execute(query)


def standing_for(connection: Connection, record_id: str) -> list[Record]:
    """That record, or else the recounts of the same bytes. A longer copy is not what the person watched."""
    recounts = """clip = (SELECT clip FROM counts WHERE id = :id) OR id IN (
        SELECT later.record_id FROM files AS first JOIN files AS later USING (fingerprint, size)
        WHERE first.record_id = :id)"""
    values = {"id": record_id}
    return _records(connection, "id = :id", values) or _records(connection, recounts, values)


def _records(connection: Connection, condition: str, values: list | dict) -> list[Record]:
    rows = connection.execute(f"SELECT * FROM {COUNTED} WHERE {condition}", values)
    return [Record.from_row(dict(row)) for row in rows]
