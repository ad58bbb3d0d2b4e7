"""A USB camera, through FFmpeg and Video4Linux."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from fractions import Fraction

import av
from av.container import InputContainer

from beepi.sources.av_camera import AvCamera, Feed, packet_of
from beepi.sources.video_file import GUESSED_FPS


@dataclass(frozen=True)
class UsbCamera(AvCamera):
    device: str = field(repr=False)
    width: int

    settle_seconds = 1.0  # the first frames are dark

    def _connect(self, stack: ExitStack) -> Feed:
        try:
            # Uncompressed, USB 2 carries only a few large frames a second.
            container = self._open_device(input_format="mjpeg")
        except av.FFmpegError:
            container = self._open_device()
        feed = self._demuxed(stack, container)
        return feed._replace(packets=(_copied(packet, feed.video) for packet in feed.packets))

    def _open_device(self, **options: str) -> InputContainer:
        """The driver answers with the nearest size and rate that it has."""
        rate = Fraction(self.fps or GUESSED_FPS).limit_denominator(1001)
        options |= {"video_size": f"{self.width}x{self.width * 9 // 16}", "framerate": str(rate)}
        return av.open(self.device, format="v4l2", container_options=options, timeout=self.timeout)


def _copied(packet: av.Packet, video: av.VideoStream) -> av.Packet:
    """A packet lies in the driver's memory, as does a raw frame made of it, and closing unmaps that."""
    if not packet.size:
        return packet
    copy = packet_of(packet, video)
    copy.pts, copy.dts, copy.time_base = packet.pts, packet.dts, packet.time_base
    copy.is_keyframe = packet.is_keyframe
    return copy
