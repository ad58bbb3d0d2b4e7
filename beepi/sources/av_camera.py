"""What the cameras that FFmpeg decodes share: from packets to frames, and to a kept clip."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import av
from av.container import InputContainer

from beepi.errors import SourceError
from beepi.sources.av_recorder import Recorder
from beepi.sources.base import Stream
from beepi.sources.footage import Footage
from beepi.sources.live import Reel, live_stream
from beepi.sources.video_file import GUESSED_FPS, stated_rates
from beepi.system.files import cause_of

_UNDECODABLE = "the camera sends no video that can be decoded"
_RATE_SECONDS = 10.0  # how long an endless stream remembers its rate: cameras slow down at dusk


class Feed(NamedTuple):
    video: av.VideoStream
    packets: Iterator[av.Packet]
    rates: list[float]
    """The most trusted first."""
    longest_gap: float
    """A longer step in the packets' times is a jump of the camera's clock."""


@dataclass(frozen=True)
class AvCamera:
    name: str
    seconds: float
    fps: float | None
    reel: Reel | None

    timeout: ClassVar[float] = 10.0
    settle_seconds: ClassVar[float] = 0.0

    def _connect(self, stack: ExitStack) -> Feed:
        """Leaves on `stack` what must be closed."""
        raise NotImplementedError

    def _demuxed(self, stack: ExitStack, container: InputContainer) -> Feed:
        stack.enter_context(container)
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise SourceError(_UNDECODABLE)
        video = container.streams.video[0]
        packets = container.demux(video)
        stack.callback(packets.close)  # type: ignore[attr-defined]  # it holds the latest packet
        return Feed(video, packets, stated_rates(container, video), self.timeout)

    @contextmanager
    def open(self) -> Iterator[Stream]:
        with ExitStack() as stack:
            try:
                video, packets, rates, longest_gap = self._connect(stack)
            except (av.FFmpegError, OSError, SourceError) as error:
                raise SourceError(f"cannot open the camera: {self._cause(error)}") from None
            video.codec_context.thread_count = 1
            ending: list[str] = []
            packets = self._until_error(packets, ending)
            footage = Footage(video, packets, rates or [self.fps or GUESSED_FPS], longest_gap=longest_gap)
            if math.isinf(self.seconds):
                footage.rate_seconds = _RATE_SECONDS
            fps, reel = footage.clock.fps, stack.enter_context(closing(self.reel or Reel()))

            def recorder() -> Recorder | None:
                return reel.follow(lambda recording: closing(Recorder(recording, video, fps)))

            def record(picture: av.VideoFrame, time: float) -> None:
                if running := recorder():
                    running.add_picture(picture, time)

            pictures = stack.enter_context(closing(self._pictures(footage.packets, fps, recorder, ending)))
            stream = footage.stream(pictures, record)
            assert stream  # the pictures end with an error
            stream.fps_guessed = not (rates or self.fps)
            yield stack.enter_context(live_stream(stream, self.seconds))

    def _pictures(
        self,
        packets: Iterator[av.Packet],
        fps: float,
        recorder: Callable[[], Recorder | None],
        ending: list[str],
    ) -> Generator[av.VideoFrame, None, None]:
        undecoded, unsettled = 0, round(self.settle_seconds * fps)
        for packet in packets:
            try:
                pictures = packet.decode()
            except av.FFmpegError:
                pictures = []  # it shows as a dropped frame
            undecoded = 0 if pictures else undecoded + 1
            if undecoded > 2 * self.timeout * fps:
                raise SourceError(_UNDECODABLE)
            if unsettled:
                unsettled -= 1
                continue
            if running := recorder():
                running.add_packet(packet)
            yield from pictures
        raise SourceError(ending[0] if ending else "the camera stopped sending")

    def _until_error(self, packets: Iterator[av.Packet], ending: list[str]) -> Iterator[av.Packet]:
        """An error is left in `ending`, so that the packets read ahead of it are still counted."""
        try:
            yield from packets
        except (av.FFmpegError, OSError, SourceError) as error:
            ending.append(self._cause(error))

    def _cause(self, error: Exception) -> str:
        """Others' errors may quote the address, so only their `strerror` is passed on."""
        if isinstance(error, av.error.ExitError | TimeoutError):
            return f"no answer for {self.timeout:g} s"
        return str(error) if isinstance(error, SourceError) else cause_of(error)


def packet_of(data: bytes | av.Packet, video: av.VideoStream) -> av.Packet:
    """A copy in FFmpeg's own memory, with the padding that its decoders read into."""
    packet = av.Packet(memoryview(data).nbytes)
    packet.update(data)  # type: ignore[arg-type]
    packet.stream = video
    return packet
