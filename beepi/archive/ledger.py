"""Which clips are counted with which settings, and which record stands for each recording."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from beepi.archive.copies import Copy, is_better, may_be_copies, same_name, same_recording
from beepi.archive.footage import byte_samples, read_footage, stamp
from beepi.archive.memory import Memory, clock_text, stored_settings
from beepi.archive.plan import Clip
from beepi.config.hive_settings import HiveSettings
from beepi.counting.bearings import Placement
from beepi.records import files
from beepi.records.files import Connection, CountedFile, Footage
from beepi.records.labels import Labels, read_labels, save_labels
from beepi.records.record import Record
from beepi.records.standing import choose_standing, set_superseded
from beepi.records.store import Store
from beepi.records.view_pictures import add_picture, pictured_views

_COUNTING = {"sha256": "model", "fps": "frame rate", "bee_length": "bee length", "hive_side": "hive side"}
_COUNTING |= {"tier1": "tier 1", "entrance": "entrance", "mask": "mask"}
"""The settings that a count depends on, as users know them."""


class Ledger:
    def __init__(self, store: Store, memory: Memory) -> None:
        self.store, self.memory = store, memory
        self._run = 1 + max([2, *(file.run for file in memory.files)])
        self._relabelled: set[str] = set()
        self._replaced: Counter[str] = Counter()
        self._clashes: dict[str, str] = {}
        """By record, a file that another has taken the name of."""

    def finished(self, clips: Sequence[Clip], text: Callable[[HiveSettings], str]) -> dict[str, CountedFile]:
        """By source, the counts with the clip's settings. These now stand, under the clip's hive and time."""
        done, labelled = {}, set()
        with self.store.transaction() as connection:
            for clip in clips:
                if not (known := self.memory.known[clip.source]):
                    continue
                settings = text(clip.settings)
                if (known[0].path, known[0].modified) != (clip.source, self.memory.stamps[clip.source][1]):
                    self._follow(connection, clip, known)
                if not (file := next((f for f in known if not _changes(f.settings, settings)), None)):
                    continue
                now = self._as_now(clip, file, settings)
                if file.record_id in labelled:  # a copy earlier in this run has the say
                    now = now._replace(hive=file.hive, started_at=file.started_at)
                elif (now.hive, now.started_at) != (file.hive, file.started_at):
                    files.label(connection, now.record_id, now.hive, now.started_at)
                    self._relabelled.add(now.record_id)
                labelled.add(file.record_id)
                if file is not known[0]:
                    self._replaced[_changes(known[0].settings, settings)] += 1
                    now = now._replace(run=self._run)
                if now.run <= 0:  # from 0.1.0, which chose among copies by their names alone
                    now = now._replace(run=1 if file.superseded else 2)
                if now != file:
                    self._enter(connection, clip, now)
                done[clip.source] = now
        return done

    def add(self, clip: Clip, settings: str, record: Record, footage: Footage | None) -> Record:
        """The record as stored. It replaces the file's earlier failures."""
        identity = clip.source, record.id, *self.memory.stamps[clip.source], *byte_samples(clip.path)
        counted = {key: getattr(record, key) for key in files.RECORD_KEYS}
        file = CountedFile(*identity, clock_text(clip.clock), settings, self._run, **counted)
        with self.store.transaction() as connection:
            if (known := self.memory.known[clip.source]) and record.status != "failed":
                was = known[0]
                file = file._replace(
                    started_at=self._as_now(clip, was, settings).started_at or record.started_at
                )
                settled = "settled bee length" if was.bee_length != record.bee_length else "settled entrance"
                unchanged = "way of counting" if was.revision != record.revision else settled
                self._replaced[_changes(was.settings, settings) or unchanged] += 1
            files.drop_failures(connection, clip.source)
            if record.status != "failed":
                files.drop_placed(connection, clip.source)
            self.store.insert(record)
            files.label(connection, record.id, file.hive, file.started_at)
            if footage:
                files.enter_footage(connection, record.id, footage)
            self._enter(connection, clip, file)
        return next(self.records([record.id]))

    def placements(self) -> dict[str, Placement]:
        """By source, where the files look that an earlier run has counted or looked at."""
        latest = {source: known[0] for source, known in self.memory.known.items() if known}
        found = {
            source: Placement(f.view, f.camera_shift)
            for source, f in latest.items()
            if f.view and f.camera_shift
        }
        with self.store.transaction() as connection:
            for source, (size, modified, *placement) in files.placed_files(connection).items():
                if self.memory.stamps.get(source) == (size, modified):
                    found[source] = Placement(*placement)
        return found

    def note(self, placements: dict[str, Placement], state: dict[str, list]) -> None:
        noted = {
            source: [*self.memory.stamps[source], *placement] for source, placement in placements.items()
        }
        with self.store.transaction() as connection:
            files.enter_placed(connection, noted, state)

    def records(self, ids: Sequence[str]) -> Iterator[Record]:
        return files.records_by_id(self.store, ids)

    def relabel(self, labels: Labels) -> Labels:
        """Gives those of all hives."""
        save_labels(self.store, labels)
        with self.store.transaction() as connection:
            return read_labels(connection)

    def pictured(self) -> set[tuple[str | None, str | None]]:
        """The hives and views that have a picture."""
        return pictured_views(self.store)

    def add_picture(self, record: Record, jpeg: bytes) -> None:
        add_picture(self.store, record.id, jpeg)

    def row_of_the_box(self, clip: Clip) -> dict | None:
        return files.row_of_the_box(self.store, clip.name) if clip.kept else None

    def notices(self) -> Iterator[str]:
        """What this run did to earlier counts."""
        if self._relabelled:
            yield f"changed the hive or time of {_counts(len(self._relabelled))}"
        for changes, number in self._replaced.items():
            yield f"replaced {_counts(number)} made with another {changes}"
        for path in sorted(set(self._clashes.values())):
            yield f"{path}: another recording has the same hive, time and name; both count"
        with self.store.transaction() as connection:
            twins = files.twins(connection, self._run)
        for one, other in twins:
            yield f"{one} and {other} have the same bytes, but their names set them apart; both count"

    def _as_now(self, clip: Clip, file: CountedFile, settings: str) -> CountedFile:
        """The time stays unless its zone or clock changed: 0.1.0 kept no zone, and a box knows better."""
        clock, started_at = clock_text(clip.clock), file.started_at
        if settings != file.settings or clock != file.clock or not started_at:
            has_moved = clip.settings.timezone != stored_settings(file.settings).get("timezone")
            if not started_at or (has_moved and clock and not clip.kept) or file.clock not in (None, clock):
                started_at = clip.started_at
        modified = self.memory.stamps[clip.source][1]
        return file._replace(
            path=clip.source,
            modified=modified,
            clock=clock,
            settings=settings,
            hive=clip.hive,
            started_at=started_at,
        )

    def _follow(self, connection: Connection, clip: Clip, known: list[CountedFile]) -> None:
        """Gives a moved or copied file the counts of its origin."""
        if stamp(known[0].path) != known[0][2:4] and known[0].clock != clock_text(clip.clock):
            files.drop_files(connection, known)  # the time in its old name no longer holds
        for file in known:
            here = file._replace(path=clip.source, modified=self.memory.stamps[clip.source][1])
            files.enter_file(connection, here._replace(clock=clock_text(clip.clock)))

    def _enter(self, connection: Connection, clip: Clip, file: CountedFile) -> None:
        """Each copy is weighed against this one alone, so that a scrap cannot join two recordings."""
        files.enter_file(connection, file)
        found = files.possible_copies(connection, file)
        others = [
            _copy(connection, f) for f in found if f.record_id != file.record_id and may_be_copies(file, f)
        ]
        this = best = _copy(connection, file) if others else Copy(file, None)
        superseded = {}
        for other in others:
            if not same_recording(this, other):
                if same_name(file, other.file) and not other.file.superseded:
                    self._clashes[other.file.record_id] = file.path
            elif not is_better(other, this):
                superseded[other.file.record_id] = True
            elif is_better(other, best):
                best = other
        set_superseded(connection, superseded | {file.record_id: True} | {best.file.record_id: False})
        named = [c.file for c in (this, *others) if c.file.started_at and same_recording(this, c)]
        if named and not (best.file.started_at or best.file.clock):  # a lesser copy's name tells when it was
            files.label(connection, best.file.record_id, best.file.hive or named[0].hive, named[0].started_at)
        if clip.kept:
            choose_standing(connection, clip.name)


def _copy(connection: Connection, file: CountedFile) -> Copy:
    """0.1.0 kept no digests, so they are read when they are first needed."""
    footage = files.footage_of(connection, file.record_id)
    is_missing = not footage and file.status != "failed" and stamp(file.path) == file[2:4]
    if is_missing and (footage := read_footage(Path(file.path))):
        files.enter_footage(connection, file.record_id, footage)
    return Copy(file, footage)


@cache
def _changes(before: str, after: str) -> str:
    was, now = json.loads(before), json.loads(after)
    return " and ".join(name for key, name in _COUNTING.items() if was.get(key) != now.get(key))


def _counts(number: int) -> str:
    return f"{number} earlier count{'s' if number > 1 else ''}"
