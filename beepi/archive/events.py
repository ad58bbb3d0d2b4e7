"""The tables of motions, passages and tracks, over any number of clips."""

import gzip
import io
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Self

from beepi.counting.outputs import COLUMNS, Events
from beepi.records.record import Record
from beepi.system.clock import time_text
from beepi.system.files import os_errors, staged


class EventTables:
    """Events wait on disk, since clips finish in any order, and only the end tells which copies count."""

    def __init__(self, paths: dict[str, Path]) -> None:
        self._paths = paths
        self._places: dict[str, int] = {}

    def __enter__(self) -> Self:
        if self._paths:
            self._folder = next(iter(self._paths.values())).resolve().parent  # /tmp may be memory
            with os_errors(self._folder):
                self._file = tempfile.TemporaryFile(dir=self._folder)
        return self

    def __exit__(self, *_: object) -> None:
        if self._paths:
            with suppress(OSError):  # a full disk has been reported
                self._file.close()

    def add(self, source: str, record: Record, events: Events) -> None:
        with os_errors(self._folder):
            self._places[source] = self._file.tell()
            pickle.dump((record, events), self._file)
            self._file.flush()

    def kept(self, sources: Iterable[str]) -> Iterator[tuple[Record, Events]]:
        for source in filter(self._places.__contains__, sources):
            self._file.seek(self._places[source])
            yield pickle.load(self._file)

    def write(self, clips: Iterable[tuple[Record, Events]]) -> None:
        """Earlier files stay if no clip could be read."""
        if not self._places:
            return
        with ExitStack() as stack:
            files = {}
            for table, path in self._paths.items():
                draft = stack.enter_context(staged(path))
                files[table] = stack.enter_context(draft.open("w", encoding="utf-8", newline=""))
                files[table].write(",".join(COLUMNS[table]) + "\n")
            for record, events in clips:
                for table, packed in events.items():
                    with os_errors(self._paths[table]):
                        files[table].writelines(_lines(record, packed))


def _lines(record: Record, packed: bytes) -> Iterator[str]:
    from beepi.records.table import csv_cell  # it loads the database's modules

    names = f"{csv_cell(record.hive)},{csv_cell(record.source)}"
    start = datetime.fromisoformat(record.started_at) if record.started_at else None

    @lru_cache(maxsize=1)
    def ending(seconds: str) -> str:
        return f",{names},{time_text(start + timedelta(seconds=float(seconds))) if start else ''}\n"

    with gzip.open(io.BytesIO(packed), "rt", encoding="utf-8") as lines:
        for line in lines:
            event, _, seconds = line.rpartition(",")
            yield event + ending(seconds)
