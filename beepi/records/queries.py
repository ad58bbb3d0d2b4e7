"""What charts, exports and `status` ask of the database. Only `batches` reads all of a hive's rows."""

import sqlite3
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from beepi.records.reading import has_table
from beepi.records.record import Measurement, Record

COUNTED = "(SELECT rowid AS position, * FROM counts WHERE superseded IS NOT 1)"
"""The rows that count: one for each capture or clip. Nothing here reads the table in any other way."""
# Only a record from another program can have counts without a length.
FOOTAGE = "total(coalesce(seconds, 1)) FILTER (WHERE moving_bees NOT NULL)"
MEAN_MOVING = f"total(moving_bees * coalesce(seconds, 1)) / {FOOTAGE}"
"""Weighed by footage. Null without any, since SQLite gives that for a division by 0."""
PASSAGE_FOOTAGE = "total(seconds) FILTER (WHERE bees_in NOT NULL)"
UNIX_TIME = "round((julianday(started_at) - 2440587.5) * 86400000) / 1000"
SIMULATED = """(source = 'simulated' OR clip NOT NULL AND EXISTS (
    SELECT 1 FROM (SELECT clip AS kept FROM counts WHERE source = 'simulated') WHERE kept = clip))"""
"""A recount's source is a file, so the row that it stands for has to tell."""


class Hive(NamedTuple):
    name: str | None
    first_at: str | None
    last_at: str | None
    untimed: int


class Group(NamedTuple):
    """The captures of one outcome, revision and certainty of rate in one step of time."""

    at: int
    """When the first began, in Unix seconds."""
    captures: int
    moving_bees: float | None
    bees_in: int | None
    bees_out: int | None
    span: int
    """From the start of the first to that of the last."""
    seconds: float
    passage_seconds: float
    """The footage behind the figures, by which groups are weighed against each other."""
    kind: str
    """How the one stored first was made: a JSON array in the order of KIND. One column is read faster."""


class Batch(NamedTuple):
    """The counted clips that share a view, the camera's position, a mask and a given entrance."""

    clips: int
    first_at: str | None
    last_at: str | None
    shortest: float | None
    longest: float | None
    """Of their bee lengths."""
    origin: str
    """Of their entrance."""
    last: Record
    """The one stored last."""


KIND = {
    **{key: key for key in ("status", "every_seconds", "clock_synced", "model", "model_sha256", "tier1")},
    **{key: key for key in ("entrance_from", "mask", "width", "height", "revision", "fps_guessed")},
    **{key: key for key in ("view", "camera_shift")},
    # Only as given: one that beepi finds or follows differs a little from capture to capture.
    **{key: f"iif(entrance_from != 'given', NULL, {key})" for key in ("entrance", "hive_side")},
    "given_bee_length": "iif(bee_length_from = 'given', bee_length, NULL)",
    "simulated": SIMULATED,
    "reason": "iif(status IN ('ok', 'dark'), NULL, substr(reason, 1, 300))",
}
_OUTCOME = "iif(status IN ('blind', 'failed'), json_array(status, reason), status)"
_RUN = f"""{_OUTCOME} || (row_number() OVER (ORDER BY started_at)
    - row_number() OVER (PARTITION BY {_OUTCOME} ORDER BY started_at))"""
"""The same for captures in a row that came out alike."""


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


def last_counted_at(connection: sqlite3.Connection, hive: str | None, before: int) -> str | None:
    query = f"""SELECT max(started_at) FROM {COUNTED}
        WHERE hive IS ? AND started_at < ? AND moving_bees NOT NULL"""
    return connection.execute(query, [hive, bound(before)]).fetchone()[0]


def untimed_records(connection: sqlite3.Connection, hive: str | None, most: int) -> list[Record]:
    if not has_table(connection, "counts"):
        return []
    query = f"SELECT * FROM {COUNTED} WHERE hive IS ? AND started_at IS NULL ORDER BY source LIMIT ?"
    return [Record.from_row(dict(row)) for row in connection.execute(query, [hive, most])]


def grouped(connection: sqlite3.Connection, hive: str | None, start: int, end: int, step: int) -> list[Group]:
    """In order of time. The last capture before `start` comes too: it may explain a gap.

    In steps under an hour, no group spans a capture that came out otherwise. A season does without that cost.
    """
    if not has_table(connection, "counts"):
        return []
    query = f"""
        WITH captures AS (
            SELECT position, started_at, moving_bees, bees_in, bees_out, seconds, revision, fps_guessed,
                {_RUN if step < 3600 else "status"} AS run
            FROM {COUNTED} WHERE hive IS :hive AND started_at < :end AND started_at >= coalesce(
                (SELECT max(started_at) FROM {COUNTED} WHERE hive IS :hive AND started_at < :start), :start))
        SELECT CAST(strftime('%s', first_at) AS INTEGER) AS at, captures, moving, came, went,
            strftime('%s', last_at) - strftime('%s', first_at), footage, passage_footage,
            json_array({", ".join(KIND.values())})
        FROM (
            SELECT min(started_at) AS first_at, max(started_at) AS last_at, count(*) AS captures,
                min(position) AS first,
                {MEAN_MOVING} AS moving, {FOOTAGE} AS footage, {PASSAGE_FOOTAGE} AS passage_footage,
                sum(bees_in) AS came, sum(bees_out) AS went
            FROM captures
            GROUP BY (strftime('%s', started_at) - :origin + :step) / :step, run, revision, fps_guessed)
        CROSS JOIN {COUNTED} ON position = first WHERE at NOT NULL"""
    values = {"hive": hive, "start": bound(start), "end": bound(end), "origin": start, "step": step}
    return sorted(map(Group._make, connection.execute(query, values)), key=lambda group: group.at)


def batches(connection: sqlite3.Connection, hive: str | None) -> list[Batch]:
    """By their first clips. They are grouped by one text, which sorts twice as fast as its parts."""
    query = f"""
        SELECT * FROM (
            SELECT count(*), min(started_at) AS first_at, max(started_at), min(bee_length), max(bee_length),
                coalesce(entrance_from, iif(entrance IS NULL, 'none', 'given')) AS origin,
                max(position) AS last
            FROM {COUNTED} WHERE hive IS ? AND moving_bees NOT NULL AND width AND height
            GROUP BY json_array(
                view, width, height, camera_shift, mask, bee_length_from, origin, {KIND["entrance"]}))
        CROSS JOIN {COUNTED} ON position = last ORDER BY first_at NULLS LAST"""
    rows = connection.execute(query, [hive])
    return [Batch._make([*row[: len(Batch._fields) - 1], Record.from_row(dict(row))]) for row in rows]


def last_record(connection: sqlite3.Connection, hive: str | None, before: int | None = None) -> Record | None:
    timely = "AND started_at < ?" if before else ""
    query = f"SELECT * FROM {COUNTED} WHERE hive IS ? {timely} ORDER BY started_at DESC LIMIT 1"
    record = _one_record(connection, query, [hive, bound(before)] if before else [hive])
    return record_of_clip(connection, record.clip) if record and record.clip else record


def record_of_clip(connection: sqlite3.Connection, clip: str) -> Record | None:
    capture = _one_record(connection, "SELECT * FROM counts WHERE clip = ? ORDER BY rowid LIMIT 1", [clip])
    return capture and _as_recounted(connection, capture)


def latest_captures(connection: sqlite3.Connection, most: int) -> list[Record]:
    """In the order of their making, newest first, since the clock can step back."""
    if not has_table(connection, "counts"):
        return []
    query = """
        SELECT * FROM counts AS made WHERE iif(clip IS NULL, superseded IS NOT 1,
            rowid = (SELECT min(rowid) FROM counts WHERE clip = made.clip))
        ORDER BY rowid DESC LIMIT ?"""
    rows = connection.execute(query, [most]).fetchall()
    return [_as_recounted(connection, Record.from_row(dict(row))) for row in rows]


def count_unsent(connection: sqlite3.Connection) -> int:
    if not has_table(connection, "outbox"):
        return 0
    return connection.execute("SELECT count(*) FROM outbox").fetchone()[0]


def every_hive_name(connection: sqlite3.Connection) -> list[str | None]:
    """Also those whose every row is superseded."""
    return [name for (name,) in connection.execute("SELECT DISTINCT hive FROM counts")]


def _as_recounted(connection: sqlite3.Connection, capture: Record) -> Record:
    """With the counts of any recount that stands for it. Only the capture knows its camera and power."""
    query = f"SELECT * FROM {COUNTED} WHERE clip = ?"
    recount = capture.superseded and _one_record(connection, query, [capture.clip])
    return replace(capture, **vars(Measurement.from_row(vars(recount)))) if recount else capture


def _one_record(connection: sqlite3.Connection, query: str, values: list) -> Record | None:
    if has_table(connection, "counts") and (row := connection.execute(query, values).fetchone()):
        return Record.from_row(dict(row))
    return None


def bound(when: int) -> str:
    """Sorts before every stored time in that second."""
    return datetime.fromtimestamp(when, UTC).isoformat()[:19]
