"""The part of each record that alerts are made from, read in order of time."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from beepi.records.queries import COUNTED, SIMULATED, UNIX_TIME, bound


class Observation(NamedTuple):
    at: float
    """In Unix seconds."""
    id: str
    status: str
    reason: str | None
    clip: str | None
    seconds: float | None
    moving_bees: float | None
    bees_in: int | None
    bees_out: int | None
    hornets: int | None
    view: str
    method: str
    """With the view, what two counts must share to be compared."""
    aim: str | None
    """The settings that a new view makes wrong."""
    live: bool
    """From a running box with a clock to go by, and so not from an archive."""
    every_seconds: float | None
    battery_percent: float | None
    disk_free_mb: int | None
    broker_fault: str | None


_COLUMNS = {key: key for key in Observation._fields} | {
    "at": UNIX_TIME,
    "view": "coalesce(view, json_array(width, height, entrance, mask))",  # 0.1.0 knew no views
    "method": f"json_array(revision, tier1, {SIMULATED})",
    "aim": "nullif(coalesce(mask, '') || iif(bee_length_from = 'given', bee_length, ''), '')",
    "live": "(every_seconds NOT NULL OR source NOT LIKE '/%') AND clock_synced IS NOT 0",
}


def observations(connection: sqlite3.Connection, hive: str | None, since: float) -> Iterator[Observation]:
    query = f"""SELECT {", ".join(_COLUMNS.values())} FROM {COUNTED}
        WHERE hive IS ? AND started_at >= ? AND julianday(started_at) NOT NULL ORDER BY started_at"""
    cursor = connection.cursor()
    cursor.row_factory = None
    return map(Observation._make, cursor.execute(query, [hive, bound(max(int(since), 0))]))


class Mark(NamedTuple):
    """The row that was stored last."""

    position: int = 0
    id: str | None = None


def last_mark(connection: sqlite3.Connection) -> Mark:
    return Mark(*connection.execute("SELECT rowid, id FROM counts ORDER BY rowid DESC").fetchone() or ())


def stored_since(connection: sqlite3.Connection, mark: Mark) -> dict[str | None, str] | None:
    """Each hive's earliest `started_at` among the newer rows. None if the marked row is gone."""
    if not connection.execute("SELECT 1 FROM counts WHERE rowid = ? AND id = ?", mark).fetchone():
        return None
    query = "SELECT hive, min(started_at) FROM counts WHERE rowid > ? AND started_at NOT NULL GROUP BY +hive"
    return dict(connection.execute(query, [mark.position]).fetchall())


def time_span(connection: sqlite3.Connection, hive: str | None, until: float) -> tuple[float, float]:
    """Of the hive's records up to that time; 0 without any."""
    own = f"FROM {COUNTED} WHERE hive IS :hive AND started_at < :until"
    ends = (f"strftime('%s', (SELECT {end}(started_at) {own}))" for end in ("min", "max"))
    first, last = connection.execute(
        f"SELECT {', '.join(ends)}", {"hive": hive, "until": bound(int(until))}
    ).fetchone()
    return float(first or 0), float(last or 0)
