"""The tables that `beepi export` writes."""

import heapq
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime, tzinfo

from beepi.records.periods import DAY_COLUMNS, HOUR_COLUMNS, period_rows
from beepi.records.record import FLAGS, KEYS
from beepi.records.selection import BATCH, Selection
from beepi.records.table import Table

_LAB_COLUMNS = ("Time", "BeeMonitorID", "UpwardMotion", "DownwardMotion", "LateralMotion", "TotalMotion")
_LAB_KEYS = ("started_at", "hive", "upward", "downward", "lateral", "motions")
LAYOUTS = ((*KEYS, "local_time"), DAY_COLUMNS, _LAB_COLUMNS, ("FRAME", "COUNT"))
"""The columns of every table that is exported."""
_LAB_ADDRESS = re.compile(r"\d+_\d+_(\d+)_(\d+)")


def period_table(selection: Selection, unit: str, zone: tzinfo) -> Table:
    return Table.of_rows(DAY_COLUMNS if unit == "day" else HOUR_COLUMNS, period_rows(selection, unit, zone))


def record_table(selection: Selection, zone: tzinfo | None) -> Table:
    """With a zone, the local time comes after the record's own keys."""
    if not zone:
        return Table(KEYS, selection.batches(), FLAGS)
    times = KEYS.index("started_at")
    batches = (
        [*columns, [at and _local(at, zone).isoformat("T", "milliseconds") for at in columns[times]]]
        for columns in selection.batches()
    )
    return Table((*KEYS, "local_time"), batches, FLAGS)


def lab_clip_table(selection: Selection, zone: tzinfo) -> Table:
    """The BeePi lab's row per clip, with all hives in one order of time."""
    batch = max(20, 10 * BATCH // max(1, len(selection.hives)))  # the merge holds a batch of every hive
    each = [replace(selection, hives=[hive]).rows(_LAB_KEYS, batch) for hive in selection.hives]
    monitors = {hive: _monitor_id(hive) for hive in selection.hives}
    rows = (
        (at and _local(at, zone).isoformat(" ")[:17] + "00", monitors[hive], *counts)
        for at, hive, *counts in heapq.merge(*each, key=lambda row: row[0] or "~")
    )
    return Table.of_rows(_LAB_COLUMNS, rows)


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
