import json
import re
import socket
from contextlib import closing
from urllib.parse import unquote

from hypothesis import given
from hypothesis import strategies as st
from jinja2 import StrictUndefined, Template
from support.broker import PATIENCE
from support.command import a_record

from beepi.config.file import Config
from beepi.config.mqtt import MqttSection
from beepi.mqtt.discovery import device_id, discovery_message
from beepi.mqtt.topics import Topics
from beepi.power.ladder import Plan
from beepi.records.periods import period_around
from beepi.records.store import Store
from beepi.service.publishing import Publishing
from beepi.service.record_writer import RecordWriter
from beepi.system.clock import utc_text


def config_for(gap=900, halts=False):
    return json.loads(discovery_message(MqttSection(), "h1", gap, halts).payload)


@given(st.text(min_size=1))
def test_any_hive_name_is_one_topic_level(name):
    root, level, leaf = Topics(MqttSection(), name).counts.split("/")
    assert (root, unquote(level), leaf) == ("beepi", name, "counts")
    assert not set(level) & set("+#$\0")


@given(st.text(min_size=1))
def test_a_device_id_is_safe_and_belongs_to_one_name(name):
    assert re.fullmatch(r"[A-Za-z0-9_-]+", device_id(name))
    escaped = device_id(name).removeprefix("beepi_")
    assert re.sub(r"_([0-9a-f]+)_", lambda match: chr(int(match[1], 16)), escaped) == name


def test_a_failed_capture_is_unknown_to_home_assistant_and_never_zero():
    def shown(record):
        return {
            key: Template(sensor["value_template"], undefined=StrictUndefined).render(value_json=vars(record))
            for key, sensor in config_for()["components"].items()
            if "state_topic" not in sensor
        }

    failed, empty = shown(a_record(status="failed", reason="x" * 300)), shown(a_record(motions=0))
    assert (failed["moving_bees"], failed["motions"], len(failed["reason"])) == ("None", "None", 255)
    assert (empty["motions"], empty["status"]) == ("0", "ok")


def test_home_assistant_gets_each_days_total_or_unknown(tmp_path):
    start = period_around(1_780_000_000, "day", None)[0]
    records = [
        a_record(hive="h1", started_at=utc_text(start + 900 * n), seconds=30, bees_in=2, bees_out=1)
        for n in range(144)
    ]

    def shown(latest):
        message = Topics(MqttSection(), "h1").days_message(store.path, latest, halts=False)
        days = json.loads(message.payload)
        return {
            key: Template(sensor["value_template"], undefined=StrictUndefined).render(value_json=days)
            for key, sensor in config_for()["components"].items()
            if sensor.get("state_topic") == message.topic
        }

    with Store(tmp_path / "beepi.db") as store:
        store.add_all(records)
        assert set(shown(records[3]).values()) == {"None"}
        assert shown(records[-1]) == {
            "estimated_in_today": "2880",
            "estimated_out_today": "1440",
            "estimated_in_yesterday": "5760",
            "estimated_out_yesterday": "2880",
        }


def test_a_halting_box_is_judged_by_its_records_and_not_its_will():
    assert config_for()["components"]["motions"]["availability_topic"] == "beepi/h1/status"
    halting = config_for(50_000, halts=True)["components"].values()
    assert not any("availability_topic" in entity for entity in halting)
    assert all(entity["expire_after"] > 50_000 for entity in halting if entity["platform"] == "sensor")


def test_a_halting_box_sends_no_new_discovery_after_its_state(tmp_path, broker):
    """Home Assistant would drop that state, and the box would halt before it sent another."""
    broker.start()
    receive = broker.subscribe("#")
    power = {"board": "pi5", "budget_wh_per_day": 20.0, "halt": True}
    config = Config(hive="h1", data_dir=tmp_path, mqtt={"port": broker.port}, power=power)
    with closing(RecordWriter(config)) as record_writer, closing(Publishing(record_writer)) as publishing:
        publishing.update(config)
        publishing.flush()
        record_writer.add(
            record := a_record(hive="h1", plan=str(Plan("scn", 900, halt=True, record_clips=True)))
        )
        publishing.update(config, record)
        publishing.flush()
    others = (message for message in iter(receive, None) if not message.topic.endswith("/problem"))
    messages = [next(others) for _ in range(5)]
    assert [m.topic.rpartition("/")[2] for m in messages] == ["status", "config", "counts", "state", "status"]
    assert b"availability_topic" not in messages[1].payload
    assert broker.subscribe("beepi/h1/state")().retain


def test_home_assistant_gets_everything_again_when_it_restarts(box, broker):
    broker.start()
    with box.publisher(discovery_prefix="ha") as publisher:
        assert publisher.flush(PATIENCE)
        record = box.add(publisher)
        assert publisher.flush(PATIENCE)
        receive = broker.subscribe("#")
        retained = {message.topic for message in (receive(), receive()) if message.retain}
        assert retained == {"ha/device/beepi_h1/config", "beepi/h1/status"}
        for birth in ("homeassistant/status", "ha/status"):
            broker.publish(birth, "online")
            messages = [receive() for _ in range(4)]
            expected = [birth, "beepi/h1/status", "ha/device/beepi_h1/config", "beepi/h1/state"]
            assert [message.topic for message in messages] == expected
            assert messages[-1].payload.decode() == record.as_json()


def test_the_will_marks_a_lost_box_and_a_new_connection_sends_everything_again(box, broker, monkeypatch):
    links, create = [], socket.create_connection
    broker.start()
    status, state = broker.subscribe("beepi/h1/status"), broker.subscribe("beepi/h1/state")
    discovery = broker.subscribe("homeassistant/#")
    monkeypatch.setattr(
        socket, "create_connection", lambda *a, **k: links.append(create(*a, **k)) or links[-1]
    )
    with box.publisher() as publisher:
        assert publisher.flush(PATIENCE)
        box.add(publisher)
        assert publisher.flush(PATIENCE)
        links[0].shutdown(socket.SHUT_RDWR)
        assert [status().payload for _ in range(3)] == [b"online", b"offline", b"online"]
        assert discovery().payload == discovery().payload and state().payload == state().payload
    assert status().payload == b"offline"
    assert broker.subscribe("beepi/h1/status")().retain


def test_an_old_record_is_not_the_state_and_discovery_can_be_off(box, broker):
    receive = broker.start().subscribe("#")
    with box.publisher(longest_gap=-1000, discovery=False) as publisher:
        box.add(publisher)
        assert publisher.flush(PATIENCE)
    broker.publish("end", "")
    assert set(iter(lambda: receive().topic, "end")) == {"beepi/h1/counts", "beepi/h1/status"}


def test_clones_stay_connected_and_one_leaving_does_not_leave_the_other_offline(box, broker, caplog):
    status = broker.start().subscribe("beepi/h1/status")
    with box.publisher() as first:
        assert first.flush(PATIENCE)
        with box.publisher() as second:
            assert second.flush(PATIENCE) and first.flush(PATIENCE)
        assert [status().payload for _ in range(4)] == [b"online", b"online", b"offline", b"online"]
    assert not caplog.text


def test_hiveeyes_gets_a_time_and_numbers(box, broker):
    receive = broker.start().subscribe("hiveeyes/+/+/+/data.json")
    time = "2027-06-01T10:15:00.012Z"
    with box.publisher("Süd #1/a", topic="hiveeyes/net/yard/{hive}", format="hiveeyes") as publisher:
        box.add(publisher, "Süd #1/a", started_at=time, motions=7, clock_synced=True)
        box.add(publisher, "Süd #1/a", started_at=time, status="failed")
        counted, failed = receive(), receive()
    assert counted.topic == "hiveeyes/net/yard/Süd %231%2Fa/data.json"
    assert json.loads(counted.payload) == {"time": time, "motions": 7, "clock_synced": 1, "counted": 1}
    assert json.loads(failed.payload) == {"time": time, "counted": 0}
