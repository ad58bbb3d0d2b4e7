"""The files that a count can leave behind. They appear whole or not at all.

FFmpeg is imported where it is used: a Pi camera needs none of it, and it takes much memory.
"""

import csv
import gzip
import io
import pickle
import tempfile
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from beepi.counting.destinations import DATABASE, VIDEO, OutputKind, check_destinations, table_kind
from beepi.errors import UsageError
from beepi.sources.base import MAX_FPS, MIN_FPS, Source
from beepi.system.files import os_errors, staged
from beepi.vision.frame import Frame
from beepi.vision.results import Counts, Passage, Sighting, State
from beepi.vision.view import View

_KEPT_IN_MEMORY = 4 << 20
_EVENT_COLUMNS = {
    "motions": ("frame", "x", "y", "length", "probability", "direction", "track"),
    "passages": ("frame", "x", "y", "direction", "track"),
    "tracks": ("frame", "track", "x", "y", "state", "length", "probability", "direction"),
}
COLUMNS = {table: (*columns, "hive", "clip", "time") for table, columns in _EVENT_COLUMNS.items()}
_DECIMALS = {"x": 1, "y": 1, "length": 1, "probability": 3}
_KINDS = {table: table_kind(f"a table of {table}", COLUMNS[table]) for table in COLUMNS} | {"annotate": VIDEO}

Events = dict[str, bytes]
"""By table, a clip's rows as gzipped CSV. They end in their frame's seconds, not hive, clip and time."""


@dataclass(frozen=True)
class Outputs:
    motions: Path | None = None
    passages: Path | None = None
    annotate: Path | None = None
    show_rejected: bool = False
    tracks: Path | None = None

    def __post_init__(self) -> None:
        if self.show_rejected and not self.annotate:
            raise UsageError("--show-rejected needs --annotate")

    @property
    def tables(self) -> dict[str, Path]:
        return {table: path for table in COLUMNS if (path := getattr(self, table))}

    @property
    def destinations(self) -> list[tuple[Path, OutputKind]]:
        return [(path, kind) for option, kind in _KINDS.items() if (path := getattr(self, option))]

    @property
    def need_sightings(self) -> bool:
        return bool(self.motions or self.tracks or self.annotate)

    def events(self, spool: "Spool", counts: Counts) -> Events:
        """Not written here: a table can hold many clips, and a cluster's worker may not see its folder."""
        rows = {
            "motions": _sighting_rows(spool, counts, "moving"),
            "passages": map(_row, counts.passages or []),
            "tracks": _sighting_rows(spool, counts, "moving", "still"),
        }
        return {table: _packed(rows[table], _EVENT_COLUMNS[table], spool.times) for table in self.tables}

    def write(
        self, source: Source, view: View, spool: "Spool", counts: Counts, progress: Callable[[int], None]
    ) -> None:
        if self.annotate:
            from beepi.counting.annotation import write_annotated

            with staged(self.annotate) as draft:
                write_annotated(
                    draft, source, view, counts.in_hindsight(spool), counts, progress, self.show_rejected
                )


NO_OUTPUTS = Outputs()


def _sighting_rows(spool: "Spool", counts: Counts, *states: State) -> Iterator[dict[str, Any]]:
    for frame, sightings in enumerate(counts.in_hindsight(spool)):
        for seen in sightings:
            if seen.state in states and seen.track is not None:
                yield _row(seen) | {"frame": frame, "track": counts.track_ids.get(seen.track, seen.track)}


def _row(event: Sighting | Passage) -> dict[str, Any]:
    row = event._asdict()
    return row | {key: f"{row[key]:.{decimals}f}" for key, decimals in _DECIMALS.items() if key in row}


def _packed(rows: Iterable[dict[str, Any]], columns: tuple[str, ...], times: Sequence[float]) -> bytes:
    with gzip.open(packed := io.BytesIO(), "wt", compresslevel=1, encoding="utf-8", newline="") as file:
        lines = ([*map(row.get, columns), f"{times[row['frame']]:.3f}"] for row in rows)
        csv.writer(file, lineterminator="\n").writerows(lines)
    return packed.getvalue()


def check_fps(fps: float | None) -> None:
    if fps is not None and not MIN_FPS <= fps <= MAX_FPS:
        raise UsageError(f"the frame rate must be from {MIN_FPS} to {MAX_FPS}")


def check_request(clips: Sequence[Path], fps: float | None, outputs: Outputs, database: Path | None) -> None:
    check_fps(fps)
    if outputs.annotate and len(clips) > 1:
        raise UsageError(f"--annotate takes one clip, not {len(clips)}")
    check_destinations([*outputs.destinations, *([(database, DATABASE)] if database else [])], clips)


class Spool:
    """Keeps each frame's sightings on disk until the count is over, so that memory stays flat."""

    def __enter__(self) -> Self:
        self._file = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY)
        self._frames = 0
        self.times = array("d")
        """Of each frame, in seconds since the first."""
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, _index: int, sightings: list[Sighting]) -> None:
        with os_errors("cannot write a temporary file"):
            pickle.dump(sightings, self._file)
        self._frames += 1

    def timing(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        for frame in frames:
            self.times.append(frame.time)
            yield frame

    def clear(self) -> None:
        self._file.seek(0)
        del self.times[:]
        self._frames = 0

    def __iter__(self) -> Iterator[list[Sighting]]:
        """Frame by frame from the first."""
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._frames))
