"""Totals by the hour or day of a time zone, with how much footage is behind each."""

from collections.abc import Callable, Iterator
from datetime import datetime, tzinfo

from beepi.records.day_totals import COLUMNS as ESTIMATE_COLUMNS
from beepi.records.day_totals import day_totals
from beepi.records.queries import COUNTED, MEAN_MOVING, PASSAGE_FOOTAGE, SIMULATED, bound
from beepi.records.selection import BATCH, Selection

_QUARTER = 900  # every zone's offset, and every change of it, is a whole number of these
_SAME_PERIOD: dict[str, Callable[[datetime], object]] = {
    "hour": lambda local: (local.hour, local.utcoffset()),
    "day": datetime.date,
}
_FOOTAGE = "total(seconds) FILTER (WHERE motions NOT NULL)"
# sum() of nothing is null, and so are the counts of a period without footage.
_FIGURES = {
    "captures": "count(*)",
    "counted": "count(motions)",
    **{status: f"sum(status = '{status}')" for status in ("partial", "dark", "failed")},
    "seconds": f"round({_FOOTAGE}, 3)",
    "coverage": f"round({_FOOTAGE} / :length, 8)",
    "moving_bees": f"round({MEAN_MOVING}, 6)",
    **{key: f"sum({key})" for key in ("motions", "upward", "downward", "lateral", "bees_in", "bees_out")},
    "passage_seconds": f"round({PASSAGE_FOOTAGE}, 3)",
    "clock_not_set": "sum(clock_synced IS 0)",
    "simulated": f"sum({SIMULATED})",
    "models": "group_concat(DISTINCT model) FILTER (WHERE motions NOT NULL)",
    "fps_guessed": "count(motions) FILTER (WHERE fps_guessed)",
    "revisions": "group_concat(DISTINCT revision) FILTER (WHERE motions NOT NULL)",
    "blind": "sum(status = 'blind')",
}
_MAKING = {
    "views": "view",
    "bee_lengths": "round(bee_length, 1)",
    "model_sha256s": "model_sha256",
    "versions": "version",
}
"""What made the counts. With the models and revisions, a change in these can change a count."""
_FIGURES |= {
    name: f"group_concat(DISTINCT {key}) FILTER (WHERE motions NOT NULL)" for name, key in _MAKING.items()
}
_TOTAL_COLUMNS = ("hive", "start", "period_seconds", *_FIGURES)
_COMPARED = {name: _TOTAL_COLUMNS.index(name) for name in ("revisions", *_MAKING)}
HOUR_COLUMNS = (*_TOTAL_COLUMNS, "changed")
DAY_COLUMNS = (*HOUR_COLUMNS, *ESTIMATE_COLUMNS)

_OWN = f"FROM {COUNTED} WHERE hive IS :hive"
_NEXT = f"""SELECT CAST(strftime('%s', substr(started_at, 1, 19)) AS INTEGER) {_OWN}
    AND started_at >= :after AND started_at < :last ORDER BY started_at LIMIT 1"""
_TOTALS = f"SELECT :hive, :label, :length, {', '.join(_FIGURES.values())} {_OWN}"
_TIMED = f"{_TOTALS} AND started_at >= :start AND started_at < :after"
_UNTIMED = f"{_TOTALS} AND started_at IS NULL HAVING count(*)"


def period_around(when: int, unit: str, zone: tzinfo | None) -> tuple[int, int]:
    """Found by walking, since a day can have 23 or 25 hours, and no midnight. None is the local zone."""

    def period(moment: int) -> object:
        return _SAME_PERIOD[unit](datetime.fromtimestamp(moment, zone))

    start = when // _QUARTER * _QUARTER
    end, this = start + _QUARTER, period(start)
    while period(start - _QUARTER) == this:
        start -= _QUARTER
    while period(end) == this:
        end += _QUARTER
    return start, end


def period_rows(selection: Selection, unit: str, zone: tzinfo) -> Iterator[tuple]:
    """A row for each period that has a record, and one without a start for the records that have no time."""
    (first, last), by_day = selection.bounds, unit == "day"
    for hive in selection.hives:
        values: dict[str, object] = {"hive": hive, "after": first, "last": last}
        more = True
        before: dict[str, set[str]] = {}
        while more:
            rows: list[tuple] = []
            with selection.reading() as connection:
                while len(rows) < BATCH and (more := connection.execute(_NEXT, values).fetchone()):
                    start, end = period_around(more[0], unit, zone)
                    label = datetime.fromtimestamp(start, zone).isoformat()
                    values.update(label=label, length=end - start, start=bound(start), after=bound(end))
                    row = connection.execute(_TIMED, values).fetchone()
                    estimates = day_totals(connection, hive, start, end).as_dict() if by_day else {}
                    rows.append((*row, _changed(row, before), *estimates.values()))
                if not more and not selection.span:
                    blanks = (None,) * len(ESTIMATE_COLUMNS) if by_day else ()
                    untimed = connection.execute(_UNTIMED, values | {"label": None, "length": None})
                    rows += [(*row, _changed(row, {}), *blanks) for row in untimed]
            yield from rows


def _changed(row: tuple, before: dict[str, set[str]]) -> str | None:
    """The columns that have several values, or one that the last period lacked. Updates `before`."""
    now = {name: set(row[at].split(",")) for name, at in _COMPARED.items() if row[at]}
    changed = [
        name for name, values in now.items() if len(values) > 1 or not values <= before.get(name, values)
    ]
    before |= now
    return ",".join(changed) or None
