"""Sums up a hive's captures by period, so that two databases can find where they differ."""

import json
import sqlite3
from collections.abc import Mapping
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field

from beepi.records.queries import every_hive_name
from beepi.records.reading import has_table, recall
from beepi.records.store import Store

_ANSWERED_KEY = "answered"
_MONTH, _DAY, _SECOND = 7, 10, 19  # how much of a stored time names each
# A recount is never published, and what is in the outbox is on its way. Only an index is read.
_SHARED = """hive = :hive AND started_at BETWEEN :first AND :last || '~' AND rowid NOT IN (
    SELECT counts.rowid FROM (SELECT record_id FROM files UNION ALL SELECT record_id FROM outbox)
    CROSS JOIN counts ON id = record_id)"""

Period = Annotated[str, Field(pattern=r"^[0-9]{4}-[0-9]{2}(-[0-9]{2})?$")]
_Time = Annotated[str, Field(pattern=r"^[0-9]{4}-[0-9T:-]{14}$")]


class Sum(NamedTuple):
    rows: Annotated[int, Field(ge=0, le=10**10)] = 0
    seconds: int = 0
    """Their times added up, so that one row cannot stand in for another."""


class Span(BaseModel):
    """Rows outside it are not compared: a collector may hold earlier ones and later ones."""

    hive: Annotated[str, Field(pattern=r"^\P{Cc}+$")]
    first: _Time
    last: _Time


class Sums(Span):
    periods: dict[Period, Sum]


class Tally(BaseModel):
    """What a box holds."""

    hives: list[Sums]
    answered: str | None = None
    """The last request whose records went before this."""


class Gap(Span):
    periods: list[Period]
    held: dict[Period, Sum]
    """The days of those periods that the collector has any rows of."""


class Wanted(BaseModel):
    """A collector's request."""

    id: str
    gaps: list[Gap]


def held_days(store: Store, span: Span) -> dict[str, Sum]:
    with store.explained():
        return _sums_by_day(store.db.conn, span)


def _sums_by_day(connection: sqlite3.Connection, span: Span) -> dict[str, Sum]:
    query = f"""SELECT substr(started_at, 1, {_DAY}), count(*), total(strftime('%s', started_at))
        FROM counts WHERE {_SHARED} GROUP BY 1"""
    return {day: Sum(rows, int(seconds)) for day, rows, seconds in connection.execute(query, vars(span))}


def sums_by_period(days: Mapping[str, Sum], last: str) -> dict[str, Sum]:
    """By day in the month of `last`, and by month before it."""
    periods: dict[str, Sum] = {}
    for day, (rows, seconds) in days.items():
        period = day if day[:_MONTH] == last[:_MONTH] else day[:_MONTH]
        before = periods.get(period, Sum())
        periods[period] = Sum(before.rows + rows, before.seconds + seconds)
    return periods


def take_tally(connection: sqlite3.Connection) -> Tally:
    """Also of the names that the hive had before."""
    hives = []
    for hive in filter(None, every_hive_name(connection) if has_table(connection, "counts") else []):
        times = f"SELECT substr(started_at, 1, {_SECOND}) FROM counts WHERE {_SHARED} ORDER BY started_at"
        ever = {"hive": hive, "first": "0", "last": "9"}
        ends = connection.execute(f"SELECT ({times}), ({times} DESC)", ever).fetchone()
        if ends[0]:
            span = Span(hive=hive, first=ends[0], last=ends[1])
            hives.append(
                Sums(**vars(span), periods=sums_by_period(_sums_by_day(connection, span), span.last))
            )
    return Tally(hives=hives, answered=recall(connection, _ANSWERED_KEY))


def answer(store: Store, wanted: Wanted) -> int:
    """Queue the days that differ, once for each request. Returns how many records that is."""
    if store.recall(_ANSWERED_KEY) == wanted.id:
        return 0
    queued = 0
    with store.transaction() as connection:
        for gap in wanted.gaps:
            days = [
                day
                for day, own in _sums_by_day(connection, gap).items()
                if day.startswith(tuple(gap.periods)) and own != gap.held.get(day)
            ]
            condition = f"substr(started_at, 1, {_DAY}) IN (SELECT value FROM json_each(:days))"
            queued += _queue(connection, condition, vars(gap) | {"days": json.dumps(days)})
    store.remember(_ANSWERED_KEY, wanted.id)
    return queued


def queue_since(store: Store, day: str) -> int:
    """Every capture from the start of that day, in UTC. Returns how many records that is."""
    with store.transaction() as connection:
        spans = [{"hive": hive, "first": day, "last": "9"} for hive in every_hive_name(connection)]
        return sum(_queue(connection, "1", span) for span in spans)


def _queue(connection: sqlite3.Connection, condition: str, values: Mapping[str, object]) -> int:
    chosen = f"SELECT id FROM counts WHERE {_SHARED} AND {condition} ORDER BY rowid"
    return connection.execute(f"INSERT INTO outbox (record_id) {chosen}", values).rowcount
