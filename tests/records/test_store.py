import sqlite3
from contextlib import closing

import pytest
from support.command import a_record, database_rows

from beepi.errors import OutputError
from beepi.records.store import Store


def test_a_row_has_the_records_keys_in_order_and_its_nulls(tmp_path):
    record = a_record(hive="'); DROP TABLE counts; --", motions=0, clock_synced=False)
    with Store(tmp_path / "a.db") as store:
        store.add(record)
    (row,) = database_rows(tmp_path / "a.db")
    assert list(row.items()) == list(record.as_dict().items())
    assert (row["motions"], row["bees_in"]) == (0, None)


def test_a_record_that_comes_twice_is_stored_and_queued_once(tmp_path):
    record = a_record()
    with Store(tmp_path / "a.db") as store:
        store.add(record, publish=True)
        store.add(a_record(id=record.id, status="failed"), publish=True)
    assert [row["status"] for row in database_rows(tmp_path / "a.db")] == ["ok"]
    assert len(database_rows(tmp_path / "a.db", "outbox")) == 1


def test_the_database_is_in_wal_mode(tmp_path):
    Store(tmp_path / "a.db").close()
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_a_database_from_a_newer_beepi_is_refused_untouched(tmp_path):
    path = tmp_path / "a.db"
    Store(path).close()
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('beepi', 'later')")
    before = path.read_bytes()
    with pytest.raises(OutputError, match="newer beepi"):
        Store(path)
    assert path.read_bytes() == before


def test_another_kind_of_file_is_refused_untouched(tmp_path):
    path = tmp_path / "notes.db"
    path.write_text("my notes\n" * 50)
    with pytest.raises(OutputError, match=r"notes\.db: not a beepi database"):
        Store(path)
    assert path.read_text() == "my notes\n" * 50
