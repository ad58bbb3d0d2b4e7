"""Pairs a person's counts with the records that now stand for their clips."""

import unicodedata
from collections import defaultdict
from operator import eq
from pathlib import Path
from typing import NamedTuple

from beepi.errors import UsageError
from beepi.records.clip_lookup import every_path, paths_of, standing_for
from beepi.records.reading import Connection, read_only
from beepi.records.record import Record
from beepi.tools.validation.table import Entry


class Pair(NamedTuple):
    record: Record
    measure: str
    own: float
    row: int

    @property
    def hive(self) -> str:
        return self.record.hive or ""


def pair_up(table: Path, entries: list[Entry], database: Path) -> tuple[list[Pair], list[str]]:
    """Also says which counts were left out, and why."""
    pairs: dict[tuple[str, str], Pair] = {}
    left_out = []
    with read_only(database, lengthy=True) as connection:
        by_id = [standing_for(connection, entry.id.lower()) for entry in entries]
        unknown = [entry for entry, found in zip(entries, by_id, strict=True) if not found]
        by_name = _by_name(connection, {_parts(entry.clip)[0] for entry in unknown if entry.clip})
        for entry, found in zip(entries, by_id, strict=True):
            found = _closest(connection, entry, found or by_name[_parts(entry.clip)[0]])
            place = f'row {entry.row}, "{entry.clip or entry.id}"'
            if len(found) > 1:
                raise UsageError(f"{table}: {place}: {len(found)} clips fit; give its folder, hive or id")
            if not found:
                cure = "; save the table as CSV UTF-8" if "\ufffd" in entry.clip else ""
                left_out.append(f"{place}: no such clip in the database{cure}")
                continue
            [record] = found
            for measure, own in entry.counts.items():
                if getattr(record, measure) is None:
                    left_out.append(f"{place}: beepi has no {measure} ({record.reason or 'no entrance'})")
                    continue
                first = pairs.setdefault((record.id, measure), Pair(record, measure, own, entry.row))
                if first.own != own:
                    raise UsageError(
                        f"{table}: rows {first.row} and {entry.row}, column {measure}: "
                        f"{first.own:g} and {own:g} for the same clip; keep one"
                    )
    return [pairs[key] for key in sorted(pairs)], left_out


def _parts(path: str) -> list[str]:
    """The name, then the folders upwards, however the person's computer spells them."""
    return unicodedata.normalize("NFKC", path).lower().replace("\\", "/").split("/")[::-1]


def _by_name(connection: Connection, names: set[str]) -> dict[str, list[Record]]:
    """A name may lack its extension."""
    found: dict[str, list[Record]] = defaultdict(list)
    for path, record_id in every_path(connection) if names else ():
        name = _parts(path.rpartition("/")[2])[0]
        for known in (name, name.rpartition(".")[0]):
            if known in names:
                found[known] += standing_for(connection, record_id)
    return found


def _closest(connection: Connection, entry: Entry, records: list[Record]) -> list[Record]:
    """Files of one name, or of the same bytes, are told apart by their paths and then by their hive."""

    def fit(record: Record) -> tuple[int, bool]:
        shared = max(sum(map(eq, _parts(entry.clip), _parts(path))) for path in paths_of(connection, record))
        return shared, (record.hive or "").lower() == entry.hive.lower()

    fits = {record: fit(record) for record in records}
    best = max(fits.values(), default=None)
    return [record for record in fits if fits[record] == best]
