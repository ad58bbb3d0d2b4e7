import importlib
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from support.capturing import capture, configured, files_in, source_of

import beepi
from beepi.service import clips
from beepi.sources.pi_camera import PiCamera, full_view_mode
from beepi.sources.simulated import SimulatedHive

FAKE = Path(__file__).parents[1] / "support" / "fake_camera"


@pytest.fixture(autouse=True)
def fake(monkeypatch):
    monkeypatch.syspath_prepend(FAKE)
    monkeypatch.setenv("FAKE_CAMERA", "ok")
    yield importlib.import_module("picamera2")
    for name in [name for name in sys.modules if name.startswith(("picamera2", "libcamera"))]:
        del sys.modules[name]


def test_the_small_stream_counts_what_the_kept_clip_shows(tmp_path, fake):
    view = {"bee_length": 60, "entrance": [195, 165, 765, 165], "hive_side": "top"}
    config, beats = configured(tmp_path, view, seconds=4, width=960), []
    record = capture(config, beat=lambda: beats.append(1)).record
    camera = fake.Picamera2.latest
    assert camera.camera_configuration()["sensor"]["output_size"] == (1640, 1232)
    assert camera.camera_configuration()["lores"]["size"] == (320, 240)
    assert camera._controls["AeEnable"] is camera._controls["AwbEnable"] is camera.is_open is False
    assert (record.status, record.width, record.height) == ("ok", 960, 720)
    assert (record.frames, record.dropped_frames, len(beats)) == (95, 1, 95)

    again = beepi.count(config.clips_dir / record.clip, **view)
    assert (again.status, again.frames, again.dropped_frames) == ("ok", 95, 1)
    assert record.motions > 100 and again.motions == pytest.approx(record.motions, rel=0.1)
    passages = [each.bees_in + each.bees_out for each in (record, again)]
    assert passages[0] > 0 and abs(passages[0] - passages[1]) <= 1


@pytest.mark.parametrize("rotation", [0, 180])
def test_padded_planes_come_out_in_their_own_colours(tmp_path, rotation):
    with (
        source_of(configured(tmp_path, rotation=rotation)).open() as stream,
        SimulatedHive(10, seed=1).open() as hive,
    ):
        seen, truth = next(stream.frames).to_bgr(), next(hive.frames).to_bgr()
    assert np.abs(np.rot90(seen, rotation // 90).astype(int) - truth).mean() < 2
    assert not list(tmp_path.iterdir())


def test_a_lens_that_can_focus_is_fixed(fake, monkeypatch):
    controls = dict.fromkeys(("AeEnable", "AfMode", "LensPosition"))
    monkeypatch.setattr(fake.Picamera2, "camera_controls", controls)
    with PiCamera(0.1, 24, 640, focus_metres=0.25).open():
        assert fake.Picamera2.latest._controls.items() >= {"AfMode": 0, "LensPosition": 4}.items()


@pytest.mark.parametrize(
    ("width", "fps", "size"), [(640, 24, 1640), (1920, 24, 1640), (1920, 15, 3280), (640, 90, 1640)]
)
def test_the_view_is_never_cropped_for_speed_or_size(fake, width, fps, size):
    assert full_view_mode(fake._MODES, width, fps)["size"][0] == size


@pytest.mark.parametrize(("fault", "words"), [("absent", "no camera found"), ("busy", "busy")])
def test_a_camera_that_fails_gives_a_reason_and_no_counts(tmp_path, monkeypatch, fault, words):
    monkeypatch.setenv("FAKE_CAMERA", fault)
    record = capture(configured(tmp_path)).record
    assert (record.status, record.source, record.motions, record.clip) == ("failed", "picamera", None, None)
    assert words in record.reason


def test_frames_that_stop_give_a_partial_count_and_leave_nothing_open(tmp_path, monkeypatch, fake):
    monkeypatch.setenv("FAKE_CAMERA", "stall")
    threads = threading.active_count()
    record = capture(configured(tmp_path, seconds=30)).record
    assert (record.status, record.frames) == ("partial", 30) and "check its cable" in record.reason
    assert record.motions and record.clip
    assert not fake.Picamera2.latest.is_open and threading.active_count() == threads


@pytest.mark.parametrize("view", [{"bee_length": 40}, {}])
def test_the_dark_ends_a_capture_and_keeps_no_clip(tmp_path, monkeypatch, view):
    monkeypatch.setenv("FAKE_CAMERA", "dark")
    config, beats = configured(tmp_path, view, seconds=30, fps=5.0), []
    record = capture(config, beat=lambda: beats.append(1)).record
    assert (record.status, record.motions, files_in(config)) == ("dark", None, [])
    assert record.seconds < 4 and len(beats) < 8 * 5


@pytest.mark.parametrize("trouble", ["encoder", "disk", "folder", "quota", "no quota", "not ordered"])
def test_a_clip_that_cannot_be_kept_never_costs_the_count(tmp_path, monkeypatch, trouble):
    config = configured(tmp_path, quota_gb={"quota": 1e-6, "no quota": 0.0}.get(trouble, 2.0), seconds=0.5)
    if trouble == "encoder":
        monkeypatch.setenv("FAKE_CAMERA", "no-encoder")
    if trouble == "disk":
        monkeypatch.setattr(clips, "RESERVE_BYTES", 1 << 60)
    if trouble == "folder":
        config.clips_dir.touch()
    record = capture(config, record_clip=trouble != "not ordered").record
    assert (record.status, record.frames, record.clip, files_in(config)) == ("ok", 12, None, [])


def test_an_encoder_that_fails_to_start_is_not_left_running(tmp_path, monkeypatch, fake):
    monkeypatch.setenv("FAKE_CAMERA", "no-encoder")
    capture(configured(tmp_path, seconds=0.2))
    assert fake.Picamera2.latest._encoder._running is False


def test_of_two_depths_the_finer_is_taken(fake):
    modes = [mode | {"bit_depth": 8} for mode in fake._MODES] + fake._MODES
    assert full_view_mode(modes, 1280, 24) == fake._MODES[1]


def test_a_length_settled_for_another_picture_is_measured_again(tmp_path):
    state = {"source": "picamera", "width": 1280, "height": 960, "settled": 80, "captures_until_check": 9}
    record, state = capture(configured(tmp_path, {}, seconds=2), False, state)
    assert (record.bee_length_from, state["views"][-1]["size"]) == ("estimated", [640, 480])
    assert record.bee_length == pytest.approx(40, rel=0.2)


def run_python(code, *arguments, path):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, path))}
    done = subprocess.run([sys.executable, "-c", code, *arguments], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_ffmpeg_is_not_loaded_unless_recording(tmp_path):
    code = """
import sys
from support.capturing import capture, configured
assert capture(configured(sys.argv[1], seconds=0.2), False).record.status == "ok"
assert "av" not in sys.modules
"""
    run_python(code, tmp_path, path=[FAKE, FAKE.parents[1]])


def test_the_fake_accepts_only_what_picamera2_does():
    code = """
import importlib, inspect, sys
from unittest.mock import MagicMock

def classes():
    top, encoders, outputs = (importlib.import_module("picamera2" + m) for m in ("", ".encoders", ".outputs"))
    return top.Picamera2, top.CompletedRequest, encoders.H264Encoder, outputs.PyavOutput

sys.path.insert(0, sys.argv.pop())
fakes = classes()
del sys.path[0]
for name in [name for name in sys.modules if name.startswith("picamera2")]:
    del sys.modules[name]
for name in "libcamera pykms videodev2 prctl PIL piexif simplejpeg pidng pidng.core pidng.camdefs".split():
    sys.modules[name] = MagicMock(__path__=[], __spec__=None)
reals = classes()
from picamera2.encoders import LibavH264Encoder

for fake, real in [*zip(fakes, reals), (fakes[2], LibavH264Encoder)]:
    assert fake is not real
    for name, member in vars(fake).items():
        if isinstance(member, property):
            assert isinstance(getattr(real, name), property), name
        elif callable(member) and (name[0] != "_" or (name == "__init__" and fake is not fakes[1])):
            ours, theirs = (inspect.signature(getattr(c, name)).parameters for c in (fake, real))
            required = {key for key, value in theirs.items() if value.default is value.empty}
            assert required <= set(ours) <= set(theirs), name
            assert list(ours)[:2] == list(theirs)[: len(list(ours)[:2])], name
assert hasattr(reals[3]("clip.mp4"), "error_callback")
"""
    run_python(code, FAKE, path=[])


@pytest.mark.parametrize("width", [1280, 1000])
def test_the_real_encoder_and_output_work_with_our_pyav(tmp_path, width):
    """The installer puts a newer PyAV beneath apt's picamera2. A Pi 5 encodes through it."""
    code = """
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np

for name in "libcamera pykms videodev2 prctl PIL piexif simplejpeg pidng pidng.core pidng.camdefs".split():
    sys.modules[name] = MagicMock(__path__=[], __spec__=None)
import libcamera
from picamera2 import Picamera2, encoders

from beepi.sources.live import Recording
from beepi.sources.pi_camera import _recorded
from beepi.sources.video_file import VideoFile

recording, size = Recording(Path(sys.argv[1]), 10**9), (int(sys.argv[2]), 96)
stride = -(-size[0] // 128) * 128
padded = np.full((144, stride), 128, np.uint8)
padded[:96, size[0] :] = 0
encoders.H264Encoder = encoders.LibavH264Encoder
encoders.libav_h264_encoder.MappedArray = lambda *_: nullcontext(SimpleNamespace(array=padded))
camera = MagicMock(_encoders=set(), camera_ctrl_info={"FrameDurationLimits": (0, SimpleNamespace(min=1))})
camera.camera_configuration = lambda: {"main": {"size": size, "format": "YUV420", "stride": stride}}
camera.start_encoder = Picamera2.start_encoder.__get__(camera)
camera.stop_encoder = Picamera2.stop_encoder.__get__(camera)
with _recorded(camera, recording, size, 24):
    assert not recording.fault, recording.fault
    for n in range(24):
        request = MagicMock()
        request.request.metadata = {libcamera.controls.SensorTimestamp: 10**12 + n * 10**9 // 24}
        next(iter(camera._encoders)).encode("main", request)
assert not recording.fault, recording.fault
with VideoFile(recording.path).open() as stream:
    levels = [frame.y.min() for frame in stream.frames]
assert (stream.size, round(stream.fps), len(levels)) == (size, 24, 24) and min(levels) > 120, stream
"""
    run_python(code, tmp_path / "clip.mp4", str(width), path=[])
