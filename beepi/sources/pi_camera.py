"""A Raspberry Pi camera module, through picamera2."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from beepi.errors import SourceError
from beepi.sources.base import Stream
from beepi.sources.live import Recording, Reel, live_stream
from beepi.sources.pi_stack import load_picamera2
from beepi.vision.frame import Frame

FRAME_TIMEOUT = 3.0
SETTLE_SECONDS = 1.0, 3.0  # at least, and at most
EXPOSURE_SECONDS = 30.0  # for which a camera that is never closed holds an exposure
_ENCODER_PIXELS = 1920 * 1080
_SMALLEST_WIDTH = 320

# libcamera's numbers
_AE_CONVERGED, _AE_SHORT_EXPOSURES = 2, 1
_AF_MANUAL, _AF_CONTINUOUS, _AF_SCANNING = 0, 2, 1

Size = tuple[int, int]


@dataclass(frozen=True)
class PiCamera:
    seconds: float
    fps: float
    width: int
    upside_down: bool = False
    focus_metres: float | None = None
    scale: float = 1
    """Of the frames, against the recorded picture. The camera's own scaler makes them."""
    reel: Reel | None = None

    name = "picamera"

    @contextmanager
    def open(self) -> Iterator[Stream]:
        with ExitStack() as stack:
            camera = stack.enter_context(closing(_claim()))
            try:
                fps, stream = self._configure(camera)
                camera.start()
                self._settle(camera, fps)
            except (RuntimeError, OSError) as error:
                raise SourceError(f"the camera does not start: {error}") from error
            size = tuple(camera.camera_configuration()["main"]["size"])
            reel = stack.enter_context(closing(self.reel or Reel()))

            def record(recording: Recording) -> AbstractContextManager[None]:
                from beepi.sources.pi_recorder import recorded  # FFmpeg is loaded only to record

                return recorded(camera, recording, fps, self.seconds)

            frames = self._frames(camera, stream, fps, lambda: reel.follow(record))
            yield stack.enter_context(live_stream(Stream(frames, size, fps), self.seconds))

    def _configure(self, camera: Any) -> tuple[float, str]:
        """The frame rate, and the stream to analyse."""
        mode = full_view_mode(camera.sensor_modes, self.width, self.fps)
        fps = min(self.fps, mode["fps"])
        aspect = mode["crop_limits"][2] / mode["crop_limits"][3]
        width = min(self.width, mode["size"][0], math.sqrt(_ENCODER_PIXELS * aspect))
        small = max(width * self.scale, _SMALLEST_WIDTH)
        lores = {"size": _aligned(small, aspect), "format": "YUV420"} if small < 0.9 * width else None
        controls: dict[str, Any] = {"AeExposureMode": _AE_SHORT_EXPOSURES, "AfMode": _AF_CONTINUOUS}
        if self.focus_metres:
            controls |= {"AfMode": _AF_MANUAL, "LensPosition": 1 / self.focus_metres}
        from libcamera import Transform

        configuration = camera.create_video_configuration(
            main={"size": _aligned(width, aspect), "format": "YUV420"},
            lores=lores,
            raw=None,
            sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
            transform=Transform(hflip=self.upside_down, vflip=self.upside_down),
            controls={"FrameRate": fps, **_supported(camera, controls)},
        )
        camera.configure(configuration)
        return fps, "lores" if lores else "main"

    def _settle(self, camera: Any, fps: float) -> None:
        """Then lock: an exposure that hunts would look like motion everywhere."""
        start = None
        while True:
            with _request(camera, fps) as request:
                seen = request.get_metadata()
            start = seen["SensorTimestamp"] if start is None else start
            if _has_settled(seen, (seen["SensorTimestamp"] - start) / 1e9):
                break
        camera.set_controls(_supported(camera, {"AeEnable": False, "AwbEnable": False, "AfMode": _AF_MANUAL}))

    def _frames(
        self, camera: Any, stream: str, fps: float, before_each: Callable[[], None]
    ) -> Generator[Frame, None, None]:
        size, start = camera.camera_configuration()[stream]["size"], None
        exposure = _Exposure(camera) if math.isinf(self.seconds) else None
        while True:
            before_each()
            with _request(camera, fps) as request:
                seen, array = request.get_metadata(), request.make_array(stream)
            start = seen["SensorTimestamp"] if start is None else start
            time = (seen["SensorTimestamp"] - start) / 1e9
            if exposure:
                exposure.follow(seen, time)
            yield Frame(*_planes(array, size), time)  # video is always of limited range


class _Exposure:
    """Follows the day in steps: it is let go now and then, and locked again as soon as it has settled."""

    def __init__(self, camera: Any) -> None:
        self._camera, self._is_free, self._since = camera, False, 0.0

    def follow(self, seen: dict[str, Any], time: float) -> None:
        elapsed = time - self._since
        if _has_settled(seen, elapsed) if self._is_free else elapsed >= EXPOSURE_SECONDS:
            self._is_free, self._since = not self._is_free, time
            controls = dict.fromkeys(("AeEnable", "AwbEnable"), self._is_free)
            self._camera.set_controls(_supported(self._camera, controls))


def _has_settled(seen: dict[str, Any], seconds: float) -> bool:
    exposed = seen.get("AeState") == _AE_CONVERGED or seen.get("AeLocked")
    return seconds >= SETTLE_SECONDS[0 if exposed and seen.get("AfState") != _AF_SCANNING else 1]


def full_view_mode(modes: list[dict[str, Any]], width: int, fps: float) -> dict[str, Any]:
    """Of the modes that see the whole sensor: fast enough, then wide enough, then the fewest pixels.

    Then the most bits: raw values are linear, so 8 of them leave few levels for a dark bee.
    """

    def area(mode: dict[str, Any]) -> int:
        return mode["crop_limits"][2] * mode["crop_limits"][3]

    def merit(mode: dict[str, Any]) -> tuple[float, ...]:
        return min(mode["fps"], fps), min(mode["size"][0], width), -mode["size"][0], mode["bit_depth"]

    modes = [mode for mode in modes if "crop_limits" in mode]
    if not modes:
        raise SourceError('no Raspberry Pi camera found; for a USB camera set camera.source = "/dev/video0"')
    whole = max(map(area, modes))
    return max((mode for mode in modes if area(mode) >= 0.95 * whole), key=merit)


def _claim() -> Any:
    picamera2 = load_picamera2()
    # Asked first, because each failed open leaks a descriptor.
    if not picamera2.global_camera_info():
        raise SourceError("no camera found; check its cable, and `rpicam-hello --list-cameras`")
    try:
        return picamera2()
    except (RuntimeError, IndexError, OSError) as error:
        raise SourceError(f"the camera is busy, or cannot be opened: {error}") from error


@contextmanager
def _request(camera: Any, fps: float) -> Iterator[Any]:
    timeout = FRAME_TIMEOUT + 2 / fps
    try:
        with camera.captured_request(wait=timeout) as request:
            yield request
    except TimeoutError as error:
        camera.cancel_all_and_flush()  # or stopping would queue behind the request
        raise SourceError(f"no frame from the camera for {timeout:.0f} s; check its cable") from error
    except (RuntimeError, OSError) as error:
        raise SourceError(f"the camera failed: {error}") from error


def _planes(array: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows are padded, and those of U and V, which follow Y, are half as long."""
    width, height = size
    chroma = array[height:].reshape(height, -1)[:, : width // 2]
    return array[:height, :width], chroma[: height // 2], chroma[height // 2 :]


def _supported(camera: Any, controls: dict[str, Any]) -> dict[str, Any]:
    known = camera.camera_controls
    return {name: value for name, value in controls.items() if name in known}


def _aligned(width: float, aspect: float) -> Size:
    return 8 * round(width / 8), 8 * round(width / aspect / 8)
