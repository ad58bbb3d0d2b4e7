"""Records a Pi's camera as MP4: picamera2 encodes, in hardware where the board can, and beepi writes."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from typing import Any

import av
from picamera2.encoders import H264Encoder
from picamera2.outputs import Output

from beepi.sources.live import Recording

BITS_PER_PIXEL = 0.14
_LENT_BUFFERS = 3  # of the camera's six
_MICROSECOND = Fraction(1, 1_000_000)


@contextmanager
def recorded(camera: Any, recording: Recording, fps: float, seconds: float) -> Iterator[None]:
    size = camera.camera_configuration()["main"]["size"]
    encoder, output = _Encoder(recording, size, fps, seconds), _Mp4(recording, size, fps)
    try:
        camera.start_encoder(encoder, output, name="main")
    except Exception:
        # The camera forgets an encoder that failed to start, whose thread would go on polling for good.
        with suppress(Exception):
            encoder.stop()
        raise
    try:
        yield
    finally:
        with recording.attempt():
            camera.stop_encoder()
        output.close()


class _Encoder(H264Encoder):
    """It is fed on the thread that also serves the counter, so it must neither raise nor keep buffers."""

    def __init__(self, recording: Recording, size: tuple[int, int], fps: float, seconds: float) -> None:
        bitrate = round(BITS_PER_PIXEL * size[0] * size[1] * fps)
        super().__init__(bitrate=bitrate, repeat=True, framerate=math.ceil(fps))
        self._recording, self._last_time = recording, seconds - 0.5 / fps
        self._first_stamp: int | None = None

    def encode(self, stream: str, request: Any) -> None:
        with self._recording.attempt():
            stamp = request.get_metadata()["SensorTimestamp"]
            self._first_stamp = stamp if self._first_stamp is None else self._first_stamp
            # The camera runs on while a slow board works through the frames that wait.
            is_wanted = (stamp - self._first_stamp) / 1e9 <= self._last_time
            is_behind = hasattr(self, "buf_frame") and self.buf_frame.qsize() >= _LENT_BUFFERS  # in hardware
            if is_wanted and not is_behind and self._recording.goes_on():
                super().encode(stream, request)


class _Mp4(Output):
    """Takes the header from the first frame. picamera2's PyavOutput takes it from an encoder of its own."""

    def __init__(self, recording: Recording, size: tuple[int, int], fps: float) -> None:
        super().__init__()
        self._recording, self._size, self._fps = recording, size, fps
        self._container: Any = None
        self._track: Any = None

    def outputframe(self, frame: bytes, keyframe: bool, timestamp: int, *_: object) -> None:
        if self._recording.fault or not (keyframe or self._track):
            return
        with self._recording.attempt():
            self._track = self._track or self._open()
            packet = av.Packet(frame)
            packet.stream, packet.time_base, packet.is_keyframe = self._track, _MICROSECOND, keyframe
            packet.dts = packet.pts = timestamp
            packet.duration = round(1 / self._fps / _MICROSECOND)
            self._container.mux(packet)

    def close(self) -> None:
        with self._recording.attempt():
            if self._container:
                self._container.close()
            else:
                self._recording.fail("the encoder gave no frame")

    def _open(self) -> Any:
        self._container = av.open(f"file:{self._recording.path}", "w", format="mp4")
        track = self._container.add_mux_stream("h264", width=self._size[0], height=self._size[1])
        track.time_base = Fraction(1, 90000)
        return track
