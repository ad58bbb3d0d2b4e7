"""The table `files`: which file and settings gave each record of `beepi count`.

These functions run within the caller's transaction.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from beepi.records.record import Record
from beepi.records.store import Store

Connection = sqlite3.Connection
_ROWS_AT_ONCE = 500
_PLACED = "placed/"


class Footage(NamedTuple):
    """Digests of a file's compressed pictures."""

    opening: str
    """Of the first."""
    marks: str
    """Of ever longer runs from the first, so a cut-off copy's marks begin the whole recording's."""
    but_last: str
    pictures: int
    size: int
    has_rate: bool


class CountedFile(NamedTuple):
    """Copies can share a record, and a file has a record for each of the settings it was counted with."""

    path: str
    record_id: str
    size: int
    modified: int
    fingerprint: str | None
    head: str | None
    clock: str | None
    """The time that its name stated."""
    settings: str
    """A JSON object; from 0.1.0, a hash."""
    run: int
    """The latest run that chose this record."""

    # The rest are the record's.
    hive: str | None
    started_at: str | None
    source: str
    status: str
    superseded: bool
    revision: int | None
    frames: int | None
    motions: int | None
    bees_in: int | None
    width: int | None
    height: int | None
    bee_length: float | None
    view: str | None
    camera_shift: str | None


_OWN = CountedFile._fields[: CountedFile._fields.index("hive")]
RECORD_KEYS = CountedFile._fields[len(_OWN) :]
_SELECT = f"SELECT {', '.join(CountedFile._fields)} FROM files JOIN counts ON id = record_id"
_ENTER = f"REPLACE INTO files ({', '.join(_OWN)}) VALUES ({', '.join('?' * len(_OWN))})"


def counted_files(connection: Connection) -> list[CountedFile]:
    return list(map(CountedFile._make, connection.execute(_SELECT)))


def possible_copies(connection: Connection, file: CountedFile) -> list[CountedFile]:
    """Those with its path, its time, or its first bytes or picture and no other time. Itself too."""
    opening = "SELECT opening FROM footage WHERE record_id = :record_id"
    query = f"""{_SELECT} WHERE (
        path = :path OR clock = :clock OR fingerprint = :fingerprint OR head = :head
        OR record_id IN (SELECT record_id FROM footage WHERE opening = ({opening}))
        ) AND (path = :path OR coalesce(clock = :clock, 1))"""
    return list(map(CountedFile._make, connection.execute(query, file._asdict())))


def twins(connection: Connection, run: int) -> list[tuple[str, str]]:
    """Two paths for each file of this run that shows bees, and stands more than once."""
    query = """SELECT min(source), max(source) FROM files JOIN counts ON id = record_id
        WHERE fingerprint IN (SELECT fingerprint FROM files WHERE run = ?) AND motions AND NOT superseded
        GROUP BY fingerprint, size, motions HAVING count(DISTINCT id) > 1"""
    return connection.execute(query, [run]).fetchall()


def enter_file(connection: Connection, file: CountedFile) -> None:
    connection.execute(_ENTER, file[: len(_OWN)])
    connection.execute("UPDATE files SET run = ? WHERE record_id = ?", [file.run, file.record_id])


def drop_files(connection: Connection, files: Iterable[CountedFile]) -> None:
    connection.executemany("DELETE FROM files WHERE path = ? AND record_id = ?", [file[:2] for file in files])


def drop_failures(connection: Connection, path: str) -> None:
    own = "SELECT record_id FROM files WHERE path = ?"
    query = f"DELETE FROM counts WHERE status = 'failed' AND id IN ({own}) RETURNING id"
    connection.executemany(
        "DELETE FROM files WHERE record_id = ?", connection.execute(query, [path]).fetchall()
    )


def footage_of(connection: Connection, record_id: str) -> Footage | None:
    row = connection.execute("SELECT digests FROM footage WHERE record_id = ?", [record_id]).fetchone()
    return row and Footage(*json.loads(row[0]))


def enter_footage(connection: Connection, record_id: str, footage: Footage) -> None:
    values = [record_id, footage.opening, json.dumps(footage)]
    connection.execute("REPLACE INTO footage (record_id, opening, digests) VALUES (?, ?, ?)", values)


def label(connection: Connection, record_id: str, hive: str | None, started_at: str | None) -> None:
    connection.execute(
        "UPDATE counts SET hive = ?, started_at = ? WHERE id = ?", [hive, started_at, record_id]
    )


def placed_files(connection: Connection) -> dict[str, list]:
    """By path, what was noted of the files that have been looked at and are not yet counted."""
    rows = connection.execute("SELECT key, value FROM state WHERE key GLOB ?", [f"{_PLACED}*"])
    return {key.removeprefix(_PLACED): json.loads(value) for key, value in rows}


def enter_placed(connection: Connection, by_path: Mapping[str, list], state: Mapping[str, list]) -> None:
    """Together with the `state` that placing them has led to."""
    values = {_PLACED + path: value for path, value in by_path.items()} | dict(state)
    rows = ((key, json.dumps(value)) for key, value in values.items())
    connection.executemany("REPLACE INTO state (key, value) VALUES (?, ?)", rows)


def drop_placed(connection: Connection, path: str) -> None:
    connection.execute("DELETE FROM state WHERE key = ?", [_PLACED + path])


def records_by_id(store: Store, ids: Sequence[str]) -> Iterator[Record]:
    for start in range(0, len(ids), _ROWS_AT_ONCE):
        some = ids[start : start + _ROWS_AT_ONCE]
        rows = {row["id"]: row for row in store.rows(f"id IN ({','.join('?' * len(some))})", some)}
        yield from (Record.from_row(rows[record_id]) for record_id in some)


def row_of_the_box(store: Store, kept: str) -> dict | None:
    """What the service recorded of the capture whose clip it kept under this name."""
    return next(iter(store.rows("clip = ? ORDER BY rowid", [kept])), None)
