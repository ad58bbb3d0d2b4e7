import errno
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from datetime import UTC, datetime

import pytest
from support.command import a_record, database_rows

from beepi.config.file import Config, load_config
from beepi.records.identity import NewerDatabase
from beepi.records.store import Store
from beepi.service import checkup, record_writer, unsaved
from beepi.service.clips import clip_name
from beepi.service.record_writer import RecordWriter
from beepi.service.status import read_status
from beepi.tools.doctor.box import check_database
from beepi.web.app import create_app


@pytest.fixture
def config(tmp_path):
    return Config(data_dir=tmp_path)


def stored(config):
    return [row["id"] for row in database_rows(config.database)]


def fill(kept):
    """The next record of any size does not fit."""
    kept._store.db.execute("PRAGMA max_page_count = 1")
    return [a_record(reason="x" * 9000) for _ in range(3)]


def test_on_a_full_disk_the_oldest_clip_makes_room(config, monkeypatch):
    config.clips_dir.mkdir()
    names = [clip_name("a", datetime(2027, 6, day, tzinfo=UTC)) for day in (1, 2)]
    for name in names:
        (config.clips_dir / name).touch()

    def free_space(folder, real=record_writer.free_space):
        kept._store.db.execute("PRAGMA max_page_count = 1000")
        return real(folder)

    monkeypatch.setattr(record_writer, "free_space", free_space)
    with closing(RecordWriter(config)) as kept:
        kept.add(record := fill(kept)[0])
    assert (stored(config), [path.name for path in config.clips_dir.iterdir()]) == ([record.id], names[1:])


def test_records_that_do_not_fit_outlive_a_restart_in_order(config):
    with closing(RecordWriter(config)) as kept:
        for record in (records := fill(kept)):
            kept.add(record)
        assert (kept.waiting, stored(config)) == (3, [])
    RecordWriter(config).close()
    assert (stored(config), unsaved.unsaved_files(config.data_dir)) == ([r.id for r in records], [])


def test_with_no_room_even_for_a_file_they_wait_in_memory(config, monkeypatch):
    def no_room(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", no_room)
    with closing(RecordWriter(config)) as kept:
        kept.expect(record := fill(kept)[0])
        kept.remember("key", 1)
        kept.add(record)
        assert (kept.save(), kept.recall("key")) == (False, 1)
        kept._store.db.execute("PRAGMA max_page_count = 1000")
        assert (kept.save(), kept.recall("key"), stored(config)) == (True, 1, [record.id])


def until_saved(kept):
    while not kept.save() or kept.checking:
        kept._checkup.wait(1)


def damage(path, offset, content=b"?"):
    """By another process: closing any descriptor of the file would drop this one's locks."""
    program = f"f = open({str(path)!r}, 'r+b'); f.seek({offset}); f.write({content!r} * 4096); f.close()"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("running", [False, True])
@pytest.mark.parametrize("offset", [0, 4096])
def test_a_damaged_database_heals_and_its_owner_is_told(config, caplog, running, offset):
    with Store(config.database) as store:
        store.add(first := a_record())
    kept = RecordWriter(config) if running else None
    damage(config.database, offset)
    if kept:
        kept._checkup._next = 0  # a day has passed
    with closing(kept or RecordWriter(config)) as kept:
        kept.add(record := a_record())
        until_saved(kept)
    (aside,) = config.data_dir.glob("beepi-damaged-*.db")
    assert aside.read_bytes()[offset : offset + 4096] == b"?" * 4096
    assert stored(config) == [first.id, record.id]
    (notice,) = read_status(config).damage_notices
    assert "Nothing was lost" in notice and aside.name in notice and notice[:-1] in caplog.text


def test_damage_that_doctor_finds_shows_in_status_and_a_running_service_heals_it(config):
    with Store(config.database) as store:
        store.add_all([a_record() for _ in range(100)])
    with closing(RecordWriter(config)) as kept:
        until_saved(kept)
        damage(config.database, 20 * 4096)
        assert check_database(config).verdict == "FAIL" and read_status(config).damage
        until_saved(kept)
    assert (read_status(config).damage, len(read_status(config).healings)) == (None, 1)


def test_damage_is_noticed_in_a_large_database(config):
    with Store(config.database) as store:
        store.add_all([a_record(reason="x" * 10**6) for _ in range(170)])
    damage(config.database, 4096 * 40_000)
    assert check_database(config).verdict == "FAIL" and read_status(config).damage
    config.database.unlink()


def test_the_health_view_tells_of_damage_and_then_of_its_healing(tmp_path):
    (file := tmp_path / "beepi.toml").write_text("data_dir = '.'")
    config, client = load_config(file), create_app(file).test_client()
    Store(config.database).close()
    damage(config.database, 0)
    assert "The database is damaged" in client.get("/health").text
    with closing(RecordWriter(config)) as kept:
        until_saved(kept)
    assert "Nothing was lost" in client.get("/health").text


def test_records_wait_while_a_long_healing_goes_on(config, monkeypatch):
    with Store(config.database) as store:
        store.remember("length", 30)
    damage(config.database, 0)
    go, heal = threading.Event(), checkup.heal
    monkeypatch.setattr(record_writer, "_CHECKUP_WAIT_SECONDS", 0)
    monkeypatch.setattr(checkup, "heal", lambda *args: go.wait() and heal(*args))
    with closing(RecordWriter(config)) as kept:
        kept.add(record := a_record())
        assert (kept.checking, len(unsaved.unsaved_files(config.data_dir))) == (True, 1)
        assert kept.recall("length") is None
        kept.remember("length", 99)
        go.set()
        until_saved(kept)
    assert (stored(config), kept.recall("length")) == ([record.id], 30)


@pytest.mark.parametrize("clip_bytes, heals", [(10, False), (2_000_000, True)])
def test_clips_make_room_for_a_healing_but_never_in_vain(config, monkeypatch, clip_bytes, heals):
    Store(config.database).close()
    damage(config.database, 0)
    config.clips_dir.mkdir()
    (clip := config.clips_dir / clip_name("a", datetime(2027, 6, 1, tzinfo=UTC))).write_bytes(
        bytes(clip_bytes)
    )
    disk = shutil.disk_usage("/")
    monkeypatch.setattr(
        shutil, "disk_usage", lambda _: disk._replace(free=500_000 + clip_bytes * (not clip.exists()))
    )
    with closing(RecordWriter(config)) as kept:
        kept._checkup.wait(30)
        kept.add(a_record())
        assert (kept.waiting, clip.exists()) == (not heals, not heals)
    assert ("to heal it, free" in str(read_status(config).damage)) != heals


def test_a_database_that_is_moved_away_is_started_afresh(config):
    with closing(RecordWriter(config)) as kept:
        for path in config.data_dir.glob("beepi.db*"):
            path.rename(path.with_name(f"old-{path.name}"))
        kept.add(record := a_record())
    assert (stored(config), kept.databases) == ([record.id], 2)


def test_a_newer_database_is_refused_even_with_its_last_change_still_in_the_log(config):
    Store(config.database).close()
    change = "INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('beepi', 'later')"
    program = f"c = sqlite3.connect({str(config.database)!r}); c.execute({change!r}); c.commit(); os._exit(0)"
    subprocess.run([sys.executable, "-c", f"import os, sqlite3; {program}"], check=True)
    files = [config.database, config.database.with_suffix(".db-wal")]
    before = [path.read_bytes() for path in files]
    with pytest.raises(NewerDatabase):
        RecordWriter(config)
    assert [path.read_bytes() for path in files] == before


def test_a_lock_at_the_start_is_waited_out_and_a_stray_file_is_passed_over(config):
    (config.data_dir / "unsaved").mkdir()
    (stray := config.data_dir / "unsaved/000000000001.json").write_text("{")
    with closing(sqlite3.connect(config.database)) as other:
        other.execute("BEGIN EXCLUSIVE")
        kept = RecordWriter(config)
        kept.add(record := a_record())
    with closing(kept):
        until_saved(kept)
        assert (kept.save(), stored(config), stray.read_text()) == (True, [record.id], "{")


def test_a_stop_while_saving_keeps_the_count_and_not_its_stand_in(config, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    with closing(RecordWriter(config)) as kept, monkeypatch.context() as patch:
        kept.expect(a_record(id="1", status="failed"))
        patch.setattr(Store, "add", stop)
        with pytest.raises(KeyboardInterrupt):
            kept.add(a_record(id="1", motions=7))
    RecordWriter(config).close()
    assert [row["motions"] for row in database_rows(config.database)] == [7]
