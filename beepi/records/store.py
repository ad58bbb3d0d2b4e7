"""The SQLite database: records, the queue of those not yet published, and the service's memory."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from sqlite_utils import Database

from beepi.errors import OutputError
from beepi.records.damage import note_damage
from beepi.records.healing import heal_if_ours, settle
from beepi.records.identity import LOCK_WAIT_SECONDS, check
from beepi.records.migrations import collector_migrations, migrations
from beepi.records.reading import DatabaseError, explained, recall
from beepi.records.record import KEYS, Record
from beepi.records.standing import choose_standing

_INSERT = f"""INSERT INTO counts ({", ".join(f'"{key}"' for key in KEYS)})
    VALUES ({", ".join(f":{key}" for key in KEYS)}) ON CONFLICT DO NOTHING"""


class Replaced(OutputError):
    """The file at the path is no longer the one that is open."""


class Store:
    """One connection, for the thread that opened it. It refuses, unchanged, a file that is not beepi's."""

    def __init__(self, path: Path, lock_wait: float | None = None) -> None:
        """A caller that sets no `lock_wait` has time: the whole file is checked first, and healed."""
        self.path = path
        if lock_wait is None:
            heal_if_ours(path)
            lock_wait = LOCK_WAIT_SECONDS
        settle(path)
        check(path, lock_wait)
        with self.explained():
            self.db = Database(sqlite3.connect(path.absolute(), timeout=lock_wait))
            try:
                self._prepare()
                self.file = path.stat()
            except BaseException:
                self.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def moved(self) -> bool:
        """Whether its file has been deleted, renamed or replaced since it was opened."""
        try:
            return not os.path.samestat(self.file, self.path.stat())
        except OSError:
            return True

    def close(self) -> None:
        self.db.close()

    def add(self, record: Record, publish: bool = False) -> None:
        """A record whose id is there already is left as it is."""
        self.add_all([record], publish)

    def add_all(self, records: Iterable[Record], publish: bool = False) -> None:
        """In one transaction."""
        with self._writable(), self.db.conn as connection:
            for record in records:
                if self.insert_capture(record) and publish:
                    connection.execute("INSERT INTO outbox (record_id) VALUES (?)", [record.id])

    def insert(self, record: Record) -> bool:
        """Within the caller's transaction. False when its id is there already."""
        return bool(self.db.conn.execute(_INSERT, vars(record)).rowcount)

    def insert_capture(self, record: Record) -> bool:
        """As `insert`, for a service's record, which may arrive after its clip was recounted."""
        record = replace(record, superseded=False) if record.superseded else record
        if (new := self.insert(record)) and record.clip:
            choose_standing(self.db.conn, record.clip)
        return new

    def prepare_to_collect(self) -> None:
        with self.explained():
            collector_migrations.apply(self.db)

    def add_collected(self, records: Sequence[tuple[Record, str | None]]) -> int:
        """Each with the JSON of the keys that this version does not know. Returns how many were new."""
        with self.transaction() as connection:
            extras = [(record.id, extra) for record, extra in records if extra]
            connection.executemany("INSERT OR IGNORE INTO extra_keys VALUES (?, ?)", extras)
            return sum(self.insert_capture(record) for record, _ in records)

    def rows(self, condition: str, values: Sequence[Any]) -> list[dict[str, Any]]:
        with self.explained():
            rows = self.db.conn.execute(f"SELECT {', '.join(KEYS)} FROM counts WHERE {condition}", values)
            return [dict(zip(KEYS, row, strict=True)) for row in rows]

    def delete_simulated(self, id_prefix: str) -> None:
        with self.transaction() as connection:
            connection.execute(
                "DELETE FROM counts WHERE id GLOB ? AND source = 'simulated'", [f"{id_prefix}*"]
            )

    def recall(self, key: str) -> Any:
        with self.explained():
            return recall(self.db.conn, key)

    def remember(self, key: str, value: Any) -> None:
        with self._writable(), self.db.conn as connection:
            connection.execute("REPLACE INTO state (key, value) VALUES (?, ?)", [key, json.dumps(value)])

    def _prepare(self) -> None:
        self.db.enable_wal()
        self.db.execute("PRAGMA synchronous=FULL")  # a hive's power can go at any moment
        migrations.apply(self.db)

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            with explained(self.path):
                yield
        except DatabaseError as error:
            if error.damaged:  # a running service then heals it at once
                note_damage(self.path, error.cause)
            raise

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Not for the service: a stop signal can come between this one's steps, and leave it open."""
        with self._writable(), self.db.conn as connection:
            yield connection

    def _writable(self) -> AbstractContextManager[None]:
        settle(self.path)
        if self.moved:  # what went into the old file would be lost
            raise Replaced(f"{self.path}: it was healed, moved or deleted while in use; try again")
        return self.explained()
