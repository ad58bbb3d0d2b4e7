"""`beepi.read()`, and the choice of rows that it shares with `beepi export`."""

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from pathlib import Path
from typing import Any

from beepi.errors import UsageError
from beepi.records.export import period_table, record_table
from beepi.records.labels import read_labels
from beepi.records.queries import every_hive_name, list_hives
from beepi.records.reading import check_has_counts, read_only
from beepi.records.selection import Selection
from beepi.records.table import Table
from beepi.system.clock import find_zone

_EARLIEST, _LATEST = datetime(1000, 1, 1), datetime(9000, 1, 1)


def read(
    db: str | os.PathLike[str],
    *,
    by: str | None = None,
    hive: str | Iterable[str] = (),
    first: date | str | None = None,
    last: date | str | None = None,
    timezone: str | None = None,
    superseded: bool = False,
) -> list[dict[str, Any]]:
    """The rows of `beepi export`, which `pandas.DataFrame` takes: records, or totals `by` "hour" or "day".

    `first` and `last` are its --from and --to, and `superseded` is --all.
    """
    hives = [hive] if isinstance(hive, str) else list(hive)
    request = Request(Path(db).expanduser(), hives, first, last, by, timezone, superseded)
    notices: list[str] = []
    selection = request.selection(notices.append)
    for notice in notices:
        warnings.warn(notice, stacklevel=2)
    return list(request.table(selection).as_dicts())


@dataclass(frozen=True)
class Request:
    database: Path
    hive: Sequence[str]
    first: date | str | None
    last: date | str | None
    by: str | None
    timezone: str | None
    superseded: bool

    def __post_init__(self) -> None:
        if self.by not in (None, "hour", "day"):
            raise UsageError(f'--by is "hour" or "day", not {self.by!r}')
        if self.by and self.superseded:
            raise UsageError("--all does not go with --by, since a clip would count twice")

    @property
    def zone(self) -> tzinfo:
        return UTC if self.timezone is None else find_zone(self.timezone)

    def table(self, selection: Selection) -> Table:
        with read_only(self.database) as connection:
            labels = read_labels(connection)
        if self.by:
            return period_table(selection, self.by, self.zone).with_labels(labels)
        return record_table(selection, self.zone if self.timezone else None).with_labels(labels)

    def selection(self, notify: Callable[[str], None]) -> Selection:
        span = self._span(self.zone)
        check_has_counts(self.database)
        with read_only(self.database) as connection:
            untimed = {hive.name: hive.untimed for hive in list_hives(connection)}
            if self.superseded:  # a recount may have moved every clip to another hive
                for name in every_hive_name(connection):
                    untimed.setdefault(name, 0)
        hives = list(dict.fromkeys(name or None for name in self.hive) or untimed)
        for name in hives:
            if name not in untimed:
                some = ", ".join(f'"{known or ""}"' for known in list(untimed)[:10]) or "none"
                raise UsageError(f'{self.database} has no hive "{name or ""}"; among its hives: {some}')
        if span and (left_out := sum(untimed[name] for name in hives)):
            notify(
                f"records left out for having no time: {left_out:,}; "
                "without --from and --to they are included"
            )
        return Selection(self.database, hives, span, self.superseded)

    def _span(self, zone: tzinfo) -> tuple[int, int] | None:
        if not self.first and not self.last:
            return None
        first, last = _midnight(self.first or _EARLIEST), _midnight(self.last or _LATEST)
        if first > last:
            raise UsageError("--from is later than --to")
        start, end = (int(day.replace(tzinfo=zone).timestamp()) for day in (first, last + timedelta(days=1)))
        return start, end


def _midnight(day: date | str) -> datetime:
    try:
        midnight = datetime.combine(date.fromisoformat(day) if isinstance(day, str) else day, time())
    except (TypeError, ValueError):
        raise UsageError(f"a day is a date, or text such as 2027-06-01, not {day!r}") from None
    return min(max(midnight, _EARLIEST), _LATEST)
