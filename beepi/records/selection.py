"""The rows that a download or an export asks for, read a batch at a time.

Each batch has a connection of its own: a slow reader that held one would keep a writer from folding its log.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

from beepi.records.queries import COUNTED, bound
from beepi.records.reading import has_table, read_only
from beepi.records.record import KEYS

Columns = list[Sequence[Any]]
"""Some rows, column by column."""
BATCH = 1000
_ONE_IN, _LEAST_SAMPLE = 50, 10
_EVERY_ROW = "(SELECT rowid AS position, * FROM counts)"
_TIMED = "(started_at, position) > (:at, :position) AND started_at < :end ORDER BY started_at, position"
_UNTIMED = "started_at IS NULL AND position > :position ORDER BY position"


@dataclass(frozen=True)
class Selection:
    database: Path
    hives: Sequence[str | None]
    span: tuple[int, int] | None = None
    """In Unix seconds, without its end. None also takes the rows that have no time."""
    superseded: bool = False

    @property
    def bounds(self) -> tuple[str, str]:
        return (bound(self.span[0]), bound(self.span[1])) if self.span else ("", "~")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with read_only(self.database) as connection:
            connection.row_factory = None  # plain tuples are faster
            yield connection

    def rows(self, keys: Sequence[str] = KEYS, size: int = BATCH) -> Iterator[tuple]:
        return (row for columns in self.batches(keys, size) for row in zip(*columns, strict=True))

    def batches(self, keys: Sequence[str] = KEYS, size: int = 2 * BATCH) -> Iterator[Columns]:
        """Hive by hive, in order of time. Those with no time come last."""
        start, end = self.bounds
        for hive in self.hives:
            for part in [_TIMED] if self.span else [_TIMED, _UNTIMED]:
                choice = f"WHERE hive IS :hive AND {part} LIMIT {size}"
                values, is_full = {"hive": hive, "at": start, "position": -1, "end": end}, True
                while is_full and (batch := self._fetch([*keys, "started_at"], choice, values)):
                    yield [batch[key] for key in keys]
                    values["at"], values["position"] = batch["started_at"][-1], batch["position"][-1]
                    is_full = len(batch["position"]) == size

    def _fetch(self, keys: list[str], choice: str, values: dict[str, Any]) -> dict[str, Sequence]:
        """Most keys have one value in nearly every row, and to compare costs a fifth as much as to fetch."""
        with self.reading() as connection:
            connection.execute("PRAGMA cache_size = 32")  # few pages are read twice
            connection.execute("BEGIN")
            if not has_table(connection, "counts"):
                return {}
            usual = _usual(connection, keys, choice, values)
            varying = [key for key in dict.fromkeys([*keys, "position"]) if key not in usual]
            is_usual = " AND ".join(["1", *(f"{key} IS :usual_{key}" for key in usual)])
            table = _EVERY_ROW if self.superseded else COUNTED
            query = f"SELECT {', '.join(varying)}, iif({is_usual}, 0, 1) FROM {table} {choice}"
            values = values | {f"usual_{key}": value for key, value in usual.items()}
            if not (rows := connection.execute(query, values).fetchall()):
                return {}
            *columns, are_odd = zip(*rows, strict=True)
            filled = {key: [value] * len(rows) for key, value in usual.items()}
            query = f"SELECT {', '.join(usual)} FROM counts WHERE rowid = ?"
            for place, position in compress(enumerate(columns[-1]), are_odd):
                for key, value in zip(usual, connection.execute(query, [position]).fetchone(), strict=True):
                    filled[key][place] = value
        return filled | dict(zip(varying, columns, strict=True))


def _usual(connection: sqlite3.Connection, keys: list[str], choice: str, values: dict) -> dict[str, Any]:
    """What a sample of the chosen rows agrees on. Only the speed depends on the draw."""
    query = f"""SELECT {", ".join(keys)} FROM counts WHERE rowid IN (
        SELECT position FROM (SELECT position FROM {_EVERY_ROW} {choice}) WHERE random() % {_ONE_IN} = 0)"""
    if len(sample := connection.execute(query, values).fetchall()) < _LEAST_SAMPLE:
        return {}
    columns = zip(keys, zip(*sample, strict=True), strict=True)
    return {key: column[0] for key, column in columns if len(set(column)) == 1}
