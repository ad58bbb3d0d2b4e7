"""A Camera Module 2 that looks at the simulated hive. Put the folder above this one on PYTHONPATH.

FAKE_CAMERA is one of these words, or the path of a file that holds one, read at each open:

    ok          frames as fast as they are asked for; every 50th is lost
    dark        night
    hang        blocks for good, after the capture's first frame
    stall       times out, after STALL_AFTER frames of the capture
    busy        another program has the camera
    absent      there is no camera
    leak        works, and leaks descriptors at each open
    no-encoder  works, but cannot record
"""

import os
import threading
from contextlib import contextmanager
from pathlib import Path

STALL_AFTER = 30
LOST_EVERY = 50
_WORDS = "ok", "dark", "hang", "stall", "busy", "absent", "leak", "no-encoder"
_MODES = [
    {"size": (640, 480), "bit_depth": 10, "fps": 103.33, "crop_limits": (1000, 752, 1280, 960)},
    {"size": (1640, 1232), "bit_depth": 10, "fps": 41.85, "crop_limits": (0, 0, 3280, 2464)},
    {"size": (1920, 1080), "bit_depth": 10, "fps": 47.57, "crop_limits": (680, 692, 1920, 1080)},
    {"size": (3280, 2464), "bit_depth": 10, "fps": 21.19, "crop_limits": (0, 0, 3280, 2464)},
]


def _behaviour():
    word = os.environ.get("FAKE_CAMERA", "ok")
    word = word if word in _WORDS else Path(word).read_text().strip() or "ok"
    assert word in _WORDS, word
    return word


def _scene():
    from beepi.sources.simulated import SimulatedHive

    while True:
        with SimulatedHive(10, seed=1).open() as stream:
            yield from stream.frames


class CompletedRequest:
    def __init__(self, camera, stamp):
        self._camera, self._stamp, self._frame = camera, stamp, None

    def get_metadata(self):
        return {"SensorTimestamp": self._stamp, "AeState": 2 if self._camera._requests > 10 else 1}

    def make_array(self, name):
        import numpy as np

        stream = self._camera._config[name]
        (width, height), stride = stream["size"], stream["stride"]
        packed = self._packed(name)
        array = np.full((height * 3 // 2, stride), 255, np.uint8)
        array[:height, :width] = packed[:height]
        array[height:].reshape(height, -1)[:, : width // 2] = packed[height:].reshape(height, -1)
        self._camera._arrays += 1
        return array

    def _packed(self, name):
        import cv2

        camera = self._camera
        if self._frame is None:
            self._frame = next(camera._scene).to_bgr()
        image = cv2.resize(self._frame, camera._config[name]["size"])
        if (transform := camera._config["transform"]) and transform.hflip and transform.vflip:
            image = cv2.flip(image, -1)
        return cv2.cvtColor(image // 32 if camera._behaviour == "dark" else image, cv2.COLOR_BGR2YUV_I420)


class Picamera2:
    latest = None
    """For tests in the same process."""

    @staticmethod
    def global_camera_info():
        return [] if _behaviour() == "absent" else [{"Model": "imx219", "Num": 0}]

    def __init__(self):
        self._behaviour = _behaviour()
        if self._behaviour in ("absent", "busy", "leak"):
            os.pipe()
        if self._behaviour in ("absent", "busy") or (Picamera2.latest and Picamera2.latest.is_open):
            raise RuntimeError("Camera __init__ sequence did not complete.")
        self.is_open, self.started, Picamera2.latest = True, False, self
        self._config, self._encoder, self._scene = None, None, _scene()
        self._controls, self._stuck = {}, False
        self._requests = self._ticks = self._arrays = 0

    @property
    def sensor_modes(self):
        return _MODES

    @property
    def camera_controls(self):
        return dict.fromkeys(("AeEnable", "AeExposureMode", "AwbEnable", "FrameDurationLimits"))

    def create_video_configuration(
        self, main=None, lores=None, raw=None, transform=None, controls=None, sensor=None
    ):
        return {"main": main, "lores": lores, "transform": transform, "controls": controls, "sensor": sensor}

    def configure(self, camera_config):
        for stream in filter(None, (camera_config["main"], camera_config["lores"])):
            width, height = stream["size"]
            assert stream["format"] == "YUV420" and width % 2 == height % 2 == 0
            assert width <= camera_config["main"]["size"][0]
            stream["stride"] = (width // 64 + 1) * 64
        self._config = camera_config
        self.set_controls(camera_config["controls"])

    def camera_configuration(self):
        return self._config

    def set_controls(self, controls):
        for name in controls.keys() - self.camera_controls.keys() - {"FrameRate"}:
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        self._controls |= controls

    def start(self):
        self.started = True

    @contextmanager
    def captured_request(self, wait=None):
        assert self.started
        stalled = self._behaviour == "stall" and self._arrays >= STALL_AFTER
        if (self._behaviour == "hang" and self._arrays) or (stalled and wait is None):
            threading.Event().wait()
        if stalled:
            self._stuck = True
            raise TimeoutError
        self._requests += 1
        self._ticks += 1
        if self._arrays and self._arrays % LOST_EVERY == 0:
            self._ticks += 1
            next(self._scene)
        stamp = 10**12 + round(self._ticks * 1e9 / self._controls["FrameRate"])
        request = CompletedRequest(self, stamp)
        if self._encoder and self._encoder._running:
            self._encoder.encode("main", request)
        yield request

    def cancel_all_and_flush(self):
        self._stuck = False

    def start_encoder(self, encoder=None, output=None, name=None):
        self._encoder, encoder._running = encoder, True  # as in the real one, before anything can fail
        if self._behaviour == "no-encoder":
            raise OSError(12, "Cannot allocate memory")
        encoder._output = output

    def stop_encoder(self):
        self._encoder.stop()

    def close(self):
        assert not self._stuck, "the real one would wait for ever behind the request that timed out"
        self.is_open = self.started = False
        self._scene.close()
