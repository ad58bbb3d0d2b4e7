"""The tables that `beepi export` writes, as pieces of text."""

import csv
import heapq
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo
from itertools import islice
from typing import Any, NamedTuple

from beepi.records.labels import Labels, label_columns
from beepi.records.periods import DAY_COLUMNS, HOUR_COLUMNS, period_rows
from beepi.records.record import FLAGS, KEYS
from beepi.records.selection import BATCH, Selection

_LAB_COLUMNS = ("Time", "BeeMonitorID", "UpwardMotion", "DownwardMotion", "LateralMotion", "TotalMotion")
_LAB_KEYS = ("started_at", "hive", "upward", "downward", "lateral", "motions")
LAYOUTS = ((*KEYS, "local_time"), DAY_COLUMNS, _LAB_COLUMNS, ("FRAME", "COUNT"))
"""The columns of every table that is exported."""
_LAB_ADDRESS = re.compile(r"\d+_\d+_(\d+)_(\d+)")


class Table(NamedTuple):
    columns: Sequence[str]
    rows: Iterable[tuple]
    flags: Sequence[str] = ()
    """The columns whose 0 and 1 are booleans."""

    def with_labels(self, labels: Labels) -> "Table":
        """A last column for each of the keys that the hives have."""
        if not (names := label_columns(labels)):
            return self
        at, blanks = self.columns.index("hive"), (None,) * len(names)
        cells = {hive: tuple(map(own.get, names)) for hive, own in labels.items()}
        rows = (row + cells.get(row[at], blanks) for row in self.rows)
        return Table((*self.columns, *names), rows, self.flags)

    def as_dicts(self) -> Iterator[dict[str, Any]]:
        for row in self.rows:
            values = dict(zip(self.columns, row, strict=True))
            for key in self.flags:
                if values[key] is not None:
                    values[key] = bool(values[key])
            yield values

    def as_csv(self) -> Iterator[str]:
        return csv_pieces(self.rows, self.columns)

    def as_json_lines(self) -> Iterator[str]:
        from pydantic_core import to_json  # more than twice as fast as the standard library

        return (to_json(values).decode() + "\n" for values in self.as_dicts())


def period_table(selection: Selection, unit: str, zone: tzinfo) -> Table:
    return Table(DAY_COLUMNS if unit == "day" else HOUR_COLUMNS, period_rows(selection, unit, zone))


def record_table(selection: Selection, zone: tzinfo | None) -> Table:
    """With a zone, the local time comes after the record's own keys."""
    if not zone:
        return Table(KEYS, selection.rows(), FLAGS)
    at = KEYS.index("started_at")
    rows = (
        (*row, row[at] and _local(row[at], zone).isoformat("T", "milliseconds")) for row in selection.rows()
    )
    return Table((*KEYS, "local_time"), rows, FLAGS)


def lab_clip_table(selection: Selection, zone: tzinfo) -> Table:
    """The BeePi lab's row per clip, with all hives in one order of time."""
    batch = max(20, BATCH // max(1, len(selection.hives)))  # the merge holds a batch of every hive
    each = [replace(selection, hives=[hive]).rows(_LAB_KEYS, batch) for hive in selection.hives]
    monitors = {hive: _monitor_id(hive) for hive in selection.hives}
    rows = (
        (at and _local(at, zone).isoformat(" ")[:17] + "00", monitors[hive], *counts)
        for at, hive, *counts in heapq.merge(*each, key=lambda row: row[0] or "~")
    )
    return Table(_LAB_COLUMNS, rows)


def lab_frame_pieces(motions: Mapping[int, int], frames: int) -> Iterator[str]:
    """The BeePi lab's row per frame, in which every field is quoted."""
    yield '"FRAME","COUNT"\r\n'
    for frame in range(frames):
        yield f'"{frame}","{motions.get(frame, 0)}"\r\n'


def _monitor_id(hive: str | None) -> str | None:
    address = _LAB_ADDRESS.fullmatch(hive or "")
    return ".".join(address.groups()) if address else hive


def _local(utc: str, zone: tzinfo) -> datetime:
    return datetime.fromisoformat(utc).astimezone(zone)


_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
# One search of the finished text costs far less than a look at each cell. It may cry wolf, but never misses.
_SUSPECT = re.compile(r',(?=[-=+@\t" ])(?:"? *[-=+@\t]|" *[\r\n])')
_PIECE_ROWS = 200


def csv_pieces(rows: Iterable[Sequence[Any]], columns: Sequence[str] = KEYS) -> Iterator[str]:
    """None is empty, and text that would run as a formula gets a ' first."""
    yield _text([map(_inert, columns)])
    rest = iter(rows)
    while piece := list(islice(rest, _PIECE_ROWS)):
        text = _text(piece)
        if _SUSPECT.search("," + text.replace("\r\n", "\r,")):
            text = _text(map(_inert, row) for row in piece)
        yield text


def _text(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value
