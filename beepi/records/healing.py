"""Finds damage in a database, and puts a new one with whatever still reads in its place.

The new one is built as `<name>-healing`. Renaming that to `<name>-healed` commits it: before, the damaged
file is untouched, and after, whoever opens the database next finishes the swap.
"""

import json
import logging
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path

from beepi.errors import OutputError
from beepi.records.damage import HEALINGS, Healing, beside, note_damage, noted_damage, past_healings
from beepi.records.identity import check, not_ours, refuse_newer
from beepi.records.pages import MAGIC, WIPED, Pages
from beepi.records.reading import DatabaseError, explained, has_table, read_only, recall
from beepi.records.salvage import Losses, Salvage
from beepi.system.files import opened, put_in_place
from beepi.system.locks import try_lock

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.2
_TRIES = 3
_SPARE_BYTES = 1_000_000
_CONTENTS = {
    "outbox": "the list of unsent records, so all are sent again",
    "state": "remembered values, such as the bee length",
    "files": "the list of counted clips, so some are counted again",
    "footage": "digests of counted clips, which are read again when needed",
    "view_pictures": "pictures of views, which `beepi count --db` takes again",
    "extra_keys": "keys sent by newer boxes",
}


def find_damage(path: Path, meanwhile: Callable[[], None] = lambda: None) -> str | None:
    """What is wrong, after reading every page. `meanwhile` is called often."""
    damage = _examine(path, "quick_check", meanwhile)
    note_damage(path, damage)
    return damage


def heal(path: Path, meanwhile: Callable[[], None] = lambda: None) -> Healing:
    """For a data folder's own database, whatever has become of it. The caller has closed its connections.

    `meanwhile` is called often. Raises OutputError, and then nothing is changed.
    """
    with explained(path), _only_healer(path):
        _swap(path)
        if not _examine(path, "integrity_check", meanwhile):  # another process was first
            note_damage(path, None)
            return (past_healings(path) or [Healing(f"{path.name} is sound", False)])[-1]
        draft = beside(path, "healing")
        draft.unlink(missing_ok=True)
        if lacking := room_lacking(path):
            raise OutputError(f"{path}: damaged; to heal it, free {lacking / 1e6 + 1:.0f} MB on its disk")
        try:
            _create_like(draft, path.stat())
            for _ in range(_TRIES):  # a writer that was under way may yet fold its log in
                before = _stamps(path)
                os.truncate(draft, 0)
                healing = _rebuild(path, draft, _now_and_then(meanwhile))
                if _stamps(path) == before:
                    break
            else:
                raise OutputError(f"{path}: damaged; to heal it, stop the program that is writing to it")
            put_in_place(draft, beside(path, "healed"))
        finally:
            draft.unlink(missing_ok=True)
        _swap(path)
    return healing


def heal_if_ours(path: Path) -> None:
    """For a file that the user named: it must show that it is beepi's before anything is done to it."""
    settle(path)
    if _examine(path, "quick_check", lambda: None) or noted_damage(path):
        with explained(path), path.open("rb") as file:
            start = file.read(len(MAGIC))
        with explained(path):
            if start not in (MAGIC, bytes(len(MAGIC))) or not _shows_it_is_ours(path):
                raise not_ours(path)
        log.warning("%s", heal(path).summary)


def settle(path: Path) -> None:
    """Before each write: refuses while a healing is under way, and ends one that was cut short."""
    with explained(path):
        if beside(path, "healing").exists() or beside(path, "healed").exists():
            with _only_healer(path):
                beside(path, "healing").unlink(missing_ok=True)
                _swap(path)


def room_lacking(path: Path) -> int:
    """How many more bytes must be free for the new database to fit beside the damaged one."""
    size = sum(size for size, _ in _stamps(path))
    return max(0, size + size // 10 + _SPARE_BYTES - shutil.disk_usage(path.resolve().parent).free)


def _examine(path: Path, pragma: str, meanwhile: Callable[[], None]) -> str | None:
    def examine(connection: sqlite3.Connection) -> str | None:
        if connection.execute(f"PRAGMA {pragma}(1)").fetchone()[0] != "ok":
            return "it fails SQLite's own check"
        query = """SELECT t.name, group_concat('instr(CAST("' || c.name || '" AS BLOB), ?1)', ' OR ')
            FROM sqlite_master t, pragma_table_info(t.name, 'main') c
            WHERE t.type = 'table' AND c.type = 'TEXT'
            AND NOT instr(t.name || c.name, '"') GROUP BY t.name"""
        for table, wiped in connection.execute(query).fetchall():
            if connection.execute(f'SELECT 1 FROM main."{table}" WHERE {wiped}', [WIPED]).fetchone():
                return f"part of a row of {table} is wiped"
        return None

    try:
        check(path)
        # In a thread, since SQLite 3.40 calls no progress handler while it checks the pages.
        with read_only(path, lengthy=True) as connection, ThreadPoolExecutor(1) as pool:
            result = pool.submit(examine, connection)
            try:
                while wait([result], _TICK_SECONDS).not_done:
                    meanwhile()
            finally:
                connection.interrupt()
            return result.result()
    except DatabaseError as error:
        if error.damaged:
            return error.cause
        raise


@contextmanager
def _salvage(path: Path, meanwhile: Callable[[], None]) -> Iterator[Salvage]:
    with ExitStack() as stack:
        file, wal = stack.enter_context(path.open("rb")), None
        with suppress(FileNotFoundError):
            wal = stack.enter_context(beside(path, "wal").open("rb"))
        yield Salvage(Pages(file, wal, meanwhile))


def _shows_it_is_ours(path: Path) -> bool:
    with _salvage(path, lambda: None) as salvage:
        return salvage.is_beepis


def _rebuild(path: Path, draft: Path, meanwhile: Callable[[], None]) -> Healing:
    with _salvage(path, meanwhile) as salvage, closing(sqlite3.connect(draft)) as new:
        refuse_newer(path, salvage.steps)
        new.execute("PRAGMA journal_mode=OFF")  # a draft that is cut short is thrown away
        new.execute("PRAGMA synchronous=OFF")
        losses = salvage.fill(new)
        new.set_progress_handler(meanwhile, 100_000)
        if has_table(new, "outbox"):
            _mend_outbox(new, "outbox" in losses.tables)
        kept_as = _name_aside(path)
        (rows,) = new.execute("SELECT count(*) FROM counts").fetchone()
        records = f"{rows:,} record{'s' * (rows != 1)}"
        summary = f"{path.name} was damaged, and is healed with {records}. {_describe(losses)}."
        healing = Healing(f"{summary} The damaged file is kept as {kept_as}", bool(losses.tables), kept_as)
        healings = [*(recall(new, HEALINGS) or []), asdict(healing)]
        new.execute("REPLACE INTO state (key, value) VALUES (?, ?)", [HEALINGS, json.dumps(healings)])
        new.commit()
    return healing


def _create_like(draft: Path, old: os.stat_result) -> None:
    with opened(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL) as descriptor, suppress(PermissionError):
        os.fchmod(descriptor, old.st_mode & 0o777 | 0o600)
        os.fchown(descriptor, old.st_uid, old.st_gid)


def _mend_outbox(new: sqlite3.Connection, lost: bool) -> None:
    new.execute("DELETE FROM outbox WHERE record_id NOT IN (SELECT id FROM counts)")
    if lost:  # any of the service's own records may be unsent, and a repeat does no harm
        new.execute("DELETE FROM outbox")
        new.execute("""INSERT INTO outbox (record_id) SELECT id FROM counts
            WHERE NOT EXISTS (SELECT 1 FROM files WHERE record_id = counts.id) ORDER BY rowid""")


def _describe(losses: Losses) -> str:
    sides = zip(("after", "before"), losses.between, strict=True)
    span = " and ".join(f"{side} that of {at}" for side, at in sides if at)
    contents = _CONTENTS | {"counts": f"records stored {span}" if span else "some records"}
    lost = [contents.get(table, f"rows of {table}") for table in losses.tables]
    return f"Lost, wholly or in part: {'; '.join(lost)}" if lost else "Nothing was lost"


def _name_aside(path: Path) -> str:
    path = path.resolve()
    stem = f"{path.stem}-damaged-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"
    names = (f"{stem}{f'-{n}' if n else ''}.db" for n in count())
    return next(name for name in names if not path.with_name(name).exists())


def _swap(path: Path) -> None:
    """Can be repeated from any point. The log goes first, or SQLite would apply it to the new database."""
    path, healed = path.resolve(), beside(path, "healed")
    if healed.exists():
        aside = path.with_name(str(past_healings(healed)[-1].kept_as))
        for suffix in ("-shm", "-wal", "-journal", ""):
            with suppress(FileNotFoundError):
                if (old := Path(f"{path}{suffix}")).stat().st_size and suffix != "-shm":
                    put_in_place(old, Path(f"{aside}{suffix}"))
                else:
                    old.unlink()
        note_damage(path, None)
        put_in_place(healed, path)


@contextmanager
def _only_healer(path: Path) -> Iterator[None]:
    with opened(path.resolve().parent) as folder:
        is_free = True
        with suppress(OSError):  # some network file systems cannot lock a folder
            is_free = try_lock(folder)
        if not is_free:
            busy = DatabaseError(path, sqlite3.OperationalError("it is being healed; try again shortly"))
            busy.locked = True
            raise busy
        yield


def _stamps(path: Path) -> list[tuple[int, int]]:
    """The size and time of the database and of its log."""
    found = [file.stat() for file in (path, beside(path, "wal")) if file.exists()]
    return [(status.st_size, status.st_mtime_ns) for status in found if status.st_size]


def _now_and_then(action: Callable[[], None]) -> Callable[[], None]:
    due = 0.0

    def act_if_due() -> None:
        nonlocal due
        if time.monotonic() >= due:
            action()
            due = time.monotonic() + _TICK_SECONDS

    return act_if_due
