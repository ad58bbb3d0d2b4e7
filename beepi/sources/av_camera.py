"""USB cameras and RTSP streams, through FFmpeg."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from fractions import Fraction

import av
from av.container import InputContainer

from beepi.errors import SourceError
from beepi.sources.av_recorder import Recorder
from beepi.sources.base import Stream
from beepi.sources.footage import Footage
from beepi.sources.live import Recording, live_stream
from beepi.sources.planes import ANY_TAGS
from beepi.sources.video_file import GUESSED_FPS, stated_rates
from beepi.system.files import cause_of

TIMEOUT = 10.0


@dataclass(frozen=True)
class _AvCamera:
    address: str = field(repr=False)
    """May hold a password. FFmpeg's errors quote it, so only their `strerror` is passed on."""
    name: str
    seconds: float
    fps: float | None = None
    recording: Recording | None = None

    settle_seconds = 0.0

    def _connect(self) -> InputContainer:
        raise NotImplementedError

    @contextmanager
    def open(self) -> Iterator[Stream]:
        with ExitStack() as stack:
            try:
                container = stack.enter_context(self._connect())
            except (av.FFmpegError, OSError) as error:
                raise SourceError(f"cannot open the camera: {_cause(error)}") from None
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise SourceError("the camera sends no video that can be decoded")
            video = container.streams.video[0]
            video.codec_context.thread_count = 1
            rates = stated_rates(container, video)
            ending: list[str] = []
            packets = _packets(container, video, ending)
            footage = Footage(video, packets, rates or [self.fps or GUESSED_FPS], longest_gap=TIMEOUT)
            fps = footage.clock.fps
            recorder = None
            if self.recording:
                recorder = stack.enter_context(closing(Recorder(self.recording, video, fps)))
            pictures = stack.enter_context(closing(self._pictures(footage.packets, fps, recorder, ending)))
            stream = footage.stream(pictures, recorder.add_picture if recorder else None)
            assert stream  # the pictures end with an error
            stream.fps_guessed = not (rates or self.fps)
            yield stack.enter_context(live_stream(stream, self.seconds))

    def _pictures(
        self, packets: Iterator[av.Packet], fps: float, recorder: Recorder | None, ending: list[str]
    ) -> Generator[av.VideoFrame, None, None]:
        undecoded, unsettled = 0, round(self.settle_seconds * fps)
        for packet in packets:
            try:
                pictures = packet.decode()
            except av.FFmpegError:
                pictures = []  # it shows as a dropped frame
            undecoded = 0 if pictures else undecoded + 1
            if undecoded > 2 * TIMEOUT * fps:
                raise SourceError("the camera sends no video that can be decoded")
            if unsettled:
                unsettled -= 1
                continue
            if recorder:
                recorder.add_packet(packet)
            yield from pictures
        raise SourceError(ending[0] if ending else "the camera stopped sending")


class RtspCamera(_AvCamera):
    def _connect(self) -> InputContainer:
        # Over TCP, a weak network or a busy counter delays frames and does not tear them.
        options = {"rtsp_transport": "tcp", "allowed_media_types": "video"}
        return av.open(self.address, format="rtsp", container_options=options, timeout=TIMEOUT, **ANY_TAGS)


@dataclass(frozen=True)
class UsbCamera(_AvCamera):
    width: int = 1280

    settle_seconds = 1.0  # the first frames are dark

    def _connect(self) -> InputContainer:
        """The driver answers with the nearest size and rate that it has."""
        rate = Fraction(self.fps or GUESSED_FPS).limit_denominator(1001)
        options = {"video_size": f"{self.width}x{self.width * 9 // 16}", "framerate": str(rate)}
        try:
            # Uncompressed, USB 2 carries only a few large frames a second.
            return self._open_device(options | {"input_format": "mjpeg"})
        except av.FFmpegError:
            return self._open_device(options)

    def _open_device(self, options: dict[str, str]) -> InputContainer:
        return av.open(self.address, format="v4l2", container_options=options, timeout=TIMEOUT)


def _packets(container: InputContainer, video: av.VideoStream, ending: list[str]) -> Iterator[av.Packet]:
    """An error is left in `ending`, so that the packets read ahead of it are still counted."""
    try:
        yield from container.demux(video)
    except (av.FFmpegError, OSError) as error:
        ending.append(_cause(error))


def _cause(error: av.FFmpegError | OSError) -> str:
    if isinstance(error, av.error.ExitError):
        return f"no answer for {TIMEOUT:g} s"
    return cause_of(error)
