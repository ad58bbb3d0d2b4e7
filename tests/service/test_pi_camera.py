import importlib
import logging
import os
import subprocess
import sys
import threading
from pathlib import Path
from queue import Queue

import numpy as np
import pytest
from support.capturing import capture, configured, files_in, source_of
from support.h264 import frames_by_header_alone
from support.service import Box

import beepi
from beepi.config.file import load_config
from beepi.service import clips
from beepi.sources.pi_camera import PiCamera, full_view_mode
from beepi.sources.pi_stack import OLDEST_PICAMERA2, camera_stack
from beepi.sources.simulated import SimulatedHive
from beepi.tools.doctor.camera import check_camera

FAKE = Path(__file__).parents[1] / "support" / "fake_camera"
RECORDER = "beepi.sources.pi_recorder"  # its classes derive from picamera2's


@pytest.fixture(autouse=True)
def fake(monkeypatch):
    monkeypatch.syspath_prepend(FAKE)
    monkeypatch.setenv("FAKE_CAMERA", "ok")
    yield importlib.import_module("picamera2")
    for name in [name for name in sys.modules if name.startswith(("picamera2", "libcamera", RECORDER))]:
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


def test_an_encoder_that_fails_midway_costs_only_the_clip(tmp_path, monkeypatch, fake, caplog):
    def encode(*_):
        raise ValueError("no such pixel format")

    monkeypatch.setattr("picamera2.encoders.H264Encoder.encode", encode)
    record = capture(config := configured(tmp_path, seconds=0.5)).record
    assert (record.status, record.frames, record.clip, files_in(config)) == ("ok", 12, None, [])
    assert "no clip is kept: no such pixel format" in caplog.text


def test_a_hardware_encoder_that_sticks_leaves_the_camera_its_buffers(tmp_path, monkeypatch):
    monkeypatch.setattr("picamera2.encoders.H264Encoder.buf_frame", held := Queue(), raising=False)
    monkeypatch.setattr("picamera2.encoders.H264Encoder.encode", lambda _, __, request: held.put(request))
    record = capture(configured(tmp_path, seconds=0.5)).record
    assert (record.status, record.frames, record.clip, held.qsize()) == ("ok", 12, None, 3)


def test_a_slow_board_is_not_taken_for_a_hung_camera(tmp_path):
    """Each batch is quick enough, and the batches of the first 3 s together are not."""
    (tmp_path / "sitecustomize.py").write_text("""
import sys, time
if "_main" in sys.orig_argv[-1]:
    from beepi.classifiers import onnx_model

    session, delays = onnx_model.onnxruntime.InferenceSession, [0.4] * 10
    run, onnx_model.BATCH = session.run, 16

    def slowly(self, names, inputs):
        time.sleep(delays.pop() if delays and len(inputs["crops"]) > 1 else 0)
        return run(self, names, inputs)

    session.run = slowly
""")
    box = Box(tmp_path)
    box.configure(camera={"source": "picamera", "width": 640, "seconds": 3.5}, view={"bee_length": 40})
    hurry = "from beepi.system import child; child.HANG_SECONDS = 3"
    box.start("--captures", 1, prelude=hurry, PYTHONPATH=f"{FAKE}{os.pathsep}{tmp_path}").wait()
    assert [(row["status"], row["reason"]) for row in box.rows()] == [("ok", None)]


def install(folder, version, code):
    """A picamera2 of this version, which runs this code when it is imported."""
    (record := folder / f"picamera2-{version}.dist-info").mkdir()
    (record / "METADATA").write_text(f"Name: picamera2\nVersion: {version}\n")
    (folder / "picamera2.py").write_text(code)


@pytest.mark.parametrize(
    ("version", "error", "cause", "cure"),
    [
        ("0.3.9", "SystemError", f"0.3.9 is too old: beepi needs {OLDEST_PICAMERA2}", "apt install"),
        (OLDEST_PICAMERA2, "ValueError('numpy.dtype size changed')", "another numpy", "scripts/install.sh"),
        ("0.3.100", "ImportError('numpy.core.multiarray failed to import')", "another numpy", "remove any"),
        ("0.4", "ModuleNotFoundError(name='picamera2')", "not installed", "apt install"),
        ("1.0rc1", "AttributeError('no AeState')", "cannot be loaded (no AeState)", "full-upgrade"),
    ],
)
def test_a_picamera2_that_cannot_serve_gives_its_cause_and_cure(
    tmp_path, monkeypatch, version, error, cause, cure
):
    install(tmp_path, version, f"raise {error}")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "picamera2")
    reason, facts = capture(configured(tmp_path)).record.reason, camera_stack()
    assert cause in reason and cure in reason
    assert facts == {"picamera2": version, "libcamera": None, "cameras": None, "error": reason}


def test_the_doctor_blames_an_old_picamera2_and_not_the_cable(tmp_path, monkeypatch):
    install(tmp_path, "0.3.23", "")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    (path := tmp_path / "beepi.toml").write_text('data_dir = "data"')
    finding = check_camera(load_config(path))["camera"]
    assert finding.verdict == "FAIL" and "too old" in str(finding) and "apt install" in finding.fix


def test_the_libraries_say_only_what_is_wrong(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(os, "environ", {"FAKE_CAMERA": "ok"})
    caplog.set_level(logging.INFO)
    caplog.set_level(logging.NOTSET, "picamera2")
    assert camera_stack()["cameras"] == ["imx219"]
    logging.getLogger("picamera2.picamera2").info("Camera started")
    logging.getLogger("picamera2.picamera2").error("Initialization failed.")
    assert caplog.messages == ["Initialization failed."] and os.environ["LIBCAMERA_LOG_LEVELS"] == "*:WARN"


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
    return top.Picamera2, top.CompletedRequest, encoders.H264Encoder, outputs.Output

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
"""
    run_python(code, FAKE, path=[])


@pytest.mark.parametrize("width", [1280, 1000])
def test_the_real_encoder_gives_a_clip_of_the_capture_with_its_own_header(tmp_path, width):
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
from beepi.sources.video_file import VideoFile

recording, size = Recording(Path(sys.argv[1]), 10**9), (int(sys.argv[2]), 96)
stride = -(-size[0] // 128) * 128
padded = np.full((144, stride), 128, np.uint8)
padded[:96, size[0] :] = 0
encoders.H264Encoder = encoders.LibavH264Encoder
from beepi.sources.pi_recorder import recorded

encoders.libav_h264_encoder.MappedArray = lambda *_: nullcontext(SimpleNamespace(array=padded))
camera = MagicMock(_encoders=set(), camera_ctrl_info={"FrameDurationLimits": (0, SimpleNamespace(min=1))})
camera.camera_configuration = lambda: {"main": {"size": size, "format": "YUV420", "stride": stride}}
camera.start_encoder = Picamera2.start_encoder.__get__(camera)
camera.stop_encoder = Picamera2.stop_encoder.__get__(camera)
with recorded(camera, recording, fps=24, seconds=1):
    for n in range(36):
        request, stamp = MagicMock(), 10**12 + n * 10**9 // 24
        request.request.metadata = {libcamera.controls.SensorTimestamp: stamp}
        request.get_metadata.return_value = {"SensorTimestamp": stamp}
        next(iter(camera._encoders)).encode("main", request)
assert not recording.fault, recording.fault
with VideoFile(recording.path).open() as stream:
    levels = [frame.y.min() for frame in stream.frames]
assert (stream.size, round(stream.fps), len(levels)) == (size, 24, 24) and min(levels) > 120, stream
"""
    run_python(code, tmp_path / "clip.mp4", str(width), path=[])
    assert frames_by_header_alone(tmp_path / "clip.mp4") == 24
