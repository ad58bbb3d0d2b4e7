"""A table as CSV, JSON lines or dicts. It is written by columns, since most of them hold one value."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple, Self

from beepi.records.labels import Labels, label_columns
from beepi.records.selection import BATCH, Columns

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_NEED_QUOTES = ',"\r\n'


class Table(NamedTuple):
    columns: Sequence[str]
    batches: Iterable[Columns]
    flags: Sequence[str] = ()
    """The columns whose 0 and 1 are booleans."""

    @classmethod
    def of_rows(cls, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Self:
        rest = iter(rows)
        return cls(columns, iter(lambda: list(zip(*islice(rest, BATCH), strict=True)), []))

    def with_labels(self, labels: Labels) -> "Table":
        """A last column for each of the keys that the hives have."""
        names, at = label_columns(labels), self.columns.index("hive")
        values = [{hive: own.get(name) for hive, own in labels.items()} for name in names]
        batches = ([*batch, *(list(map(of.get, batch[at])) for of in values)] for batch in self.batches)
        return Table((*self.columns, *names), batches, self.flags)

    def as_dicts(self) -> Iterator[dict[str, Any]]:
        for batch in self._with_booleans():
            yield from (dict(zip(self.columns, row, strict=True)) for row in zip(*batch, strict=True))

    def as_csv(self) -> Iterator[str]:
        yield ",".join(map(csv_cell, self.columns)) + "\r\n"
        before = ["", *[","] * (len(self.columns) - 1)]
        yield from (_lines(batch, _csv_cells, before, "\r\n") for batch in self.batches)

    def as_json_lines(self) -> Iterator[str]:
        before = [f"{',' if at else '{'}{name}:" for at, name in enumerate(_json_cells(self.columns))]
        return (_lines(batch, _json_cells, before, "}\n") for batch in self._with_booleans())

    def _with_booleans(self) -> Iterator[Columns]:
        for batch in self.batches:
            for at in map(self.columns.index, self.flags):
                batch[at] = [flag if flag is None else bool(flag) for flag in batch[at]]
            yield batch


def _lines(batch: Columns, cells: Callable[[Sequence], Sequence[str]], before: list[str], end: str) -> str:
    """What all rows share is put into words once."""
    rows, shared = len(batch[0]), ""
    parts: list[Sequence[str]] = []
    for opening, column in zip(before, batch, strict=True):
        shared += opening
        if column[0] == column[-1] and column.count(column[0]) == rows:
            shared += cells(column[:1])[0]
        else:
            parts += [shared] * rows, cells(column)
            shared = ""
    return "".join(map("".join, zip(*parts, [shared + end] * rows, strict=True)))


@lru_cache(maxsize=100, typed=True)
def csv_cell(value: Any) -> str:
    """None is empty, and text that would run as a formula gets a ' first."""
    text = "" if value is None else str(value)
    if isinstance(value, str) and text.lstrip(" ").startswith(_FORMULA_STARTS):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in _NEED_QUOTES) else text


def _csv_cells(column: Sequence[Any]) -> Sequence[str]:
    """A look at the whole column costs far less than one at each cell."""
    cells = ["" if value is None else f"{value}" for value in column]
    whole = "".join(cells)
    if any(mark in whole for mark in _NEED_QUOTES):
        return list(map(csv_cell, column))
    suspects = {start for start in (" ", *_FORMULA_STARTS) if start in whole}
    if suspects and suspects & {cell[0] for cell in cells if cell}:
        return list(map(csv_cell, column))
    return cells


def _json_cells(column: Sequence[Any]) -> Sequence[str]:
    from pydantic_core import to_json  # more than twice as fast as the standard library

    cells = to_json(column).decode()[1:-1].split(",")
    return cells if len(cells) == len(column) else [to_json(value).decode() for value in column]
