"""The real service and broker, with Home Assistant's own MQTT integration."""

import time
from dataclasses import astuple
from datetime import datetime

import numpy as np
from paho.mqtt.publish import single
from support.broker import wait_until
from support.clips import write_clip
from support.command import a_record

from beepi.sources.simulated import BEE_LENGTH, ENTRANCE
from beepi.system.clock import utc_text

COUNTS = "moving_bees", "motions", "bees_in", "bees_out"
SENSORS = *COUNTS, "battery_percent", "started_at", "status", "reason"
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
    assert set(home.shows(**expected)) == set(SENSORS)


def test_nulls_are_unknown_also_after_home_assistant_restarts(home, box, broker, tmp_path):
    expected = capture(box, broker, night(tmp_path))
    assert expected["status"] == "dark" and {expected[key] for key in COUNTS} == {"unknown"}
    home.shows(**expected)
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
