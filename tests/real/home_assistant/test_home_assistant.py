"""The real service and broker, with Home Assistant's own MQTT integration."""

import subprocess
import sys
import time
from dataclasses import astuple
from datetime import datetime

import numpy as np
from paho.mqtt.publish import single
from support.broker import wait_until
from support.clips import write_clip
from support.command import a_record

from beepi.records.store import Store
from beepi.sources.simulated import BEE_LENGTH, ENTRANCE
from beepi.system.clock import utc_text

COUNTS = "moving_bees", "motions", "bees_in", "bees_out"
SENSORS = *COUNTS, "battery_percent", "started_at", "status", "reason"
DAYS = [f"estimated_{way}_{day}" for way in ("in", "out") for day in ("today", "yesterday")]
UNAVAILABLE = dict.fromkeys(SENSORS, "unavailable")
HALTING = {"board": "pi5", "budget_wh_per_day": 500.0, "halt": True}


def capture(box, broker, clip, **more):
    """Starts a service that captures once now, and not again during the test."""
    before = len(box.rows()) if box.database.exists() else 0
    camera = {"source": str(clip), "seconds": 30}
    box.configure(camera=camera, schedule={"every_seconds": 3600}, mqtt={"port": broker.port}, **more)
    box.start("--captures", 2)
    wait_until(lambda: box.database.exists() and len(box.rows()) > before)
    return states_for(box.rows()[-1])


def states_for(row):
    started = datetime.fromisoformat(row["started_at"]).isoformat(timespec="seconds")
    shown = {key: "unknown" if row[key] is None else str(row[key]) for key in SENSORS}
    return shown | {"started_at": started, "reason": row["reason"] or "-"}


def night(folder):
    return write_clip(folder / "night.mp4", np.zeros((24, 120, 160, 3), np.uint8))


def test_every_entity_has_the_value_in_the_database(home, box, broker, hive_clip):
    view = {"bee_length": BEE_LENGTH, "entrance": astuple(ENTRANCE)[:4]}
    expected = capture(box, broker, hive_clip, view=view, power={"battery_command": "echo 81"})
    assert "unknown" not in expected.values() and int(expected["motions"]) > 0
    assert set(home.shows(**expected)) == {*SENSORS, *DAYS, "problem", "alert"}


def test_daily_totals_come_with_their_intervals(home, box, broker, tmp_path):
    box.database.parent.mkdir(exist_ok=True)
    with Store(box.database) as store:
        times = [utc_text(time.time() // 900 * 900 - 900 * n) for n in range(200)]
        store.add_all(
            a_record(hive="garden", started_at=at, seconds=30, bees_in=2, bees_out=1) for at in times
        )
    capture(box, broker, night(tmp_path))
    entities = home.shows(estimated_in_yesterday="5760", estimated_out_yesterday="2880")
    interval = entities["estimated_in_yesterday"]["attributes"]
    assert interval["low"] < 5760 < interval["high"] and "sampling only" in interval["interval"]


def test_nulls_are_unknown_also_after_home_assistant_restarts(home, box, broker, tmp_path):
    expected = capture(box, broker, night(tmp_path))
    assert expected["status"] == "dark" and {expected[key] for key in COUNTS} == {"unknown"}
    home.shows(**expected, **dict.fromkeys(DAYS, "unknown"))
    home.stop()
    home.start()
    home.shows(**expected)


def test_a_halted_box_keeps_its_values_and_its_nulls_through_a_restart(home, box, broker, tmp_path):
    home.shows(**(expected := capture(box, broker, night(tmp_path), power=HALTING)))
    box.kill()
    home.stop()
    home.start()
    home.shows(**expected)


def test_the_retained_state_of_a_box_that_never_woke_is_not_news(home, box, broker, tmp_path):
    home.shows(**capture(box, broker, night(tmp_path), power=HALTING))
    box.kill()
    for age, shown in ((3000, "5"), (86400, "unavailable")):
        home.stop()
        state = a_record(started_at=utc_text(time.time() - age), motions=5, clock_synced=True).as_json()
        single("beepi/garden/state", state, qos=1, retain=True, hostname="127.0.0.1", port=broker.port)
        home.start()
        home.shows(motions=shown)


def test_the_last_will_makes_a_lost_box_unavailable_until_it_is_back(home, box, broker, hive_clip):
    home.shows(**capture(box, broker, hive_clip))
    box.kill()
    home.shows(**UNAVAILABLE)
    home.shows(**capture(box, broker, hive_clip))


def test_everything_returns_after_the_broker_has_restarted_and_forgotten_it(home, box, broker, hive_clip):
    home.shows(**(expected := capture(box, broker, hive_clip)))
    broker.stop()
    home.shows(**UNAVAILABLE)
    broker.start()
    home.shows(**expected)


def test_an_alert_comes_with_its_picture_and_goes(home, box, broker, hive_clip):
    capture(box, broker, hive_clip, power={"battery_command": "echo 81"}, alerts={"pictures": True})
    assert home.shows(problem="off", alert="unknown")["problem"]["attributes"]["text"] == "All is well."
    for percent, problem, event in ((9, "on", "started"), (81, "off", "ended")):
        box.kill()
        capture(
            box, broker, hive_clip, power={"battery_command": f"echo {percent}"}, alerts={"pictures": True}
        )
        wait_until(lambda event=event: home.entities()["alert"]["attributes"]["event_type"] == event)
        entities = home.shows(problem=problem)
        assert entities["alert"]["attributes"]["text"] == "The battery is down to 9%."
        assert ("battery" in entities["problem"]["attributes"]["text"]) == (problem == "on")
    assert entities["picture"]["state"] not in ("unknown", "unavailable")
    home.stop()
    home.start()
    home.shows(problem="off")
    assert home.notifications() == [{"title": "garden", "message": "The battery is down to 9%."}]


def test_a_collector_shows_that_a_box_is_silent_until_it_is_back(home, box, broker, hive_clip, tmp_path):
    home.shows(**capture(box, broker, hive_clip), problem="off")
    box.kill()
    (tmp_path / "fleet.toml").write_text(f'data_dir = "fleet"\nmqtt.port = {broker.port}')
    program = (
        "from beepi.service import alerting as a; a.COLLECTOR_SECONDS = 0.2; import beepi.cli as c; c.main()"
    )
    command = [sys.executable, "-c", program, "collect", "--config", tmp_path / "fleet.toml"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as collector:
        try:
            next(line for line in collector.stderr if "collecting" in line)
            last = a_record(hive="garden", started_at=utc_text(time.time() - 2 * 86400), source="picamera")
            broker.publish("beepi/garden/counts", last.as_json())
            problem = home.shows(**UNAVAILABLE, problem="on")["problem"]
            assert problem["attributes"]["text"].startswith("No record has come since")
            capture(box, broker, hive_clip)
            wait_until(lambda: home.entities()["alert"]["attributes"]["event_type"] == "ended")
            home.shows(problem="off")
        finally:
            collector.kill()
    assert len(home.notifications()) == 1
