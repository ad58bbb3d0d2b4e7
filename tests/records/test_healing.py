import json
import random
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing

import pytest
from sqlite_utils import Database
from support.command import a_record

from beepi.errors import OutputError
from beepi.records.damage import past_healings
from beepi.records.healing import find_damage, heal
from beepi.records.identity import NewerDatabase
from beepi.records.migrations import migrations
from beepi.records.outbox import oldest_unsent
from beepi.records.reading import check_has_counts
from beepi.records.store import Store

TABLES = "counts", "outbox", "state", "files", "footage", "extra_keys", "view_pictures"


def build(path, seed, page_size=4096, rows=90):
    """Every table in use, with rows that overflow their page, and deleted rows left on free pages."""
    chance = random.Random(seed)
    with closing(sqlite3.connect(path)) as empty:
        empty.executescript(f"PRAGMA page_size = {page_size}; VACUUM")
    with Store(path) as store:
        store.prepare_to_collect()
        store.db.execute("PRAGMA secure_delete = OFF")
        records = [
            a_record(
                id=str(uuid.UUID(int=chance.getrandbits(128))),
                hive="Süd",
                started_at=f"2027-06-01T{n // 60:02}:{n % 60:02}:00.000Z",
                reason="é" * chance.choice([0] * 20 + [2200, 5000]),
                motions=chance.getrandbits(chance.randrange(63)),
                moving_bees=chance.random(),
            )
            for n in range(rows + 40)
        ]
        store.add_all(records[:20])
        store.add_all(records[20:], publish=True)
        store.remember("length", {"bee": 31.5})
        with store.transaction() as connection:
            extras = [(record.id, json.dumps({"new": "x" * 99})) for record in records[:50]]
            connection.executemany("INSERT INTO extra_keys (id, json) VALUES (?, ?)", extras)
            files = [(f"/clips/{'x' * 300}{record.id}", record.id) for record in records[:15]]
            connection.executemany("INSERT INTO files (path, record_id) VALUES (?, ?)", files)
            pictures = [(chance.randbytes(1400).hex(), record.id) for record in records[:3]]
            connection.executemany("INSERT INTO view_pictures VALUES (?, ?)", pictures)
            connection.execute("DELETE FROM counts WHERE rowid > ?", [rows])
            connection.execute("DELETE FROM outbox WHERE record_id NOT IN (SELECT id FROM counts)")


def contents(path, tables=TABLES):
    with closing(sqlite3.connect(path)) as connection:
        return {name: connection.execute(f"SELECT rowid, * FROM {name}").fetchall() for name in tables}


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def zero(path, page, size=4096):
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))


def rows_by_page(path):
    """By SQLite's own account: each page's table, and the places of the rows that touch the page."""
    with closing(sqlite3.connect(path)) as connection:
        pages = connection.execute("SELECT name, path, pageno, pagetype, ncell FROM dbstat ORDER BY 1, 2")
        found, passed, first = {}, {}, 0
        for name, place, page, kind, cells in pages:
            if kind == "leaf":
                first = passed.get(name, 0)
                passed[name] = first + cells
                found[page] = name, range(first, first + cells)
            elif kind == "overflow":
                found[page] = name, [first + int(place.rpartition("/")[2][:3], 16)]
    return found


@pytest.mark.parametrize("seed, size, rows", [(1, 4096, 90), (2, 1024, 130)])
def test_with_any_one_page_zeroed_all_other_rows_come_back_and_the_unsent_are_sent(
    tmp_path, seed, size, rows
):
    build(whole := tmp_path / "whole.db", seed, size, rows)
    before, on_page, image = contents(whole), rows_by_page(whole), whole.read_bytes()
    for page in range(1, len(image) // size + 1):
        (folder := tmp_path / str(page)).mkdir()
        (path := folder / "beepi.db").write_bytes(image)
        zero(path, page, size)
        damaged = path.read_bytes()
        with Store(path) as store:
            unsent = [record.id for _, record in oldest_unsent(store, 1000)]

        table, places = on_page.get(page, (None, ()))
        kept = {t: [r for n, r in enumerate(before[t]) if t != table or n not in places] for t in TABLES}
        after, ids = contents(path), [row[1] for row in kept["counts"]]
        after["state"] = [row for row in after["state"] if row[1] != "healings"]
        assert after | {"outbox": None} == kept | {"outbox": None}, page
        owed = [row[2] for row in before["outbox"] if row[2] in ids]
        in_doubt = table == "outbox" or (table == "sqlite_schema" and size != 4096 and unsent != owed)
        assert unsent == (ids[15:] if in_doubt else owed), page
        assert find_damage(path) is None
        for healing in past_healings(path):
            assert (folder / healing.kept_as).read_bytes() == damaged
            if table != "sqlite_schema" or size == 4096:  # a schema that overflows leaves a doubt
                assert healing.rows_may_be_lost == (table in TABLES), (page, table, healing)


@pytest.mark.parametrize("page", [1, 2])
def test_a_database_of_the_first_release_heals_and_is_then_migrated(tmp_path, page):
    with closing(Database(path := tmp_path / "old.db")) as old:
        migrations.apply(old, stop_before=[step.name for step in migrations.pending(old)][4])
        old.execute("INSERT INTO counts (id, source, status) VALUES ('a', 'b', 'ok')")
        old.execute("CREATE TABLE notes (words TEXT)")
        old.execute("INSERT INTO notes VALUES ('swarm')")
    (sound := tmp_path / "sound.db").write_bytes(path.read_bytes())
    zero(path, page)
    for each in path, sound:
        Store(each).close()
    tables = ["counts"] if page == 1 else ["counts", "notes"]
    assert contents(path, tables) == contents(sound, tables)


def test_rows_that_are_only_in_the_log_come_back(tmp_path):
    build(path := tmp_path / "beepi.db", 3)
    change = "INSERT INTO counts (id, source, status) VALUES ('last', 'b', 'ok')"
    program = f"c = sqlite3.connect({str(path)!r}); c.execute({change!r}); c.commit(); os._exit(0)"
    subprocess.run([sys.executable, "-c", f"import os, sqlite3; {program}"], check=True)
    zero(path, 1)
    healing = heal(path)
    assert contents(path)["counts"][-1][1] == "last" and (tmp_path / f"{healing.kept_as}-wal").exists()


def test_a_kill_at_any_step_of_a_healing_loses_nothing(tmp_path):
    build(whole := tmp_path / "whole.db", 4)
    program = """import os, pathlib, sys
from beepi.records.healing import heal
left, replace = int(sys.argv[2]), pathlib.Path.replace
def dying(*paths):
    global left
    if (left := left - 1) < 0:
        os._exit(9)
    replace(*paths)
pathlib.Path.replace = dying
heal(pathlib.Path(sys.argv[1]))"""
    for step in range(3):
        (folder := tmp_path / str(step)).mkdir()
        (path := folder / "beepi.db").write_bytes(whole.read_bytes())
        zero(path, 1)
        assert subprocess.run([sys.executable, "-c", program, path, str(step)]).returncode == 9
        Store(path).close()
        assert contents(path)["counts"] == contents(whole)["counts"]
        assert names_in(folder) == [past_healings(path)[0].kept_as, "beepi.db"]


def test_nothing_is_written_during_a_healing_or_into_the_file_that_it_set_aside(tmp_path):
    build(path := tmp_path / "beepi.db", 5)
    zero(path, next(page for page, (table, _) in rows_by_page(path).items() if table == "files"))
    refusals = []

    def meanwhile():
        if path.with_name("beepi.db-healing").exists():
            with pytest.raises(OutputError, match="being healed") as refusal:
                other.add(a_record())
            refusals.append(refusal)

    with Store(path, 1) as other:
        assert "counted again" in heal(path, meanwhile).summary and refusals
        with pytest.raises(OutputError, match="healed, moved or deleted"):
            other.add(a_record())


@pytest.mark.parametrize("kind", ["video", "zeros", "one byte", "other", "other, damaged", "other, headless"])
def test_a_file_that_is_not_beepis_is_refused_and_unchanged(tmp_path, kind):
    path = tmp_path / "file"
    if kind.startswith("other"):
        with closing(sqlite3.connect(path)) as other:
            other.executescript("CREATE TABLE counts (id TEXT); INSERT INTO counts VALUES ('a')")
        if kind != "other":
            zero(path, 1 if "headless" in kind else 2)
    else:
        video = b"\0\0\0 ftypisom" + random.Random(0).randbytes(50_000)
        path.write_bytes({"video": video, "zeros": bytes(50_000), "one byte": b"x"}[kind])
    before = path.read_bytes()
    with pytest.raises(OutputError, match="not a beepi database"):
        Store(path)
    assert (path.read_bytes(), names_in(tmp_path)) == (before, ["file"])


def test_a_damaged_database_of_a_newer_beepi_is_left_alone_and_readers_give_the_cure(tmp_path):
    with Store(path := tmp_path / "beepi.db") as store, store.transaction() as connection:
        connection.execute("INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('beepi', 'later')")
    zero(path, 1)
    with pytest.raises(NewerDatabase):
        heal(path)
    assert names_in(tmp_path) == ["beepi.db"]
    with pytest.raises(OutputError, match="heals at the next `beepi run`"):
        check_has_counts(path)
