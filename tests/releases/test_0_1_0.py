"""What 0.1.0 wrote still opens whole. Only what users have is used: the command, SQLite and `beepi.count`.

Later releases add keys and tables, so rows are compared on the keys that 0.1.0 had.
"""

import csv
import hashlib
import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from support.broker import Broker, wait_until
from support.clips import noise, write_clip
from support.command import BEEPI, beepi, database_rows, printed_records

from beepi import count
from beepi.alerts.monitor import Monitor
from beepi.records.reading import read_only

PINNED = Path(__file__).parent / "0.1.0"
MESSAGE = (PINNED / "message.json").read_bytes()
KEYS = list(json.loads(MESSAGE))
DATABASES = {"box": "box/beepi.db", "archive": "archive.db", "fleet": "fleet/beepi.db"}
FIRST, SECOND = "orchard-2026-06-01_10-00-00", "orchard-2026-06-01_10-15-00"


@pytest.fixture
def old(tmp_path):
    """A copy, at another path than 0.1.0 knew."""
    return shutil.copytree(PINNED, tmp_path / "old", copy_function=shutil.copyfile)


@pytest.fixture
def left_unchanged(old):
    files = {path: path.read_bytes() for path in old.rglob("*") if path.is_file()}
    yield
    assert [path for path, content in files.items() if path.read_bytes() != content] == []


def run(*arguments, cwd=None):
    result = beepi(*arguments, cwd=cwd)
    assert result.returncode == 0, result.stderr
    return result


@contextmanager
def running(*arguments):
    with subprocess.Popen([*BEEPI, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def page(*arguments):
    """A function that gives the text at a path."""
    with running("serve", *arguments, "--port", 0) as process:
        address = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]

        def get(path):
            with build_opener(ProxyHandler({})).open(address + path, timeout=30) as response:
                return response.read().decode("utf-8-sig")

        yield get


def with_port(config, port):
    text = config.read_text(encoding="utf-8")
    config.write_text(re.sub(r"(?<=\[mqtt\]\nport = )\d+", str(port), text), encoding="utf-8")
    return config


def on_old_keys(records):
    return [{key: record[key] for key in KEYS} for record in records]


def stored(database):
    return on_old_keys(database_rows(database))


def standing(database):
    """In the order of an export."""
    rows = [row for row in stored(database) if not row["superseded"]]
    return sorted(rows, key=lambda row: (row["hive"] or "", row["started_at"] or ""))


def by_id(records):
    return {record["id"]: record for record in on_old_keys(records)}


def state(database, key):
    with closing(sqlite3.connect(database)) as connection:
        return json.loads(connection.execute("SELECT value FROM state WHERE key = ?", [key]).fetchone()[0])


def table(text):
    return list(csv.DictReader(text.splitlines()))


def picked(record, expected):
    return {key: record[key] for key in expected}


def test_the_service_goes_on_and_publishes_the_backlog_in_order(old, broker):
    database = old / DATABASES["box"]
    before, settled = stored(database), state(database, "bee_length")["settled"]
    [unsaved] = [json.loads(path.read_bytes()) for path in (old / "box" / "unsaved").iterdir()]
    assert len(before) == len(database_rows(database, "outbox")) == 8
    next_message = broker.start().subscribe("beepi/garden-1/counts")

    run("run", "--config", with_port(old / "box.toml", broker.port), "--captures", 1)

    *earlier, new = rows = stored(database)
    assert earlier == [*before, unsaved]
    assert list((old / "box" / "unsaved").glob("*.json")) == []
    assert (new["status"], new["bee_length"], new["bee_length_from"]) == ("ok", settled, "settled")
    assert on_old_keys(json.loads(next_message().payload) for _ in rows) == rows
    assert database_rows(database, "outbox") == []
    assert (old / "box" / "clips" / before[0]["clip"]).is_file()


def test_a_rerun_on_the_moved_archive_keeps_every_row_and_counts_nothing_again(old):
    database = old / DATABASES["archive"]
    before, counted = stored(database), standing(database)
    assert (len(before), len(counted)) == (6, 4)

    run("count", "archive", "--db", database, "--model", "./model", "--settings", "hives.toml", cwd=old)

    assert stored(database) == before
    exported = printed_records(run("export", "--db", database, "--format", "jsonl"))
    assert by_id(exported) == by_id(counted)
    names = sorted(Path(record["source"]).stem for record in exported)
    assert names == [f"{FIRST}_rotated", SECOND, "roof@2026-06-01@11-55-00", "swarm"]
    assert all(record["motions"] > 0 for record in exported)


def test_a_rerun_without_options_says_what_is_older_and_recounts_it_alike_when_asked(old):
    database = old / DATABASES["archive"]
    before, counted = stored(database), standing(database)
    assert (
        "5 of 5 clips were counted in an older way" in run("count", old / "archive", "--db", database).stderr
    )
    assert stored(database) == before
    assert {row["revision"] for row in database_rows(database)} == {1}

    run("count", "archive", "--db", database, "--recount", cwd=old)

    kept = ("hive", "started_at", "model_sha256", "fps", "entrance", "mask")
    found = {row["id"] for row in database_rows(database) if row["entrance_from"] == "found"}
    given = [row | {"entrance": None} if row["id"] in found else row for row in standing(database)]
    assert [picked(row, kept) for row in given] == [picked(row, kept) for row in counted]
    assert [row["revision"] > 1 for row in database_rows(database) if not row["superseded"]] == [True] * 4


def test_a_new_clip_of_the_archive_takes_the_settled_length(old):
    database = old / DATABASES["archive"]
    [length] = {row["bee_length"] for row in stored(database) if row["hive"] == "orchard"}
    clip = write_clip(old / "orchard-2026-06-02_10-00-00.mp4", noise(48, (320, 240)))
    [record] = printed_records(run("count", clip, "--db", database, "--model", old / "model", "--json"))
    assert (record["bee_length"], record["bee_length_from"]) == (length, "settled")


def test_the_collector_resumes_its_session_and_stores_the_old_message(old, broker):
    database = old / DATABASES["fleet"]
    before, client_id = stored(database), state(database, "collector")["client_id"]
    broker.start()
    # The session that 0.1.0 left at the broker: only the same client id gets what waits in it.
    earlier = Client(CallbackAPIVersion.VERSION2, client_id, clean_session=False)
    earlier.on_subscribe = lambda *_: earlier.disconnect()
    earlier.connect("127.0.0.1", broker.port)
    earlier.subscribe("beepi/+/counts", qos=1)
    earlier.loop_forever()
    broker.publish("beepi/garden-1/counts", json.dumps(json.loads(MESSAGE) | {"id": before[0]["id"]}))
    broker.publish("beepi/Wiese%2FSüd/counts", MESSAGE)

    with running("collect", "--config", with_port(old / "fleet.toml", broker.port)):
        wait_until(lambda: len(database_rows(database)) > len(before))

    assert stored(database) == [*before, json.loads(MESSAGE)]
    [extra] = database_rows(database, "extra_keys")
    assert (extra["id"], json.loads(extra["json"])) == ("newer", {"hornets": 3})


def test_a_config_with_every_key_takes_effect(old, broker):
    tls_port = Broker(old).port  # a second listener, so that the test can listen on the plain one
    broker.start(password="simulated", tls=True, more=f"listener {tls_port} 127.0.0.1")
    shutil.copy(broker.ca_file, old)
    counts, discovery = broker.subscribe("apiary/+/counts"), broker.subscribe("house/device/+/config")
    config = with_port(old / "every-key.toml", tls_port)

    run("run", "--config", config, "--captures", 1)

    message = counts()
    assert message.topic == "apiary/Wiese%2FSüd/counts"
    assert discovery().topic == "house/device/beepi_Wiese_2f_S_fc_d/config"
    [row] = stored(old / "meadow" / "beepi.db")
    assert on_old_keys([json.loads(message.payload)]) == [row]
    configured = ("hive", "source", "status", "frames", "fps", "model_sha256", "tier1", "bee_length")
    configured += ("entrance", "hive_side", "mask", "every_seconds", "battery_percent")
    assert picked(row, configured) == picked(json.loads(MESSAGE), configured)

    power = json.loads(run("power", "--config", config, "--json").stdout)
    watts = {"idle_watts": 2.5, "cpu_watts": 1.5, "camera_watts": 1.0, "halted_watts": 0.02}
    assert picked(power["board"], watts) == watts
    assert power["budget_wh_per_day"] == 200
    assert "halt" in row["power_fault"]  # it was asked to, and this computer cannot wake itself
    with page("--config", config) as get, pytest.raises(HTTPError, match="401"):
        get("/counts.csv")


def test_a_config_by_daylight_and_battery_takes_effect(old):
    power = json.loads(run("power", "--config", old / "other-keys.toml", "--json").stdout)
    assert "no-such-battery" in " ".join(power["faults"])
    # On the equator, 12 hours of daylight hold 48 captures, each one second of a 1.25 W camera.
    best = power["rungs"][0]
    assert best["camera_wh"] == pytest.approx(48 * 1.25 / 3600, rel=0.05)


def test_the_settings_and_the_model_count_as_they_did(old):
    [was] = [row for row in standing(old / DATABASES["archive"]) if row["hive"] == "roof"]
    clip = old / "archive" / Path(was["source"]).name
    record = count(clip, model=str(old / "model"), settings=old / "hives.toml").as_dict()
    expected = {
        "started_at": "2026-06-01T15:55:00.000Z",
        "fps": 25,
        "bee_length": 20,
        "entrance": "65,55,255,55",
        "hive_side": "top",
        "mask": was["mask"],
        "model_sha256": hashlib.sha256((old / "model" / "model.onnx").read_bytes()).hexdigest(),
    }
    assert picked(record, expected) == picked(was, expected) == expected
    assert record["motions"] == pytest.approx(was["motions"], rel=0.25)  # counting itself may improve


def test_the_harvested_crops_train(old, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    run("train", "scn", "--data", old / "crops", "--out", old / "trained", "--epochs", 1)
    report = json.loads((old / "trained" / "report.json").read_text())
    assert sum(report["examples"].values()) == len(list(old.glob("crops/*/*.png")))
    assert report["input"]["layout"] == "scene"  # it found the background that each file carries
    assert report["validation_accuracy_before"] > 0.7


@pytest.mark.usefixtures("left_unchanged")
class TestReadingChangesNothing:
    @pytest.mark.parametrize("name", DATABASES)
    def test_export(self, old, name):
        database = old / DATABASES[name]
        rows = standing(database)

        def export(*options):
            return run("export", "--db", database, *options)

        assert by_id(printed_records(export("--format", "jsonl"))) == by_id(rows)
        assert motions_by_id(table(export("--all").stdout)) == motions_by_id(stored(database))
        timed = sorted(row["motions"] for row in rows if row["started_at"])
        lab = table(export("--format", "lab-clips").stdout)
        assert sorted(int(line["TotalMotion"]) for line in lab if line["Time"]) == timed
        for period in ("hour", "day"):
            totals = table(export("--by", period).stdout)
            assert sum(int(line["captures"]) for line in totals) == len(rows)
            assert sum(int(line["motions"]) for line in totals) == sum(row["motions"] for row in rows)

    def test_status(self, old):
        status = json.loads(run("status", "--config", old / "box.toml", "--json").stdout)
        expected = {"hive": "garden-1", "running": False, "unsent": 8, "unsaved": 1}
        assert picked(status, expected) == expected
        assert on_old_keys(status["captures"]) == stored(old / DATABASES["box"])[::-1]
        assert "newer" in run("status", "--config", old / "fleet.toml").stdout

    def test_alerts(self, old):
        with read_only(old / DATABASES["box"]) as connection:
            alerts = Monitor().alerts(connection, datetime(2100, 1, 1).timestamp())
        assert [alert.cause for alert in alerts] == ["silent"]

    def test_power_goes_by_the_stored_costs(self, old):
        power = json.loads(run("power", "--config", old / "box.toml", "--json").stdout)
        costs = state(old / DATABASES["box"], "power")["costs"]
        assert power["captures_measured"] == 8
        assert power["crops_per_capture"] == pytest.approx(10 * costs["crop_rate"], abs=1)  # for 10 s

    @pytest.mark.parametrize("name", DATABASES)
    def test_the_counts_page(self, old, name):
        database = old / DATABASES[name]
        rows = standing(database)
        last = max((row for row in rows if row["hive"] in ("garden-1", "roof")), key=start)
        source = ("--db", database) if name == "archive" else ("--config", old / f"{name}.toml")
        with page(*source) as get:
            assert last["hive"] in get("/")
            assert motions_by_id(table(get("/counts.csv"))) == motions_by_id(rows)
            span = f"from={start(last) - 1800}&to={start(last) + 1800}&step=3600"
            [series] = json.loads(get(f"/counts.json?hive={last['hive']}&{span}"))
            counted = [row for row in rows if row["hive"] == last["hive"] and row["motions"] is not None]
            footage = sum(seconds for *_, seconds, _ in series["rows"])
            assert counted and footage == pytest.approx(sum(row["seconds"] for row in counted))
            midnights = f"midnight={start(last) - 43200}&midnight={start(last) + 43200}"
            [totals] = json.loads(get(f"/totals.json?hive={last['hive']}&{midnights}"))
            assert totals["in"] is None and "daylight" in totals["cause"]
            if name == "archive":
                assert "No picture is stored" in get(f"/setups?hive={last['hive']}")
            if name == "box":
                assert rows[-1]["plan"] in get("/health")
                assert rows[0]["clip"] in get("/clips")
            if name == "fleet":
                assert "newer" in get("/health")


def motions_by_id(records):
    return {record["id"]: int(record["motions"]) for record in records}


def start(row):
    return int(datetime.fromisoformat(row["started_at"]).timestamp())
