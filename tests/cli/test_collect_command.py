import json
import resource
import sqlite3
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.broker import wait_until
from support.command import a_record, beepi, database_rows
from support.fleet import AT, Fleet

from beepi.records.incoming import MOST_BYTES, NotARecord, parse_record
from beepi.records.record import KEYS
from beepi.records.store import Store


@pytest.fixture
def fleet(tmp_path, broker):
    fleet = Fleet(tmp_path, broker)
    yield fleet
    fleet.kill()


def message(**values):
    return json.dumps(a_record(hive="h1", started_at=AT).as_dict() | values)


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_nothing_is_missed_across_a_kill_while_locked_and_a_broker_restart(fleet, broker, tmp_path, version):
    persistent = f"persistence true\npersistence_location {tmp_path}/"
    broker.start(acl=None, more=persistent)
    fleet.start(f'version = "{version}"')
    fleet.send(50)
    fleet.check_all_stored()
    with closing(sqlite3.connect(fleet.database)) as other:
        other.execute("BEGIN IMMEDIATE")
        fleet.send(100)
        fleet.wait_for_log("database is locked")
        fleet.kill()
    fleet.send(100)
    broker.stop()
    broker.start(acl=None, more=persistent)
    fleet.send(50)
    fleet.start(f'version = "{version}"')
    fleet.check_all_stored()
    fleet.process.terminate()
    assert fleet.process.wait(30) == 0
    assert "may be missing" not in fleet.log.read_text()


def test_a_database_that_cannot_grow_is_waited_for(fleet, broker):
    broker.start()
    fleet.start()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(fleet.process.pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
    fleet.send(50)
    fleet.wait_for_log("records wait at the broker")
    resource.prlimit(fleet.process.pid, resource.RLIMIT_FSIZE, limits)
    fleet.check_all_stored()


def test_bad_messages_are_passed_over_and_odd_records_break_nothing(fleet, broker):
    broker.start()
    fleet.start()
    bad = ["{", "[]", "{}", b"\xff", "[" * 30_000, message(reason="x" * MOST_BYTES), "x" * 3_000_000]
    for key, values in {
        "motions": ["3", 1.5, -1, 2**63, True],
        "moving_bees": [float("nan"), float("inf")],
        "seconds": [1e-320],
        "hive": ["", "a\nb", "a\n", "\ud800", "h" * 101, ["a"]],
        "started_at": ["soon", "2026-06-01T10:15:00", "0001-01-01T00:00:00+01:00", 5],
        "status": ["fine", None],
        "id": [None],
        "reason": ["\0"],
        "new": [float("nan")],
    }.items():
        bad += [message(**{key: value}) for value in values]
    odd = message(id="odd", hive="=<b>蜂", started_at="2026-06-01T12:15:00+02:00", pollen={"loads": 3})
    fleet.sent.append("odd")
    fleet.publish([*bad, "", odd])
    fleet.send(1)
    fleet.check_all_stored()

    assert fleet.log.read_text().count("passed over a message") == len(bad)
    assert database_rows(fleet.database)[0]["started_at"] == AT
    assert database_rows(fleet.database, "extra_keys") == [{"id": "odd", "json": '{"pollen": {"loads": 3}}'}]
    health = fleet.get("/health")
    assert "=&lt;b&gt;蜂" in health and "<b>Running" in health and "service is not running" not in health
    assert "'=<b>蜂" in fleet.get("/counts.csv")
    assert "another beepi collect" in beepi("collect", "--config", fleet.config).stderr


def test_loss_at_the_broker_is_shown(fleet, broker):
    small = {"acl": "topic readwrite #\ntopic read $SYS/#", "more": "max_queued_messages 5\nsys_interval 1"}
    broker.start(**small)
    fleet.start()
    wait_until(lambda: '"dropped": 0' in str(database_rows(fleet.database, "state")))
    fleet.kill()
    assert "Not running" in fleet.get("/health")
    fleet.send(19)
    fleet.start()
    fleet.wait_for_log("dropped 15 messages")
    broker.stop()
    broker.start(**small)
    wait_until(lambda: fleet.log.read_text().count("INFO collecting") == 2)
    health = fleet.get("/health")
    assert "dropped 15 messages" in health and "had forgotten the collector" in health


def test_a_topic_of_ones_own_over_tls_with_a_password(fleet, broker, tmp_path):
    broker.start(password="secret", tls=True)
    (tmp_path / "word").write_text("secret")
    fleet.start(
        'topic = "farm/box-{hive}/bees"\nca_file = "ca.pem"\nusername = "beepi"\npassword_file = "word"'
    )
    fleet.send(100, topic="farm/box-h1/bees/counts", tls={"ca_certs": str(broker.ca_file)})
    fleet.check_all_stored()


def test_a_deleted_database_is_made_again(fleet, broker):
    broker.start()
    fleet.start()
    fleet.database.unlink()
    fleet.send(3)
    fleet.check_all_stored()
    assert "deleted or replaced" in fleet.get("/health")


def test_a_backup_put_in_place_is_used_and_not_mixed_with_the_old_log(fleet, broker, tmp_path):
    with Store(tmp_path / "backup.db") as backup:
        backup.add(kept := a_record(hive="h2", started_at=AT))
    broker.start()
    fleet.start()
    fleet.send(50)
    fleet.check_all_stored()
    backup.path.replace(fleet.database)
    fleet.sent = [kept.id]
    fleet.send(3)
    fleet.wait_for_log("deleted or replaced")
    fleet.check_all_stored()


@pytest.mark.parametrize("loss", ["damaged", "deleted"])
def test_what_waits_at_the_broker_outlasts_the_database(fleet, broker, loss):
    broker.start()
    fleet.start()
    fleet.process.terminate()
    fleet.process.wait()
    fleet.send(3)
    if loss == "deleted":
        fleet.database.unlink()
    else:
        with fleet.database.open("r+b") as file:
            file.write(bytes(4096))
    fleet.start()
    fleet.check_all_stored()


def test_a_configuration_without_a_broker_is_refused(tmp_path):
    (tmp_path / "a.toml").write_text('data_dir = "."')
    result = beepi("collect", "--config", tmp_path / "a.toml")
    assert result.returncode == 78 and "[mqtt]" in result.stderr


def test_a_record_arrives_as_it_was_sent():
    record = a_record(hive="é 1", started_at=AT, clock_synced=True, fps=29.97002997002997, reason="a\nb")
    assert parse_record(record.as_json().encode()) == (record, None)


def test_whatever_is_accepted_can_be_stored(tmp_path):
    plain = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters())
    with Store(tmp_path / "a.db") as store:

        @given(st.sampled_from(KEYS), plain | st.lists(plain))
        def check(key, value):
            with suppress(NotARecord):
                record = parse_record(message(**{key: value}).encode()).record
                store.add(record)
                assert json.loads(record.as_json())["id"] in {row["id"] for row in database_rows(store.path)}

        check()


def test_a_recount_on_the_box_does_not_hide_its_record_from_the_fleet(fleet):
    fleet.broker.start()
    fleet.start()
    fleet.publish([a_record(hive="h1", started_at=AT, clip="a.mp4", superseded=True).as_json()])
    wait_until(lambda: database_rows(fleet.database))
    assert AT in fleet.get("/counts.csv")
