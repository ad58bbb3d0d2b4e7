"""The files that a count can leave behind. They appear whole or not at all.

FFmpeg is imported where it is used: a Pi camera needs none of it, and it takes much memory.
"""

import csv
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from beepi.counting.destinations import DATABASE, VIDEO, OutputKind, check_destinations, table_kind
from beepi.errors import UsageError
from beepi.sources.base import MAX_FPS, MIN_FPS, Source
from beepi.system.files import os_errors, staged
from beepi.vision.results import Counts, Passage, Sighting, State
from beepi.vision.view import View

_KEPT_IN_MEMORY = 4 << 20
_MOTION_COLUMNS = ("frame", "x", "y", "length", "probability", "direction", "track")
_PASSAGE_COLUMNS = ("frame", "x", "y", "direction", "track")
_TRACK_COLUMNS = ("frame", "track", "x", "y", "state", "length", "probability", "direction")
_DECIMALS = {"x": 1, "y": 1, "length": 1, "probability": 3}
_KINDS = {
    "motions": table_kind("a table of motions", _MOTION_COLUMNS),
    "passages": table_kind("a table of passages", _PASSAGE_COLUMNS),
    "tracks": table_kind("a table of tracks", _TRACK_COLUMNS),
    "annotate": VIDEO,
}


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
    def paths(self) -> list[Path]:
        return [path for path, _ in self.destinations]

    @property
    def destinations(self) -> list[tuple[Path, OutputKind]]:
        return [(path, kind) for option, kind in _KINDS.items() if (path := getattr(self, option))]

    @property
    def need_sightings(self) -> bool:
        return bool(self.motions or self.tracks or self.annotate)

    def write(
        self, source: Source, view: View, spool: "Spool", counts: Counts, progress: Callable[[int], None]
    ) -> None:
        with ExitStack() as stack:
            if self.motions:
                motions = _sighting_rows(spool, counts, "moving")
                _write(stack.enter_context(staged(self.motions)), _MOTION_COLUMNS, motions)
            if self.tracks:
                steps = _sighting_rows(spool, counts, "moving", "still")
                _write(stack.enter_context(staged(self.tracks)), _TRACK_COLUMNS, steps)
            if self.passages:
                passages = map(_row, counts.passages or [])
                _write(stack.enter_context(staged(self.passages)), _PASSAGE_COLUMNS, passages)
            if self.annotate:
                from beepi.counting.annotation import write_annotated

                draft = stack.enter_context(staged(self.annotate))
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


def _write(path: Path, columns: tuple[str, ...], rows: Iterable[dict[str, Any]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def check_fps(fps: float | None) -> None:
    if fps is not None and not MIN_FPS <= fps <= MAX_FPS:
        raise UsageError(f"the frame rate must be from {MIN_FPS} to {MAX_FPS}")


def check_request(clips: Sequence[Path], fps: float | None, outputs: Outputs, database: Path | None) -> None:
    check_fps(fps)
    if outputs.paths and len(clips) > 1:
        raise UsageError(f"--motions, --passages, --tracks and --annotate take one clip, not {len(clips)}")
    check_destinations([*outputs.destinations, *([(database, DATABASE)] if database else [])], clips)


class Spool:
    """Keeps each frame's sightings on disk until the count is over, so that memory stays flat."""

    def __enter__(self) -> Self:
        self._file = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY)
        self._frames = 0
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, _index: int, sightings: list[Sighting]) -> None:
        with os_errors("cannot write a temporary file"):
            pickle.dump(sightings, self._file)
        self._frames += 1

    def clear(self) -> None:
        self._file.seek(0)
        self._frames = 0

    def __iter__(self) -> Iterator[list[Sighting]]:
        """Frame by frame from the first."""
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._frames))
