"""Reads a person's counts from CSV, as any spreadsheet saves it."""

import csv
import io
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from beepi.errors import UsageError
from beepi.system.files import os_errors

MEASURES = ("bees_in", "bees_out", "motions")
_ALIASES = dict.fromkeys(("file", "filename", "file_name", "clip_name", "video", "path"), "clip")
_ALIASES |= {"in": "bees_in", "out": "bees_out", "beesin": "bees_in", "beesout": "bees_out"}
_TEXTS = ("id", "clip", "hive", "sample")
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null")
_TITLE_ROWS = 50


class Entry(NamedTuple):
    row: int
    id: str
    clip: str
    hive: str
    sample: str
    counts: dict[str, float]


def read_table(path: Path) -> list[Entry]:
    with os_errors(path, UsageError):
        # Ids and counts are ASCII, so a legacy code page loses nothing that matters.
        text = path.read_text(encoding="utf-8-sig", errors="replace").replace("\xa0", " ")
    if "\0" in text:
        raise UsageError(f"{path}: a workbook or UTF-16 text, which beepi cannot read; save it as CSV UTF-8")
    try:
        delimiter, top, names = _header(text)
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        below = islice(enumerate(rows, 1), top, None)
        return [_entry(row, names, cells) for row, cells in below if _names(cells) != names]
    except csv.Error as error:
        raise UsageError(f"{path}: line {rows.line_num}: {error}; check the quotes up to there") from error
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from error


def _header(text: str) -> tuple[str, int, list[str]]:
    """The delimiter is the one that gives the column names, whatever stands above them."""
    for delimiter in ",;\t|":
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            for row, names in enumerate(map(_names, islice(rows, _TITLE_ROWS)), 1):
                if {"id", "clip"} & {*names} and {*MEASURES} & {*names}:
                    if twice := [name for name in (*_TEXTS, *MEASURES) if names.count(name) > 1]:
                        raise ValueError(f"row {row}: two columns mean {twice[0]}; rename one")
                    return delimiter, row, names
    raise ValueError(
        "no row names the columns: id or clip, and bees_in, bees_out or motions; "
        "to draw a sample, name a file that does not exist"
    )


def _names(cells: list[str]) -> list[str]:
    names = ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]
    return [name if _ALIASES.get(name) in names else _ALIASES.get(name, name) for name in names]


def _entry(row: int, names: list[str], cells: list[str]) -> Entry:
    if any(cell.strip().isdecimal() for cell in cells[len(names) :]):
        raise ValueError(f"row {row}: more cells than columns; put quotes around a cell that has a comma")
    given = {name: cell.strip().removeprefix("'") for name, cell in zip(names, cells, strict=False)}
    filled = [name for name in MEASURES if given.get(name, "").lower() not in _MISSING]
    counts = {name: _number(given[name], f"row {row}, column {name}") for name in filled}
    return Entry(row, **{name: given.get(name, "") for name in _TEXTS}, counts=counts)


def _number(cell: str, place: str) -> float:
    digits = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))", "", cell).replace(",", ".")
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", digits):
        raise ValueError(f'{place}: "{cell}" may have thousands or decimals; write it without the mark')
    if not re.fullmatch(r"\+?\d{1,9}(\.\d*)?", digits):
        raise ValueError(f'{place}: "{cell}" is not a count; use plain digits, or leave it blank')
    return float(digits)
