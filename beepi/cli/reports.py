"""How `beepi count` shows its records."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from beepi.cli.exits import printable

if TYPE_CHECKING:
    from rich.table import Table

    from beepi.records.record import Record

LONGEST_TABLE = 50
_COUNTS = {"Motions": "motions", "Moving bees": "moving_bees"}
_PASSAGES = {"In": "bees_in", "Out": "bees_out"}


@dataclass
class _Totals:
    """Of one hive's clips."""

    statuses: Counter[str] = field(default_factory=Counter)
    sums: dict[str, int] = field(default_factory=dict)
    """Without the keys that no clip has."""
    seconds: float = 0
    bee_seconds: float = 0

    def add(self, record: "Record") -> None:
        self.statuses[record.status] += 1
        for key in ("motions", "bees_in", "bees_out"):
            if (value := getattr(record, key)) is not None:
                self.sums[key] = self.sums.get(key, 0) + value
        if record.moving_bees is not None and record.seconds:
            self.seconds += record.seconds
            self.bee_seconds += record.moving_bees * record.seconds

    def figures(self) -> dict[str, float | None]:
        mean = self.bee_seconds / self.seconds if self.seconds else None
        return {**self.sums, "seconds": round(self.seconds), "moving_bees": mean}


class _Method(NamedTuple):
    """What made some of a hive's counts."""

    hive: str
    view: str
    bee_length: str
    model: str
    version: str

    @classmethod
    def of(cls, record: "Record") -> Self:
        is_shared = record.bee_length_from in ("given", "settled")
        length = f"{record.bee_length:.4g} px" if is_shared else "by clip"
        model = f"{record.model} {(record.model_sha256 or '')[:8]} {record.tier1}"
        version = f"{record.version} rev{record.revision}"
        return cls(record.hive or "-", record.view or "-", length, model, version)


class TableReport:
    """A row for each clip, or each hive when they are many, and what made the counts. Even after Ctrl-C."""

    def __init__(self) -> None:
        self._rows: list[tuple[str, Record]] = []
        self._start_over(is_long=False)

    def _start_over(self, is_long: bool) -> None:
        self._is_long = is_long
        self._hives: defaultdict[str, _Totals] = defaultdict(_Totals)
        self._doubts: defaultdict[str, list[Path]] = defaultdict(list)
        self._revisions: set[int | None] = set()
        self._methods: dict[_Method, tuple[str, ...]] = {}
        """The times of the first and last clip of each, if any has a time."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_long:
            print_table(self._summary())
            for doubt, clips in self._doubts.items():
                print(f"{len(clips)} of the clips, such as {printable(str(clips[0]))}: {doubt}")
        elif any(record.status != "failed" for _, record in self._rows):
            print_table(self._table())
            for name, record in self._rows:
                for note in _notes(record):
                    print(f"{name}: {note}")
        if self._methods:
            print()
            print_table(self._provenance())
        if len(self._revisions) > 1:
            revisions = " and ".join(sorted(map(str, self._revisions)))
            print(f"This mixes counting revisions {revisions}, whose counts may not compare.")

    def add(self, clip: Path, record: "Record") -> None:
        if not record.superseded:
            self._hives[record.hive or "-"].add(record)
        if record.motions is not None:
            self._revisions.add(record.revision)
            if not record.superseded:
                method = _Method.of(record)
                times = list(filter(None, (*self._methods.get(method, ()), record.started_at)))
                self._methods[method] = (min(times), max(times)) if times else ()
        for doubt in _notes(record, alone=False):
            self._doubts[doubt].append(clip)
        self._is_long |= len(self._rows) == LONGEST_TABLE
        if not self._is_long:
            self._rows.append((printable(str(clip)), record))

    def sum_up(self, records: Iterable[tuple[Path, "Record"]]) -> None:
        """A row for each hive, from these in place of what was added."""
        self._start_over(is_long=True)
        for clip, record in records:
            self.add(clip, record)

    def _summary(self) -> "Table":
        statuses = ["ok", "partial", "dark", "blind", "failed"]
        passages = any("bees_in" in totals.sums for totals in self._hives.values())
        columns = {"Seconds": "seconds", **_COUNTS, **(_PASSAGES if passages else {})}
        table = new_table(["Hive"], [*(status.capitalize() for status in statuses), *columns])
        for hive, totals in sorted(self._hives.items()):
            clips = [totals.statuses[status] for status in statuses]
            table.add_row(
                printable(hive), *map(figure, [*clips, *map(totals.figures().get, columns.values())])
            )
        return table

    def _provenance(self) -> "Table":
        """A hive gets a further row where anything changed."""
        table = new_table(["Hive", "View", "Bee length", "Model", "Version", "From (UTC)", "To (UTC)"], [])
        for method, span in sorted(self._methods.items(), key=lambda item: (item[0].hive, item[1])):
            times = [time[:16].replace("T", " ") for time in span] or ["-", "-"]
            table.add_row(*map(printable, method), *times)
        return table

    def _table(self) -> "Table":
        passages = any(record.entrance for _, record in self._rows)
        columns = {"Frames": "frames", **_COUNTS, **(_PASSAGES if passages else {})}
        table = new_table(["Clip", "Status"], list(columns))
        for name, record in self._rows:
            table.add_row(name, record.status, *(figure(getattr(record, key)) for key in columns.values()))
        return table


def new_table(words: list[str], numbers: list[str]) -> "Table":
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in words:
        table.add_column(heading, overflow="fold")
    for heading in numbers:
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def print_table(table: "Table") -> None:
    from rich.console import Console

    # Names are text, not markup; and in a pipe, each row stays on one line.
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 4096).print(
        table
    )


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def _notes(record: "Record", alone: bool = True) -> Iterator[str]:
    """What was guessed or is amiss. Unless the clip is shown `alone`, in words that many clips can share."""
    if record.status == "failed":
        return
    if record.reason and alone:
        yield record.reason
    if record.entrance and record.entrance_from in ("found", "followed") and alone:
        yield f"entrance {record.entrance_from}: {record.entrance}"
    if record.motions and not (record.entrance or record.reason):
        yield "no bees in and out: the entrance is not known (count more clips, or set it with --entrance)"
    if record.hornets:
        yield "a possible hornet was in view (see it with --annotate)"
    if record.fps_guessed:
        yield f"the file has no frame rate; {record.fps:g} is a guess (set it with --fps)"
    if record.clock_synced is False:
        yield "the camera's clock was not set, so the time may be wrong"
    if not record.started_at and not alone:
        yield "no time is known (read it from the path with --pattern)"
    if record.bee_length_from in ("estimated", "settled"):
        length = f" at {record.bee_length:.0f} px" if alone else ""
        yield f"bee length estimated{length} (set it with --bee-length)"
    elif record.bee_length is None and record.motions is not None:
        yield "found no bee to measure; if there are bees, give --bee-length"
