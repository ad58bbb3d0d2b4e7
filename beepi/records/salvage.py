"""Fills a new database with every row that a damaged one still holds, under the schema that it had."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from sqlite_utils import Database, Migrations

from beepi.records.migrations import collector_migrations, migrations
from beepi.records.pages import Gap, Pages, Row

_STEPS = migrations.migrations_table
_SETS = migrations, collector_migrations
_SAMPLE_ROWS = 20
_TYPES = {"TEXT": str, "INTEGER": int | float, "FLOAT": int | float, "REAL": int | float}


class _Entry(NamedTuple):
    """A row of sqlite_master."""

    type: str
    name: str
    table: str
    root: int | None
    sql: str | None


class _Column(NamedTuple):
    name: str
    type: str
    key: int


@dataclass
class _Table:
    name: str
    columns: list[_Column]
    root: int | None
    gaps: list[Gap] = field(default_factory=list)
    adopted: bool = False

    @property
    def rowid_column(self) -> _Column | None:
        keys = [column for column in self.columns if column.key]
        return keys[0] if len(keys) == 1 and keys[0].type == "INTEGER" else None

    def fits(self, values: list[Any]) -> bool:
        """A row from before a column was added is shorter than its table."""
        alias = self.rowid_column
        for place, column in enumerate(self.columns):
            if (value := values[place] if place < len(values) else None) is None:
                if column.key and column is not alias:
                    return False
            elif column is alias or not isinstance(value, _TYPES.get(column.type, object)):
                return False
        return len(values) <= len(self.columns)

    def lost_rows(self, other_damage: bool) -> bool:
        """One bad page with trees loose under it held only pointers to them."""
        if self.root and not self.gaps:
            return False
        pointers_only = self.root and self.adopted and len(self.gaps) == 1 and self.gaps[0].page
        return other_damage or bool(self.gaps and not pointers_only)


class Losses(NamedTuple):
    tables: list[str]
    """Those that may have lost rows."""
    between: tuple[str | None, str | None]
    """The times of the records on either side of the lost ones."""


class Salvage:
    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        found = list(pages.rows(1))
        rows = [row.values for row in found if isinstance(row, Row) and _is_entry(row.values)]
        if len(rows) < len(found):
            rows += self._loose_rows(_is_entry)
        self._entries = {entry.name: entry for entry in map(_Entry._make, rows)}
        if entry := self._entries.get(_STEPS):
            rows = [row.values for row in pages.rows(entry.root or 0) if isinstance(row, Row)]
        else:
            rows = self._loose_rows(_is_step)
        self.steps = {(row[1], row[2]) for row in rows if _is_step(row)}
        """The migrations that it is known to have had, by set and name."""

    @property
    def is_beepis(self) -> bool:
        return bool(self.steps) or {"counts", "outbox", "counts_chart"} <= set(self._entries)

    def fill(self, new: sqlite3.Connection) -> Losses:
        with closing(self._model()) as model:
            ours = {row[1]: _Entry._make(row) for row in model.execute("SELECT * FROM sqlite_master")}
            steps = model.execute(f"SELECT * FROM {_STEPS}").fetchall()
        entries = [*self._entries.values(), *ours.values()]
        # Indexes first: sorting for them afterwards would take more disk.
        _create(new, entries, "table", "index")
        roots = {name: entry.root for name, entry in self._entries.items()}
        tables = [_Table(name, columns, roots.get(name)) for name, columns in _columns(new).items()]
        tables = [table for table in tables if table.name != _STEPS]
        new.executemany(f"INSERT INTO {_STEPS} VALUES ({', '.join('?' * len(steps[0]))})", steps)
        for table in tables:
            if table.root:
                self._copy(new, table, table.root)
        self._adopt_loose_trees(new, [table for table in tables if table.gaps or not table.root])
        _create(new, entries, "view", "trigger")
        lost = [table for table in tables if table.lost_rows(bool(self._pages.unexplained))]
        gaps = [gap.after_rowid for table in lost if table.name == "counts" for gap in table.gaps]
        return Losses([table.name for table in lost], _times_around(new, gaps))

    def _loose_rows(self, belongs: Callable[[list[Any]], bool]) -> list[list[Any]]:
        tops = [top for top in self._pages.loose() if any(map(belongs, self._sample(top, 1)))]
        rows = (row for top in tops for row in self._pages.rows(top))
        return [row.values for row in rows if isinstance(row, Row) and belongs(row.values)]

    def _sample(self, top: int, size: int = _SAMPLE_ROWS) -> list[list[Any]]:
        rows = (row.values for row in self._pages.rows(top, claim=False) if isinstance(row, Row))
        return list(islice(rows, size))

    def _model(self) -> Database:
        """An empty database that has had the same migrations."""
        steps = self.steps or self._steps_by_schema()
        model = Database(memory=True)
        for each in _SETS:
            later = [step.name for step in each.pending(model) if (each.name, step.name) not in steps]
            each.apply(model, stop_before=later[0] if later else None)
        return model

    def _steps_by_schema(self) -> set[tuple[str, str]]:
        """Each set's steps, up to the last that leaves only what the file's own schema has."""
        with closing(sqlite3.connect(":memory:")) as own:
            _create(own, list(self._entries.values()), "table", "index")
            present = _parts(own)
        steps: set[tuple[str, str]] = set()
        for each in _SETS:
            for names, parts in _stages(each):
                if parts <= present or (each is migrations and "counts" not in self._entries):
                    steps |= {(each.name, name) for name in names}
        return steps or {(migrations.name, name) for names, _ in _stages(migrations) for name in names}

    def _copy(self, new: sqlite3.Connection, table: _Table, top: int) -> None:
        alias = table.rowid_column
        names = ["rowid", *(_quoted(column.name) for column in table.columns if column is not alias)]
        insert = f"INSERT OR IGNORE INTO {_quoted(table.name)} "
        statements = [
            f"{insert}({','.join(names[:n])}) VALUES ({','.join('?' * n)})" for n in range(len(names) + 1)
        ]
        for row in self._pages.rows(top):
            if isinstance(row, Gap):
                table.gaps.append(row)
                continue
            values = [row.rowid, *row.values]
            if alias and len(row.values) > (place := table.columns.index(alias)):
                del values[1 + place]
            if len(values) > len(names) or not new.execute(statements[len(values)], values).rowcount:
                table.gaps.append(Gap(None, row.rowid - 1))

    def _adopt_loose_trees(self, new: sqlite3.Connection, tables: list[_Table]) -> None:
        """The widest rows first: they are the records, to which other tables refer."""
        widths = {top: len(rows[0]) for top in self._pages.loose() if (rows := self._sample(top, 1))}
        for top in sorted(widths, key=widths.__getitem__, reverse=True):
            sample = self._sample(top)
            if fitting := [table for table in tables if all(map(table.fits, sample))]:
                table = max(fitting, key=lambda table: _likeness(new, table, sample))
                table.adopted = True
                self._copy(new, table, top)


def _likeness(new: sqlite3.Connection, table: _Table, sample: list[list[Any]]) -> tuple[int, int]:
    """Among tables of one shape, a column that names records tells which it is."""
    known = 0
    for place, column in enumerate(table.columns):
        if column.name in ("id", "record_id") and table.name != "counts":
            ids = (row[place : place + 1] or [None] for row in sample)
            found = any(new.execute("SELECT 1 FROM counts WHERE id = ?", id_).fetchone() for id_ in ids)
            known += 1 if found else -1
    return max(map(len, sample)) - len(table.columns), known


def _is_entry(values: list[Any]) -> bool:
    kinds = ("table", "index", "view", "trigger")
    return len(values) == 5 and values[0] in kinds and isinstance(values[3], int)


def _is_step(values: list[Any]) -> bool:
    return len(values) == 4 and values[0] is None and values[1] in [each.name for each in _SETS]


def _stages(each: Migrations) -> Iterator[tuple[list[str], set[tuple[str, str]]]]:
    """After each step: the steps so far, and what the schema then has."""
    with closing(Database(memory=True)) as model:
        names = [step.name for step in each.pending(model)]
        for done, following in enumerate([*names[1:], None], 1):
            each.apply(model, stop_before=following)
            yield names[:done], {part for part in _parts(model.conn) if _STEPS not in part[0]}


def _parts(connection: sqlite3.Connection) -> set[tuple[str, str]]:
    indexes = connection.execute(
        "SELECT tbl_name, name FROM sqlite_master WHERE type = 'index' AND sql NOT NULL"
    )
    return {*indexes, *((name, c.name) for name, columns in _columns(connection).items() for c in columns)}


def _columns(connection: sqlite3.Connection) -> dict[str, list[_Column]]:
    tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
    query = "SELECT name, upper(type), pk FROM pragma_table_info(?)"
    names = [name for (name,) in connection.execute(tables)]
    return {name: [_Column(*row) for row in connection.execute(query, [name])] for name in names}


def _create(connection: sqlite3.Connection, entries: list[_Entry], *types: str) -> None:
    """Of two entries with one name, the first that works stands."""
    for kind in types:
        for entry in entries:
            if entry.type == kind and isinstance(entry.sql, str) and entry.sql.startswith("CREATE "):
                with suppress(sqlite3.OperationalError, sqlite3.ProgrammingError):
                    connection.execute(entry.sql)


def _times_around(new: sqlite3.Connection, gaps: list[int]) -> tuple[str | None, str | None]:
    if not gaps:
        return None, None
    query = """SELECT (SELECT started_at FROM counts WHERE rowid <= ? ORDER BY rowid DESC),
        (SELECT started_at FROM counts WHERE rowid > ? ORDER BY rowid)"""
    before, after = new.execute(query, [min(gaps), max(gaps)]).fetchone()
    return before, after


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
