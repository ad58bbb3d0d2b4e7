"""The queue of records that the broker has not yet accepted. `Store.add` fills it."""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from beepi.records.record import Record
from beepi.records.store import Store


class Unsent(NamedTuple):
    position: int
    record: Record


def oldest_unsent(store: Store, limit: int, except_hives: Collection[str | None] = ()) -> list[Unsent]:
    query = """SELECT position, counts.* FROM outbox JOIN counts ON counts.id = record_id
        WHERE NOT EXISTS (SELECT 1 FROM json_each(?) WHERE value IS hive) ORDER BY position LIMIT ?"""
    with store.explained():
        rows = list(store.db.query(query, [json.dumps(list(except_hives)), limit]))
    return [Unsent(row.pop("position"), Record.from_row(row)) for row in rows]


def mark_sent(store: Store, sent: Iterable[Unsent]) -> None:
    """One transaction. The id must match too: a database that was replaced uses the positions again."""
    with store.transaction() as connection:
        for position, record in sent:
            connection.execute(
                "DELETE FROM outbox WHERE position = ? AND record_id = ?", [position, record.id]
            )
