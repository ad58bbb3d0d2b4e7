"""Alerts on their way to a real broker, and through the real Apprise to a loopback server."""

import base64
import json
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import pytest
from support.broker import wait_until
from support.command import a_record, beepi
from support.phone import Phone
from support.service import Box

from beepi.alerts import addresses
from beepi.alerts.alert import DAY, HOUR
from beepi.config.file import load_config
from beepi.records.store import Store
from beepi.service import alerting, clips
from beepi.service.alerting import Alerting
from beepi.service.status import read_status
from beepi.system.clock import utc_text
from beepi.tools.doctor.box import check_alerts

STARTED, OVER = "garden: box alert", "garden: box alert over"


class Place:
    """A box's or a collector's folder."""

    def __init__(self, folder, broker=None, to=(), more="", collects=False):
        folder.mkdir(exist_ok=True)
        (folder / "addresses").write_text("# mine\n\n" + "\r\n".join(to))
        self.path, self._collects = folder / "beepi.toml", collects
        text = f'hive = "garden"\ndata_dir = "."\nalerts.addresses_file = "addresses"\n{more}\n'
        self.path.write_text(text + (f"mqtt.port = {broker.port}" if broker else ""))
        self.config = load_config(self.path)

    def add(self, ago=0, **values):
        self.add_all([capture(time.time() - ago, **values)])

    def add_all(self, records):
        with Store(self.config.database) as store:
            store.add_all(records)

    def run(self):
        """From a start to a halt."""
        with closing(Alerting(self.config, self._collects)) as running:
            running.broker_is_back()
            running.flush(time.monotonic() + 60)


def capture(at, hive="garden", **values):
    return a_record(hive=hive, started_at=utc_text(at), source="picamera", **values)


@pytest.fixture
def phone():
    with closing(Phone()) as phone:
        yield phone


def listen(broker, topic):
    """A function that returns all that has come on a topic of the hive since its last call."""
    receive = broker.subscribe(f"beepi/garden/{topic}")

    def heard():
        broker.publish(f"beepi/garden/{topic}", "that is all")
        return list(iter(lambda: receive().payload, b"that is all"))

    return heard


def told(heard):
    return [(one["cause"], bool(one["ended_at"])) for one in map(json.loads, heard())]


def problems(broker):
    return [one["cause"] for one in json.loads(broker.subscribe("beepi/garden/problem")().payload)["alerts"]]


def test_start_and_end_go_once_across_restarts_and_a_broker_that_is_away(tmp_path, broker, phone):
    box = Place(tmp_path, broker, [phone.address("me")])
    box.add(ago=60, battery_percent=9)
    box.run()
    assert phone.titles("me") == [STARTED]
    heard, pictures = listen(broker.start(), "alerts"), listen(broker, "picture")
    box.config.latest_picture.write_bytes(b"picture")
    box.run()
    [sent] = map(json.loads, heard())
    assert sent == json.loads(beepi("alerts", "--config", box.path, "--json").stdout)
    assert problems(broker) == ["battery"]
    box.add(battery_percent=80)
    box.run()
    box.run()
    assert (told(heard), problems(broker), pictures()) == ([("battery", True)], [], [])
    assert phone.titles("me") == [STARTED, OVER]


def test_a_refused_topic_keeps_the_alert(tmp_path, broker):
    box = Place(tmp_path, broker.start(acl="topic read #"))
    box.add(battery_percent=9)
    box.run()
    broker.stop()
    heard = listen(broker.start(), "alerts")
    box.run()
    assert told(heard) == [("battery", False)]


def test_failing_addresses_hold_up_and_repeat_nothing_and_stay_secret(tmp_path, phone, caplog, capfd):
    box = Place(tmp_path, to=["hunter2", phone.address("hunter2"), phone.address("me")])
    phone.refusing.add("hunter2")
    box.add(ago=60, battery_percent=9)
    box.run()
    box.add(battery_percent=80)
    phone.refusing.clear()
    box.run()
    assert phone.titles("me") == phone.titles("hunter2") == [STARTED, OVER]
    assert "alert address 1: Apprise does not understand it; alert address 2: its service" in caplog.text
    assert "hunter2" not in caplog.text + str(capfd.readouterr()) + (tmp_path / "alerts.json").read_text()


def test_a_service_that_hangs_is_given_up_on(phone, monkeypatch):
    phone.hanging.add("slow")
    with addresses.Courier([address := phone.address("slow?rto=600")]) as courier:
        courier.check(address)
        monkeypatch.setattr(addresses, "PATIENCE_SECONDS", 0.3)
        with pytest.raises(addresses.OutputError, match="address 1: its service does not answer"):
            courier.send(address, addresses.Letter("title", "body", "info", None))


@pytest.mark.parametrize("pictures", [False, True])
def test_the_clip_is_linked_and_a_picture_goes_only_if_asked_for(tmp_path, broker, phone, pictures):
    more = f'alerts.page_url = "https://hive.local:8080/"\nalerts.pictures = {json.dumps(pictures)}'
    box = Place(tmp_path, broker.start(), [phone.address("me")], more)
    heard, shown = listen(broker, "alerts"), listen(broker, "picture")
    box.config.latest_picture.write_bytes(b"picture")
    box.config.clips_dir.mkdir()
    (box.config.clips_dir / "a b.mp4").touch()
    box.add(battery_percent=9, clip="a b.mp4")
    box.run()
    [message], link = phone.got["me"], "https://hive.local:8080/clips?clip=a%20b.mp4"
    assert message["message"].endswith(link) and json.loads(heard()[0])["link"] == link
    attached = {base64.b64decode(one["base64"]) for one in message["attachments"]}
    assert attached == set(shown()) == ({b"picture"} if pictures else set())


def test_the_quota_spares_an_alerts_clip_for_a_week_and_a_full_disk_takes_it_last(tmp_path, monkeypatch):
    box, folder = Place(tmp_path), tmp_path / "clips"
    folder.mkdir()

    def keep(day):
        (folder / clips.DRAFT).write_bytes(b"x" * 10)
        return clips.keep(folder / clips.DRAFT, "garden", datetime(2027, 6, day, tzinfo=UTC), quota=20)

    box.add(battery_percent=9, clip=(spared := keep(1)))
    box.run()
    newest = [keep(day) for day in (2, 3, 4)][-1]
    assert [clip.name for clip in clips.list_clips(folder)] == [spared, newest]
    assert clips.free_space(folder) and [clip.name for clip in clips.list_clips(folder)] == [spared]
    later = time.time() + 8 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    box.run()
    assert [keep(5), keep(6)] == [clip.name for clip in clips.list_clips(folder)]


def test_a_collector_adds_silence_unasked_and_its_addresses_get_everything(
    tmp_path, broker, phone, monkeypatch
):
    monkeypatch.setattr(alerting, "COLLECTOR_SECONDS", 0.05)
    fleet = Place(tmp_path, broker.start(), [phone.address("me")], collects=True)
    heard = listen(broker, "alerts")
    fleet.add(ago=30 * HOUR, battery_percent=9)
    fleet.add(ago=90 * DAY, hive="retired", battery_percent=9)
    with closing(Alerting(fleet.config, collects=True)) as running:
        running.broker_is_back()
        wait_until(lambda: len(phone.got["me"]) == 2)
        running.flush(time.monotonic() + 60)
    assert (told(heard), problems(broker)) == ([("silent", False)], ["silent", "battery"])
    fleet.add(battery_percent=9)
    fleet.run()
    assert (told(heard), problems(broker)) == ([("silent", True)], ["battery"])
    assert phone.titles("me") == [STARTED, STARTED, OVER]


@pytest.mark.parametrize(
    ("neighbours", "more"), [(["b", "c"], ""), (["b", "c"], "mqtt.write_only = true"), ([], "")]
)
def test_box_and_collector_announce_one_quiet_between_them(tmp_path, broker, monkeypatch, neighbours, more):
    box = Place(tmp_path / "box", broker.start(), more=more)
    fleet = Place(tmp_path / "fleet", broker, collects=True)
    heard, origin, news = listen(broker, "alerts"), time.time() // DAY * DAY, {}
    for day in range(22):
        for hive in ("garden", *neighbours):
            bees = 1 if hive == "garden" and 15 <= day < 20 else 30
            counts = {"seconds": 30, "bees_in": bees, "bees_out": bees, "moving_bees": bees}
            records = [capture(origin + day * DAY + hour * HOUR, hive, **counts) for hour in range(24)]
            for place in (fleet, box) if hive == "garden" else (fleet,):
                place.add_all(records)
        if day >= 14:
            monkeypatch.setattr(time, "time", lambda now=origin + (day + 1) * DAY: now)
            fleet.run()
            box.run()
            news |= {one: day for one in told(heard) if one not in news or pytest.fail(f"{one} came twice")}
            assert problems(broker) == (["quiet"] if len(news) == 1 else [])
    assert list(news) == [("quiet", False), ("quiet", True)]
    assert (news["quiet", False] < 17) == bool(neighbours)


def test_the_service_records_its_troubles_and_tells_an_alert_before_it_ends(tmp_path, broker, phone):
    box = Box(tmp_path)
    (tmp_path / "alert-addresses").write_text(phone.address("me"))
    box.configure(mqtt={"port": broker.port}, power={"battery_command": "echo 9"})
    with ExitStack() as stack:
        stack.callback(box.kill)
        assert box.start("--captures", 3, CREDENTIALS_DIRECTORY=str(tmp_path)).wait() == 0
        assert phone.titles("me") == [STARTED] and "cannot be reached" in box.rows()[-1]["broker_fault"]
        box.clip.write_bytes(b"no video")
        box.start()
        config = load_config(box.config)
        wait_until(lambda: box.rows("failed"))
        assert "check mqtt.host" in read_status(config).broker_fault
        assert "\nBroker " in beepi("status", "--config", box.config).stdout
        broker.start()
        wait_until(lambda: not box.rows()[-1]["broker_fault"])
        assert read_status(config).broker_fault is None and problems(broker) == ["battery"]
    assert all(row["disk_free_mb"] > 0 for row in box.rows())


def test_a_test_message_and_the_doctor_name_addresses_only_by_number(tmp_path, phone):
    box = Place(tmp_path, to=[phone.address("hunter2", "ntfy"), "tgram://hunter2"])
    finding = check_alerts(box.config)
    assert finding[:2] == ("FAIL", "alert address 2: Apprise does not understand it") and not phone.got
    result = beepi("alerts", "--test", "--config", box.path)
    assert result.stdout.splitlines() == ["alert address 1: sent", finding.detail] and result.returncode
    assert [(one["topic"], one["title"]) for one in phone.got[""]] == [("hunter2", "garden: test")]
    assert "hunter2" not in result.stderr
    assert check_alerts(Place(tmp_path, to=[phone.address("me")]).config).verdict == "ok"
    assert check_alerts(Place(tmp_path).config).verdict == "skip"
