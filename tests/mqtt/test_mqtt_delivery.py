import json
import socket
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from support.broker import PATIENCE, wait_until
from support.command import a_record
from support.publishing import Box, relay

from beepi.mqtt import backlog, connection
from beepi.records.outbox import mark_sent, oldest_unsent
from beepi.records.store import Store

VERSIONS = pytest.mark.parametrize("version", ["5", "3.1.1"])
NO_COUNTS = "topic readwrite beepi/h1/status\ntopic read beepi/h1/counts"


def ids(receive, number):
    return [json.loads(receive().payload)["id"] for _ in range(number)]


def fill(box, number):
    records = [
        a_record(hive="h1", started_at=f"{3000 - n // 10}-06-01T10:15:0{n % 10}Z") for n in range(number)
    ]
    with box.store.db.atomic():
        box.store.db["counts"].insert_all(vars(record) for record in records)
        box.store.db["outbox"].insert_all({"record_id": record.id} for record in records)
    return records


@pytest.mark.parametrize(("version", "number"), [("5", 10_000), ("3.1.1", 500)])
def test_a_backlog_arrives_in_order_with_its_own_times_and_is_not_the_state(box, broker, version, number):
    counts, state = broker.start().subscribe("beepi/h1/counts"), broker.subscribe("beepi/h1/state")
    records = fill(box, number)
    with box.publisher(version=version) as publisher:
        records.append(box.add(publisher))
        assert publisher.flush(2 * PATIENCE)
    assert box.unsent == 0
    for record in records:
        message = counts()
        assert (json.loads(message.payload), message.qos) == (vars(record), 1)
    broker.publish("beepi/h1/state", "end")
    assert set(iter(lambda: state().payload.decode(), "end")) == {records[-1].as_json()}


@VERSIONS
def test_records_wait_out_a_broker_that_starts_late_and_restarts(box, broker, version, caplog):
    with box.publisher(version=version) as publisher:
        for _ in range(2):
            box.add(publisher)
            assert not publisher.flush(PATIENCE)
            assert box.unsent == 1
            broker.start()
            box.wait_until_sent()
            broker.stop()
    assert caplog.text.count("cannot be reached") == 1


@VERSIONS
def test_a_connection_cut_in_mid_backlog_loses_nothing(box, broker, version):
    counts, records = broker.start().subscribe("beepi/h1/counts"), fill(box, 300)
    cuts = [records[150].id.encode()]

    def cut_once(data):
        return cuts.clear() or b"" if cuts and cuts[0] in data else None

    with relay(broker.port, cut_once) as port, box.publisher(port=port, version=version):
        box.wait_until_sent()
    broker.publish("beepi/h1/counts", "end")
    arrived = [json.loads(payload)["id"] for payload in iter(lambda: counts().payload, b"end")]
    assert not cuts and list(dict.fromkeys(arrived)) == [record.id for record in records]


@VERSIONS
def test_refused_records_stay_until_the_rules_allow_them(box, broker, version, caplog):
    counts, records = broker.start(acl=NO_COUNTS).subscribe("beepi/h1/counts"), fill(box, 5)
    with box.publisher(version=version) as publisher:
        assert not publisher.flush(PATIENCE)
        assert box.unsent == 5 and caplog.text.count("refused beepi/h1/counts") == 1
        broker.reload("topic readwrite #")
        box.wait_until_sent()
    assert ids(counts, 5) == [record.id for record in records]


@pytest.mark.parametrize(
    ("settings", "left"), [({}, 0), ({"version": "3.1.1"}, 1), ({"version": "3.1.1", "write_only": True}, 0)]
)
def test_a_user_who_may_only_write(box, broker, settings, left):
    broker.start(acl="topic write #")
    with box.publisher(**settings) as publisher:
        box.add(publisher)
        assert publisher.flush(PATIENCE) == (not left)
    assert box.unsent == left


def test_refused_records_of_an_earlier_name_do_not_hold_up_the_rest(box, broker):
    broker.start(acl="topic readwrite beepi/h1/#")
    old, _ = box.add(hive="old"), box.add()
    with box.publisher() as publisher:
        assert not publisher.flush(PATIENCE)
    assert [unsent.record for unsent in oldest_unsent(box.store, 9)] == [old]


@pytest.mark.parametrize("answer", [b"\x20\x02\x00\x01", b""], ids=["says so", "hangs up"])
def test_a_broker_without_version_5_gets_3_1_1(box, broker, answer):
    counts = broker.start().subscribe("beepi/h1/counts")
    old = relay(broker.port, lambda data: answer if b"MQTT\x05" in data else None)
    with old as port, box.publisher(port=port) as publisher:
        record = box.add(publisher)
        assert publisher.flush(PATIENCE)
    assert ids(counts, 1) == [record.id]


def test_a_broker_that_hangs_up_on_discovery_still_gets_the_backlog(box, broker):
    broker.start(), fill(box, 300)
    strict = relay(broker.port, lambda data: b"" if b"/config" in data else None)
    with strict as port, box.publisher(port=port) as publisher:
        publisher.flush(PATIENCE)
        assert box.unsent == 0


def test_a_locked_database_causes_no_repeats(box, broker, caplog):
    counts, records = broker.start().subscribe("beepi/h1/counts"), fill(box, 3)
    with closing(sqlite3.connect(box.store.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with box.publisher():
            wait_until(lambda: "locked" in caplog.text)
            other.rollback()
            box.wait_until_sent()
    assert ids(counts, 3) == [record.id for record in records]


def test_a_database_that_is_damaged_and_replaced(tmp_path, broker):
    counts, path = broker.start().subscribe("beepi/h1/counts"), tmp_path / "hive.db"
    with Store(path) as store:
        publisher = Box(store, broker.port).publisher()
    path.write_bytes(b"damaged" * 1000)
    with publisher:
        assert not publisher.flush(PATIENCE)
        path.rename(tmp_path / "aside.db")
        assert publisher.flush(PATIENCE) and not path.exists()
        with Store(path) as store:
            record = Box(store, broker.port).add(publisher)
            assert ids(counts, 1) == [record.id]


def test_marking_spares_another_record_at_the_same_position(box):
    box.add()
    sent = oldest_unsent(box.store, 1)
    mark_sent(box.store, sent)
    box.add()
    mark_sent(box.store, sent)
    assert box.unsent == 1


def test_an_unexpected_error_is_logged_and_publishing_goes_on(box, broker, monkeypatch, caplog):
    broker.start()
    with box.publisher() as publisher:
        assert publisher.flush(PATIENCE)
        with monkeypatch.context() as patch:
            patch.setattr(backlog, "oldest_unsent", lambda *_: 1 / 0)
            box.add(publisher)
            wait_until(lambda: "ZeroDivisionError" in caplog.text)
        box.wait_until_sent()


def test_neither_counting_nor_closing_waits_for_a_name_look_up(box, monkeypatch):
    entered, release = threading.Event(), threading.Event()

    def hang(*_):
        entered.set()
        release.wait()
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", hang)
    with box.publisher() as publisher:
        assert entered.wait(PATIENCE)
        box.add(publisher)
        assert not publisher.flush(0.01)
    release.set()
    wait_until(lambda: "beepi-mqtt" not in [thread.name for thread in threading.enumerate()])


@pytest.mark.parametrize("tls", [False, True])
def test_closing_does_not_wait_for_a_socket_that_never_answers(box, monkeypatch, tls):
    monkeypatch.setattr(connection, "REPLY_SECONDS", 3600)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        with box.publisher(port=silent.getsockname()[1], tls=tls) as publisher:
            link, _ = silent.accept()
            box.add(publisher)
        link.close()
    assert box.unsent == 1


def test_failed_connections_leak_no_descriptors(box, broker):
    broker.start(tls=True)
    with box.publisher() as publisher:
        before = len(list(Path("/proc/self/fd").iterdir()))
        assert not any(publisher.flush(PATIENCE) for _ in range(20))
        assert len(list(Path("/proc/self/fd").iterdir())) <= before + 2
