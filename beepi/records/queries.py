"""What charts, exports and `status` ask of the database. No query reads the whole table."""

import sqlite3
from datetime import UTC, datetime
from typing import NamedTuple

from beepi.records.reading import has_table
from beepi.records.record import Record

COUNTED = "(SELECT rowid AS position, * FROM counts WHERE superseded IS NOT 1)"
"""The rows that count: one for each capture or clip. Nothing here reads the table in any other way."""
# Only a record from another program can have counts without a length.
FOOTAGE = "total(coalesce(seconds, 1)) FILTER (WHERE moving_bees NOT NULL)"
MEAN_MOVING = f"total(moving_bees * coalesce(seconds, 1)) / {FOOTAGE}"
"""Weighed by footage. Null without any, since SQLite gives that for a division by 0."""
PASSAGE_FOOTAGE = "total(seconds) FILTER (WHERE bees_in NOT NULL)"


class Hive(NamedTuple):
    name: str | None
    first_at: str | None
    last_at: str | None
    untimed: int


class Group(NamedTuple):
    """The captures of one status, revision and certainty of rate in one step of time."""

    at: int
    """When the first began, in Unix seconds."""
    captures: int
    moving_bees: float | None
    in_per_minute: float | None
    out_per_minute: float | None
    seconds: float
    passage_seconds: float
    """The footage behind the figures, by which groups are weighed against each other."""
    kind: str
    """How the first was made and counted: a JSON array in the order of KIND. One column is read faster."""


KIND = {
    **{key: key for key in ("status", "every_seconds", "clock_synced", "model", "model_sha256", "tier1")},
    **{key: key for key in ("entrance_from", "mask", "width", "height", "revision", "fps_guessed")},
    "view": "view",
    # Only as given: one that beepi finds or follows differs a little from capture to capture.
    **{key: f"iif(entrance_from != 'given', NULL, {key})" for key in ("entrance", "hive_side")},
    "given_bee_length": "iif(bee_length_from = 'given', bee_length, NULL)",
    "simulated": "source = 'simulated'",
    "reason": "iif(status IN ('ok', 'dark'), NULL, substr(reason, 1, 300))",
}


def list_hives(connection: sqlite3.Connection) -> list[Hive]:
    """By name, with any nameless one last. It hops from name to name, where DISTINCT would read every row."""
    if not has_table(connection, "counts"):
        return []
    own = f"FROM {COUNTED} WHERE hive IS name"
    query = f"""
        WITH RECURSIVE names(name) AS (
            SELECT min(hive) FROM {COUNTED} UNION ALL
            SELECT (SELECT min(hive) FROM {COUNTED} WHERE hive > name) FROM names WHERE name NOT NULL)
        SELECT name, (SELECT min(started_at) {own}), (SELECT max(started_at) {own}),
            (SELECT count(*) {own} AND started_at IS NULL)
        FROM names WHERE EXISTS (SELECT 1 {own})"""
    return [Hive(*row) for row in connection.execute(query)]


def grouped(connection: sqlite3.Connection, hive: str | None, start: int, end: int, step: int) -> list[Group]:
    """In order of time. The last capture before `start` comes too: it may explain a gap."""
    if not has_table(connection, "counts"):
        return []
    # SQLite takes `position` from the row of min().
    query = f"""
        SELECT CAST(strftime('%s', first_at) AS INTEGER) AS at, captures, moving, rate_in, rate_out,
            footage, passage_footage,
            json_array({", ".join(KIND.values())})
        FROM (
            SELECT min(started_at) AS first_at, position AS first, count(*) AS captures,
                {MEAN_MOVING} AS moving, {FOOTAGE} AS footage,
                {PASSAGE_FOOTAGE} AS passage_footage,
                60.0 * sum(bees_in) / {PASSAGE_FOOTAGE} AS rate_in,
                60.0 * sum(bees_out) / {PASSAGE_FOOTAGE} AS rate_out
            FROM {COUNTED} WHERE hive IS :hive AND started_at < :end AND started_at >= coalesce(
                (SELECT max(started_at) FROM {COUNTED} WHERE hive IS :hive AND started_at < :start), :start)
            GROUP BY (strftime('%s', started_at) - :origin + :step) / :step, status, revision, fps_guessed)
        CROSS JOIN {COUNTED} ON position = first WHERE at NOT NULL"""
    values = {"hive": hive, "start": bound(start), "end": bound(end), "origin": start, "step": step}
    return sorted(map(Group._make, connection.execute(query, values)), key=lambda group: group.at)


def last_record(connection: sqlite3.Connection, hive: str | None) -> Record | None:
    query = f"SELECT * FROM {COUNTED} WHERE hive IS ? ORDER BY started_at DESC LIMIT 1"
    return _one_record(connection, query, [hive])


def record_of_clip(connection: sqlite3.Connection, hive: str, started_at: int, clip: str) -> Record | None:
    query = f"SELECT * FROM {COUNTED} WHERE hive = ? AND started_at BETWEEN ? AND ? AND clip = ?"
    return _one_record(connection, query, [hive, bound(started_at), bound(started_at + 1), clip])


def latest_captures(connection: sqlite3.Connection, most: int) -> list[Record]:
    """In the order of their making, newest first, since the clock can step back."""
    if not has_table(connection, "counts"):
        return []
    rows = connection.execute("SELECT * FROM counts ORDER BY rowid DESC LIMIT ?", [most])
    return [Record.from_row(dict(row)) for row in rows]


def count_unsent(connection: sqlite3.Connection) -> int:
    if not has_table(connection, "outbox"):
        return 0
    return connection.execute("SELECT count(*) FROM outbox").fetchone()[0]


def every_hive_name(connection: sqlite3.Connection) -> list[str | None]:
    """Also those whose every row is superseded."""
    return [name for (name,) in connection.execute("SELECT DISTINCT hive FROM counts")]


def _one_record(connection: sqlite3.Connection, query: str, values: list) -> Record | None:
    if has_table(connection, "counts") and (row := connection.execute(query, values).fetchone()):
        return Record.from_row(dict(row))
    return None


def bound(when: int) -> str:
    """Sorts before every stored time in that second."""
    return datetime.fromtimestamp(when, UTC).isoformat()[:19]
