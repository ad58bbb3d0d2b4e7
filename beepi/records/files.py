"""The table `files`: which file and settings gave each record of `beepi count`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from beepi.records.record import Record
from beepi.records.standing import RecordingNames, choose_standing
from beepi.records.store import Store

_ROWS_AT_ONCE = 500
_ENTER = "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)"


class CountedFile(NamedTuple):
    path: str
    capture: str | None
    size: int
    modified: int
    fingerprint: str | None
    settings: str
    record_id: str


def counted_files(store: Store) -> Iterator[tuple[CountedFile, str, bool]]:
    """Each with the status of its record, and whether that is superseded."""
    query = "SELECT files.*, status, superseded FROM files JOIN counts ON id = record_id"
    with store.transaction() as connection:
        for *values, status, superseded in connection.execute(query):
            yield CountedFile(*values), status, superseded


def enter_files(store: Store, files: Iterable[CountedFile]) -> None:
    with store.transaction() as connection:
        connection.executemany(_ENTER, files)


def add_count(store: Store, record: Record, file: CountedFile, recording: RecordingNames) -> None:
    """It replaces the file's earlier failures."""
    with store.transaction() as connection:
        own = "SELECT record_id FROM files WHERE path = ?"
        query = f"DELETE FROM counts WHERE status = 'failed' AND id IN ({own}) RETURNING id"
        gone = connection.execute(query, [file.path]).fetchall()
        connection.executemany("DELETE FROM files WHERE record_id = ?", gone)
        store.insert(record)
        connection.execute(_ENTER, file)
        choose_standing(connection, recording, record.id)


def prefer(store: Store, choices: Iterable[tuple[RecordingNames, str]]) -> None:
    with store.transaction() as connection:
        for recording, record_id in choices:
            choose_standing(connection, recording, record_id)


def records_by_id(store: Store, ids: Sequence[str]) -> Iterator[Record]:
    for start in range(0, len(ids), _ROWS_AT_ONCE):
        some = ids[start : start + _ROWS_AT_ONCE]
        rows = {row["id"]: row for row in store.rows(f"id IN ({','.join('?' * len(some))})", some)}
        yield from (Record.from_row(rows[record_id]) for record_id in some)


def row_of_the_box(store: Store, kept: str) -> dict | None:
    """What the service recorded of the capture whose clip it kept under this name."""
    return next(iter(store.rows("clip = ? ORDER BY rowid", [kept])), None)
