"""`every_seconds` equal to `camera.seconds`: the camera stays open."""

import importlib
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from support.broker import wait_until
from support.capturing import configured, files_in
from support.rtsp import encode, rtsp_camera
from support.service import FAKE_CAMERA, Box

import beepi
from beepi.config.file import load_config
from beepi.records.record import Measurement
from beepi.service.camera_turn import camera_turn
from beepi.service.cameras import make_source
from beepi.service.capture import INTERRUPTED, STOPPED, Capturer
from beepi.service.counting import Counting
from beepi.service.orders import Capture, Order, capture_settings
from beepi.sources import pi_camera
from beepi.sources.base import Tapped
from beepi.sources.simulated import SimulatedHive

SECONDS, FRAMES = 4, 96


@pytest.fixture
def fake(monkeypatch):
    monkeypatch.syspath_prepend(FAKE_CAMERA)
    monkeypatch.setenv("FAKE_CAMERA", "ok")
    yield importlib.import_module("picamera2")
    for name in list(sys.modules):
        if name.startswith(("picamera2", "libcamera", "beepi.sources.pi_recorder")):
            del sys.modules[name]


@pytest.fixture
def box(tmp_path):
    box = Box(tmp_path)
    watch(box)
    yield box
    box.kill()


def watch(box, hive="garden", schedule=None, **sections):
    camera = {"source": "picamera", "seconds": SECONDS, "width": 320}
    schedule = {"every_seconds": SECONDS} | (schedule or {})
    box.configure(hive, camera=camera, schedule=schedule, view={"bee_length": 20}, **sections)


def captures(config, number, clips=(), sources=make_source):
    """The last of `number` asks for the end, and those that are under way by then follow."""
    counting, made = Counting(capture_settings(config), sources), []
    while len(made) < number or made[-1].next_began:
        index, views = len(made), made[-1].views if made else None
        started_at = f"2027-06-01T10:{index:02}:00.000Z"
        made.append(
            counting.capture(Order("scn", started_at, index in clips, views, goes_on=index < number - 1))
        )
    return made


def test_every_frame_is_in_one_record_and_a_clip_can_start_at_any(tmp_path, fake, monkeypatch):
    monkeypatch.setattr(pi_camera, "EXPOSURE_SECONDS", 6)
    switches, set_controls = [], fake.Picamera2.set_controls
    monkeypatch.setattr(
        fake.Picamera2,
        "set_controls",
        lambda *given: (switches.append(given[1].get("AeEnable")), set_controls(*given)),
    )
    config = configured(tmp_path, {"bee_length": 20}, seconds=8, width=320)
    made = captures(config, 2, clips=(1,))
    records = [each.measurement for each in made]
    assert [(one.status, one.frames + one.dropped_frames) for one in records] == [("ok", 192)] * 2
    assert switches[:6] == [None, False, True, False, True, False] and not fake.Picamera2.latest.is_open
    assert [each.clip for each in made] == [None, *files_in(config)]
    assert beepi.count(config.clips_dir / made[1].clip, bee_length=20).frames > 24


def test_a_network_camera_is_counted_as_its_footage_is_in_one_piece(tmp_path):
    with SimulatedHive(21, seed=1).open() as stream:
        footage = encode([frame.to_bgr((480, 360)) for frame in stream.frames])
    with rtsp_camera(footage, "admin:secret") as host:
        camera = {"view": {"bee_length": 20}, "source": f"rtsp://admin:secret@{host}/hive"}
        made = captures(configured(tmp_path, seconds=10, **camera), 2, clips=(0, 1))
        [whole] = captures(configured(tmp_path, seconds=20, **camera), 1)
    assert [(each.measurement.frames, each.measurement.dropped_frames) for each in made] == [(240, 0)] * 2
    assert sum(each.measurement.motions for each in made) == whole.measurement.motions > 100
    assert all(each.clip for each in made)


def test_a_trial_waits_for_the_end_of_the_watch_and_clips_for_their_time(box):
    watch(box, clips={"quota_gb": 1})
    orders = []

    def count(order):
        orders.append(order)
        return Capture(
            Measurement(status="blind", model="scn", tier1="fast"),
            None,
            None,
            next_began=time.monotonic() if order.goes_on else None,
        )

    capturer = Capturer(load_config(box.config), mock.Mock(capture=count), mock.Mock(recall=lambda _: None))
    choose = capturer.power.choose
    for trying in (None, None, "forest", "forest", None):
        capturer.power.choose = lambda now, trying=trying: (
            choose(now),
            setattr(capturer.power, "trying", trying),
        )[0]
        if len(orders) == 4:
            capturer.want_clip()
        capturer.capture(goes_on=True)
    assert [order.goes_on for order in orders] == [True, True, False, False, True]
    assert [order.trying for order in orders] == [None, None, None, "forest", None]
    assert [order.record_clip for order in orders] == [True, False, False, False, True]


def test_a_stop_is_no_failure_however_long_python_takes_to_end(box):
    box.configure()
    slow = "import time\nclass Slow:\n def __del__(self, sleep=time.sleep): sleep(2)\nslow = Slow()"
    box.start(prelude=slow)
    wait_until(lambda: box.logged("motions"))
    box.process.terminate()
    assert box.wait() == 0


def test_a_camera_that_stalls_ends_the_watch_with_what_it_gave(tmp_path, fake, monkeypatch):
    monkeypatch.setenv("FAKE_CAMERA", "stall")
    monkeypatch.setattr(fake, "STALL_AFTER", 130)
    records = [each.measurement for each in captures(configured(tmp_path, seconds=SECONDS), 2)]
    assert [one.status for one in records] == ["ok", "partial"] and "no frame" in records[1].reason
    assert sum(one.frames for one in records) == 130


@pytest.mark.parametrize("number", [1, 2], ids=["one capture", "a watch"])
def test_a_long_stall_drops_no_more_frames_than_a_capture_has(tmp_path, fake, monkeypatch, number):
    frames = pi_camera.PiCamera._frames
    monkeypatch.setattr(
        pi_camera.PiCamera,
        "_frames",
        lambda *given: (replace(one, time=one.time + 8 * (one.time > 3)) for one in frames(*given)),
    )
    config = configured(tmp_path, {"bee_length": 20}, seconds=SECONDS, width=320)
    records = [each.measurement for each in captures(config, number)]
    assert max(one.frames + one.dropped_frames for one in records) == FRAMES
    assert records[-1].dropped_frames > 0


def test_a_dark_camera_is_closed_after_its_first_seconds(tmp_path, fake, monkeypatch):
    monkeypatch.setenv("FAKE_CAMERA", "dark")
    made = Counting(capture_settings(configured(tmp_path, seconds=30))).capture(
        Order("scn", "2027-06-01T10:00:00.000Z", True, None, goes_on=True)
    )
    assert (made.measurement.status, made.next_began, made.clip) == ("dark", None, None)
    assert made.measurement.frames < FRAMES and not fake.Picamera2.latest.is_open


def test_a_nudge_starts_the_watch_again_from_the_new_place(tmp_path, fake):
    opened = []

    def nudged(frame):
        if len(opened) == 1 and frame.time <= 1.9 * SECONDS:
            return frame
        y, u, v = (np.roll(plane, plane.shape[1] // 20, 1) for plane in (frame.y, frame.u, frame.v))
        return replace(frame, y=y, u=u, v=v)

    @contextmanager
    def tap(stream):
        opened.append(stream)
        stream.frames = map(nudged, stream.frames)
        yield

    config = configured(tmp_path, {"bee_length": 20}, seconds=SECONDS, width=320)
    made = captures(config, 4, sources=lambda *given: Tapped(make_source(*given), tap))
    shifts = [int(each.measurement.camera_shift.split(",")[0]) for each in made]
    assert shifts[:4] == pytest.approx([0, 0, 16, 16], abs=2) and len(opened) == 2
    assert sum(bool(each.moved) for each in made) == 1


def test_the_service_counts_on_keeps_one_clip_and_takes_new_settings(box):
    watch(box, clips={"quota_gb": 1})
    box.start("--captures", 1000)
    wait_until(lambda: box.logged("motions") >= 4)
    watch(box, "renamed")
    wait_until(lambda: any(row["hive"] == "renamed" for row in box.rows()))
    box.process.terminate()
    assert box.wait() == 0
    rows = [row for row in box.rows() if row["reason"] != STOPPED]
    assert {(row["status"], row["frames"] + row["dropped_frames"]) for row in rows} <= {
        ("ok", FRAMES + slack) for slack in (-1, 0, 1)
    }
    assert [bool(row["clip"]) for row in rows] == [True] + [False] * (len(rows) - 1)
    assert sorted(rows, key=lambda row: row["started_at"]) == rows


def test_a_borrower_gets_the_camera_and_the_watch_resumes(box):
    box.start("--captures", 1000)
    wait_until(lambda: box.logged("motions"))
    with camera_turn(load_config(box.config), 20):
        threading.Event().wait(0.5)
        lent = box.logged("motions")
        threading.Event().wait(1)
        assert box.logged("motions") == lent
    wait_until(lambda: box.logged("motions") > lent)
    assert {row["status"] for row in box.rows()} == {"ok"}


def test_a_kill_or_a_hung_camera_leaves_a_failed_record(box):
    box.set_camera("hang")
    box.start("--captures", 2, prelude="import beepi.system.child as child; child.HANG_SECONDS = 1")
    wait_until(lambda: len(box.rows()) == 1 and list(box.data.glob("unsaved/*.json")))
    box.kill()
    box.set_camera("ok")
    assert box.start("--captures", 2).wait() == 0
    rows = box.rows()
    assert [row["status"] for row in rows] == ["failed", "failed", "ok", "ok"] and rows[1][
        "reason"
    ] == INTERRUPTED
