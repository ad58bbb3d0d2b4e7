"""The service as real processes."""

import json
import os
import signal
import socket
import sqlite3
import time
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import pytest
from support.broker import wait_until
from support.command import beepi
from support.service import Box

from beepi.config.file import load_config
from beepi.service.camera_turn import CameraInUse, camera_turn
from beepi.service.capture import INTERRUPTED, STOPPED
from beepi.service.locks import ServiceLock, service_state
from beepi.service.unsaved import unsaved_files

LIVE = {"source": "picamera", "width": 320}
QUICK_TICKS = {"WATCHDOG_USEC": "400000"}


@pytest.fixture
def box(tmp_path):
    box = Box(tmp_path)
    yield box
    box.kill()


def hung(box):
    box.configure(camera=LIVE)
    box.set_camera("hang")
    box.start()
    wait_until(lambda: unsaved_files(box.data))


def test_it_outlasts_a_camera_that_hangs_is_busy_or_is_absent(box):
    box.configure(camera=LIVE)
    box.set_camera("hang")
    box.start(prelude="from beepi.system import child; child.HANG_SECONDS = 3")
    for behaviour, words in [("busy", "hung"), ("absent", "failed"), ("ok", "failed")]:
        before = box.logged(words)
        wait_until(lambda words=words, before=before: box.logged(words) > before)
        box.set_camera(behaviour)
    wait_until(lambda: box.logged("motions"))
    assert len(box.children()) == 1
    failures = box.rows("failed")
    assert len({row["reason"] for row in failures}) >= 3
    assert {(row["source"], row["motions"], row["hive"]) for row in failures} == {
        ("picamera", None, "garden")
    }


def test_a_child_that_leaks_is_replaced_at_no_cost(box):
    box.configure(camera=LIVE)
    box.set_camera("leak")
    box.start(
        "--captures",
        4,
        prelude="from beepi.service import worker; worker.LEAKED_DESCRIPTORS = 3",
    )
    assert (box.wait(), box.logged("replacing"), len(box.rows("ok"))) == (0, 1, 4)


def test_a_crash_is_recorded_and_counting_goes_on(box):
    hung(box)

    def crashed():  # a child that dies just before its capture is replaced without a record
        for child in box.children():
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
        return box.logged("crashed")

    wait_until(crashed)
    box.set_camera("ok")
    wait_until(lambda: box.logged("motions"))
    assert box.rows()[0]["reason"] == "the counting process crashed (killed)"


def test_kill_9_takes_the_child_along_and_the_next_run_explains_the_gap(box):
    hung(box)
    box.kill()
    box.configure()
    assert box.start("--captures", 1).wait() == 0
    assert [(row["reason"], row["motions"] is None) for row in box.rows()] == [
        (INTERRUPTED, True),
        (None, False),
    ]


def test_sigterm_ends_it_with_the_camera_hung_and_the_database_locked(box):
    hung(box)
    with closing(sqlite3.connect(box.database)) as other:
        other.execute("BEGIN IMMEDIATE")
        box.process.terminate()
        assert (box.wait(), box.logged("Traceback")) == (0, 0)
    (left,) = unsaved_files(box.data)
    assert json.loads(left.read_text())["reason"] == STOPPED


def test_counting_goes_on_while_the_database_is_locked(box):
    box.start()
    wait_until(lambda: box.logged("motions"))
    with closing(sqlite3.connect(box.database)) as other:
        other.execute("BEGIN IMMEDIATE")
        wait_until(lambda: len(unsaved_files(box.data)) > 2)
    wait_until(lambda: box.logged("takes records again"))
    box.kill()
    times = [row["started_at"] for row in box.rows("ok")]
    assert times == sorted(times) and len(times) >= box.logged("motions") > 2


def test_publishing_moves_on_to_the_database_that_replaces_a_damaged_one(box, broker):
    counts = broker.start().subscribe("beepi/garden/counts")
    box.configure(mqtt={"port": broker.port})
    box.start()
    counts()
    for path in (box.database, box.data / "beepi.db-wal"):
        with path.open("r+b") as file:
            file.write(b"?" * path.stat().st_size)
    wait_until(lambda: box.logged("is healed with") and box.rows())
    first = box.rows()[0]["id"]
    wait_until(lambda: json.loads(counts().payload)["id"] == first)


def test_an_idle_service_tells_systemd_and_status_and_admits_no_second_one(box):
    box.configure(schedule={"every_seconds": 604800})
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address := str(box.folder / "notify"))
        systemd.settimeout(30)
        box.start(NOTIFY_SOCKET=address, **QUICK_TICKS)
        wait_until(lambda: systemd.recv(99) == b"READY=1")
        wait_until(lambda: systemd.recv(99).startswith(b"STATUS=Next capture"))
        assert [systemd.recv(99) for _ in range(3)] == [b"WATCHDOG=1"] * 3
    maps = Path(f"/proc/{box.process.pid}/maps").read_text()
    assert [name for name in ("numpy", "cv2", "libav", "onnxruntime") if name in maps] == []
    due = service_state(box.data).due
    assert bool(box.children()) == (due - time.time() < 3600)

    second = beepi("run", "--config", box.config)
    assert (second.returncode, "another beepi service" in second.stderr) == (1, True)
    report = json.loads(beepi("status", "--config", box.config, "--json").stdout)
    assert (report["running"], datetime.fromisoformat(report["next_capture_at"]).timestamp()) == (True, due)
    box.process.terminate()
    assert (box.wait(), service_state(box.data).running) == (0, False)


def test_days_without_power_leave_one_record(box):
    box.configure(schedule={"every_seconds": 900})
    with closing(ServiceLock(box.data)) as lock:
        lock.post(1_700_000_100)
    box.start()
    wait_until(lambda: box.logged("first capture"))
    (row,) = box.rows("failed")
    assert (row["started_at"], row["motions"]) == ("2023-11-14T22:15:00.000Z", None)
    assert row["reason"].startswith("the service was not running")


def test_a_good_edit_takes_effect_and_a_bad_one_changes_nothing(box):
    box.start()
    wait_until(lambda: box.logged("motions"))
    for number, view in enumerate([{"bee_length": 1}, {"model": "best"}], 1):
        box.configure(view=view)
        wait_until(lambda number=number: box.logged("keeping the settings") == number)
    box.configure(view={"bee_length": 20})
    wait_until(lambda: box.rows()[-1]["bee_length"] == 20)
    assert {(row["status"], row["bee_length"]) for row in box.rows()} == {("ok", 16), ("ok", 20)}


def test_the_camera_is_lent_only_to_one_who_will_be_done_in_time(box):
    box.configure(camera=LIVE)
    config = load_config(box.config)
    with camera_turn(config, 10):
        assert not box.data.exists()
    with closing(ServiceLock(box.data)) as lock:
        lock.post(time.time() + 600)
        with pytest.raises(CameraInUse, match="a capture starts in"), camera_turn(config, 599):
            pass
        with camera_turn(config, 10), pytest.raises(CameraInUse, match="in use"), camera_turn(config, 10):
            pass
    with camera_turn(config, 10):
        assert box.start("--captures", 1).wait() == 0
