"""Which files are counted with which settings, so that a rerun can skip them."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from operator import eq
from pathlib import Path

from beepi.archive.jobs import Recipe
from beepi.archive.plan import Clip
from beepi.records import files
from beepi.records.files import CountedFile
from beepi.records.record import Record
from beepi.records.standing import RecordingNames
from beepi.records.store import Store

_SAMPLE_BYTES = 1 << 16


class Ledger:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._stamps: dict[str, tuple[int, int]] = {}

    def finished(self, clips: Sequence[Clip], recipe: Recipe) -> dict[str, str]:
        """The id of each clip's record, by source, where file and settings are the same. These now count."""
        by_path: defaultdict[str, list[CountedFile]] = defaultdict(list)
        by_size: defaultdict[tuple[str, int], list[CountedFile]] = defaultdict(list)
        done, failed, superseded, moved = {}, set(), set(), []
        for entry, status, is_superseded in files.counted_files(self.store):
            by_path[entry.path].append(entry)
            by_size[entry.path.rpartition("/")[2], entry.size].append(entry)
            if status == "failed":
                failed.add(entry.record_id)
            elif is_superseded:
                superseded.add(entry.record_id)
        for clip in clips:
            self._stamps[clip.source] = stamp = _stamp(clip.path)
            if not (entries := [entry for entry in by_path.get(clip.source, ()) if entry[2:4] == stamp]):
                moved += (entries := self._recognise(clip, by_size.get((clip.name, stamp[0]), [])))
            settings = settings_key(clip, recipe)
            for entry in entries:
                if entry.settings == settings and entry.record_id not in failed:
                    done[clip.source] = entry.record_id
        files.enter_files(self.store, moved)
        self.prefer((clip, done[clip.source]) for clip in clips if done.get(clip.source) in superseded)
        return done

    def records(self, ids: Sequence[str]) -> Iterator[Record]:
        return files.records_by_id(self.store, ids)

    def row_of_the_box(self, clip: Clip) -> dict | None:
        return files.row_of_the_box(self.store, clip.name) if clip.kept else None

    def add(self, clip: Clip, recipe: Recipe, record: Record) -> Record:
        """The record as stored."""
        identity = clip.source, clip.capture, *self._stamps[clip.source], _fingerprint(clip.path)
        entry = CountedFile(*identity, settings_key(clip, recipe), record.id)
        files.add_count(self.store, record, entry, _names(clip))
        return next(self.records([record.id]))

    def prefer(self, choices: Iterable[tuple[Clip, str]]) -> None:
        files.prefer(self.store, ((_names(clip), record_id) for clip, record_id in choices))

    def _recognise(self, clip: Clip, alike: list[CountedFile]) -> list[CountedFile]:
        """The entries of a file that was moved or mounted elsewhere, made anew for this path."""
        if any(entry.path == clip.source for entry in alike):  # a new date can mean an edit anywhere in it
            return []
        alike = [
            entry
            for entry in alike
            if (clip.capture and entry.capture == clip.capture) or _has_moved(Path(entry.path), clip.path)
        ]
        fingerprint = _fingerprint(clip.path) if alike else None
        same = [entry for entry in alike if entry.fingerprint == fingerprint]
        origin = min(same, key=lambda entry: -_shared_tail(entry.path, clip.source), default=None)
        modified = self._stamps[clip.source][1]
        return [
            e._replace(path=clip.source, modified=modified) for e in same if origin and e.path == origin.path
        ]


def settings_key(clip: Clip, recipe: Recipe) -> str:
    return hashlib.sha256(
        f"{recipe.sha256} {recipe.tier1} {clip.settings.text} {clip.started_at} {clip.hive!r}".encode()
    ).hexdigest()[:16]


def _names(clip: Clip) -> RecordingNames:
    return RecordingNames(clip.source, clip.capture, clip.name if clip.kept else None)


def _stamp(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime_ns


def _has_moved(old: Path, new: Path) -> bool:
    try:
        return old.samefile(new)
    except OSError:
        return True


def _shared_tail(one: str, other: str) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, reversed(one), reversed(other))))


def _fingerprint(path: Path) -> str | None:
    """Of both ends of the file: reading a whole archive would take hours."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            head = file.read(_SAMPLE_BYTES)
            file.seek(max(0, file.seek(0, os.SEEK_END) - _SAMPLE_BYTES))
            return hashlib.sha256(head + file.read()).hexdigest()[:32]
    except OSError:
        return None
