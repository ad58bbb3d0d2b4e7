"""Records a USB or network camera as MP4 that browsers play."""

from fractions import Fraction
from typing import Any

import av
from av.video.frame import PictureType
from av.video.reformatter import ColorRange

from beepi.sources.live import Recording
from beepi.sources.planes import is_full_range

_TICK = Fraction(1, 90000)


class Recorder:
    """Give it every packet and every picture: H.264 is copied as it comes, and the rest is encoded."""

    def __init__(self, recording: Recording, video: av.VideoStream, fps: float) -> None:
        self._recording, self._video, self._fps = recording, video, fps
        codec = video.codec_context
        self._copies = codec.name == "h264" and codec.pix_fmt in ("yuv420p", "yuvj420p")
        self._container: Any = None
        self._track: Any = None
        self._origin: int | None = None
        self._first_time: float | None = None
        self._last = -1

    def add_packet(self, packet: av.Packet) -> None:
        """After decoding, since this changes it."""
        started = self._track is not None or packet.is_keyframe
        if not (self._copies and started and packet.size and self._recording.goes_on()):
            return
        with self._recording.attempt():
            self._track = self._track or self._open().add_stream_from_template(self._video)
            # RTSP leaves the first packets without a time.
            dts = self._last + round(1 / (self._fps * packet.time_base)) if self._last >= 0 else 0
            delay = 0
            if packet.dts is not None and packet.pts is not None:
                self._origin = packet.dts - dts if self._origin is None else self._origin
                dts, delay = max(packet.dts - self._origin, self._last + 1), max(packet.pts - packet.dts, 0)
            packet.dts, packet.pts, packet.stream = dts, dts + delay, self._track
            self._last = dts
            self._container.mux(packet)

    def add_picture(self, picture: av.VideoFrame, time: float) -> None:
        if self._copies or not self._recording.goes_on():
            return
        with self._recording.attempt():
            self._track = self._track or self._start_encoder(picture)
            picture = picture.reformat(
                self._track.codec_context.width,
                self._track.codec_context.height,
                "yuv420p",
                src_color_range=ColorRange.JPEG if is_full_range(picture) else ColorRange.MPEG,
                dst_color_range=ColorRange.MPEG,
            )
            self._first_time = time if self._first_time is None else self._first_time
            self._last = max(round((time - self._first_time) / _TICK), self._last + 1)
            picture.pts, picture.time_base, picture.pict_type = self._last, _TICK, PictureType.NONE
            self._container.mux(self._track.encode(picture))

    def close(self) -> None:
        if self._container:
            with self._recording.attempt(), self._container:
                if self._track and not self._copies:
                    self._container.mux(self._track.encode())

    def _open(self) -> Any:
        self._container = av.open(f"file:{self._recording.path}", "w", format="mp4")
        return self._container

    def _start_encoder(self, picture: av.VideoFrame) -> Any:
        # The least CPU and memory: the counter needs both.
        options = {"preset": "ultrafast", "tune": "zerolatency", "threads": "1", "crf": "25"}
        if picture.interlaced_frame:
            options["flags"] = "+ildct"
        track = self._open().add_stream("libx264", Fraction(self._fps).limit_denominator(1001), options)
        encoder = track.codec_context
        encoder.width, encoder.height = picture.width // 2 * 2, picture.height // 2 * 2
        encoder.pix_fmt, encoder.time_base = "yuv420p", _TICK
        if aspect := self._video.sample_aspect_ratio:
            encoder.sample_aspect_ratio = aspect
        return track
