"""What a database knows of a file before it is counted: its records, and how its hive was counted."""

import ast
import hashlib
import json
from bisect import bisect_right
from collections import defaultdict
from functools import cache, cached_property
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any

from beepi.archive.copies import names_disagree
from beepi.archive.footage import byte_samples, read_footage, stamp
from beepi.archive.names import Named, Naming
from beepi.config.hive_settings import Clock, HiveSettings
from beepi.records import files
from beepi.records.files import CountedFile
from beepi.records.record import Record
from beepi.records.store import Store
from beepi.vision.view import View

_PATTERN_KEY = "pattern"
stored_settings = cache(json.loads)


class Memory:
    """With `forget`, files are still recognised, but only this run's options and names hold."""

    def __init__(self, store: Store, pattern: str | None, hive: str | None, forget: bool) -> None:
        self._store, self._forget = store, forget
        self._hive_given, self._pattern_given = bool(hive or "{hive}" in (pattern or "")), bool(pattern)
        self.naming = Naming(pattern if pattern or forget else store.recall(_PATTERN_KEY), hive)
        if pattern or forget:
            store.remember(_PATTERN_KEY, pattern)
        self.stamps: dict[str, tuple[int, int]] = {}
        self.known: dict[str, list[CountedFile]] = {}
        """By source: the counts of what the file holds now, latest first, perhaps under another path."""
        self.files = [file for file in self._load() if file.status != "failed"]
        self._by_path: defaultdict[str, list[CountedFile]] = defaultdict(list)
        for file in self.files:
            self._by_path[file.path].append(file)
        self._merged = cache(_merged)

    def recall(self, path: Path, source: str, named: Named) -> Named:
        """With the hive and time that the file had, unless an option or a new name changes them."""
        self.stamps[source] = now = stamp(path)
        known = [file for file in self._by_path.get(source, ()) if file[2:4] == now]
        self.known[source] = known = known or self._elsewhere(path, source, named)
        if not known or self._forget:
            return named
        file = known[0]
        if named.hive != file.hive and not self._replaces(named, file, "hive", self._hive_given):
            named = named._replace(hive=file.hive)
        if clock_text(named.clock) != file.clock and not self._replaces(
            named, file, "clock", self._pattern_given
        ):
            named = named._replace(clock=_clock(file.clock))
        return named

    def settings(self, source: str, named: Named, given: HiveSettings) -> HiveSettings:
        """What is not given is as it was for this file, or else for the hive's clip before it."""
        if self._forget:
            return given
        if known := self.known[source]:
            return self._merged(known[0].settings, given)
        if not (history := self._histories.get(named.hive or source.rpartition("/")[0])):
            return given
        before = bisect_right(history, named.clock, key=itemgetter(0)) if named.clock else len(history)
        return self._merged(history[max(0, before - 1)][1], given)

    def _replaces(self, named: Named, file: CountedFile, part: str, is_given: bool) -> bool:
        if not getattr(named, part):
            return False
        was = file.hive if part == "hive" else _clock(file.clock)
        return is_given or not was or getattr(self.naming.read(file.path), part) == was

    def _elsewhere(self, path: Path, source: str, named: Named) -> list[CountedFile]:
        """The counts of the file that this one is a copy of, or was before it was moved or renamed."""
        size, modified = self.stamps[source]
        if not (alike := self._by_size.get(size)):
            return []
        fingerprint = byte_samples(path)[0]
        footage = cache(lambda: read_footage(path))

        def is_origin(file: CountedFile) -> bool:
            here = file._replace(path=source, hive=named.hive or file.hive, clock=clock_text(named.clock))
            has_gone = file.path != source and stamp(file.path) != file[2:4]
            if names_disagree(file, here) and not (has_gone and file.motions):
                return False
            if Path(file.path).name == path.name and file.modified == modified:
                return True  # reading all of an archive that has only moved would take hours
            with self._store.transaction() as connection:
                return (was := files.footage_of(connection, file.record_id)) is None or was == footage()

        same = [file for file in alike if file.fingerprint == fingerprint]
        same.sort(key=lambda file: (file.clock != clock_text(named.clock), Path(file.path).name != path.name))
        origin = next(filter(is_origin, same), None)
        return [file for file in self._by_path[origin.path] if file[2:4] == origin[2:4]] if origin else []

    @cached_property
    def _by_size(self) -> dict[int, list[CountedFile]]:
        by_size = defaultdict(list)
        for file in self.files:
            by_size[file.size].append(file)
        return by_size

    @cached_property
    def _histories(self) -> dict[str, list[tuple[Clock, str]]]:
        """The settings in order of time, by hive; or by folder, for clips without one."""
        histories = defaultdict(list)
        for file in reversed(self.files):
            if not file.superseded:
                histories[file.hive or file.path.rpartition("/")[0]].append(
                    (_clock(file.clock) or (), file.settings)
                )
        return {key: sorted(history, key=itemgetter(0)) for key, history in histories.items()}

    def _load(self) -> list[CountedFile]:
        with self._store.transaction() as connection:
            found = files.counted_files(connection)
            if old := [file for file in found if not file.settings.startswith("{")]:
                records = files.records_by_id(self._store, [file.record_id for file in old])
                for file, record in zip(old, records, strict=True):
                    files.enter_file(connection, _from_0_1_0(file, record))
                found = files.counted_files(connection)
        return sorted(found, key=attrgetter("run"), reverse=True)


def clock_text(clock: Clock | None) -> str | None:
    return str(clock) if clock else None


def _clock(text: str | None) -> Clock | None:
    return ast.literal_eval(text) if text else None


def _merged(stored: str, given: HiveSettings) -> HiveSettings:
    was, now = stored_settings(stored), given.given()
    settings = HiveSettings.parse(was | now)
    settings.sha256 = None if "model" in now else was["sha256"]
    return settings


def _from_0_1_0(file: CountedFile, record: Record) -> CountedFile:
    """The record has its settings, and the hash that it kept tells whether the rate was given."""
    length = record.bee_length if record.bee_length_from == "given" else None
    view = View.parse(length, record.entrance, record.hive_side, record.mask)
    without_rate = repr([float(length or 0), 0.0, record.entrance, record.hive_side, record.mask])
    text = f"{record.model_sha256} {record.tier1} {without_rate} {record.started_at} {record.hive!r}"
    rate_was_given = not record.clip and hashlib.sha256(text.encode()).hexdigest()[:16] != file.settings
    settings = HiveSettings(view, record.fps if rate_was_given else None, None, record.model, record.tier1)
    stored: dict[str, Any] = settings.given() | {"sha256": record.model_sha256}
    return file._replace(settings=json.dumps(stored), run=-1 if record.superseded else 0)
