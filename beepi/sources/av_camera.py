"""USB cameras and RTSP streams, through FFmpeg."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import chain

import av
from av.container import InputContainer

from beepi.errors import SourceError
from beepi.sources.av_recorder import Recorder
from beepi.sources.base import Stream
from beepi.sources.live import Recording, live_stream
from beepi.sources.planes import ANY_TAGS, PlaneReader
from beepi.sources.video_file import GUESSED_FPS, own_fps
from beepi.system.files import cause_of
from beepi.vision.frame import Frame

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
            known_fps = own_fps(container, video) or self.fps
            fps = known_fps or GUESSED_FPS
            recorder = None
            if self.recording:
                recorder = stack.enter_context(closing(Recorder(self.recording, video, fps)))
            pictures = stack.enter_context(closing(self._pictures(container, video, fps, recorder)))
            first = next(pictures)
            planes = PlaneReader(first[0])
            frames: Generator[Frame, None, None] = (planes.read(*timed) for timed in chain([first], pictures))
            stream = stack.enter_context(live_stream(frames, planes.size, fps, self.seconds))
            yield replace(stream, fps_guessed=not known_fps)

    def _pictures(
        self, container: InputContainer, video: av.VideoStream, fps: float, recorder: Recorder | None
    ) -> Generator[tuple[av.VideoFrame, float], None, None]:
        time, last_stamp, undecoded = -1 / fps, None, 0
        unsettled = round(self.settle_seconds * fps)
        try:
            for packet in container.demux(video):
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
                for picture in pictures:
                    stamp = picture.time
                    step = stamp - last_stamp if stamp is not None and last_stamp is not None else 0
                    # A longer gap would have timed out, so it is the camera's clock that jumped.
                    time += step if 0 < step < TIMEOUT else 1 / fps
                    last_stamp = stamp
                    if recorder:
                        recorder.add_picture(picture, time)
                    yield picture, time
        except (av.FFmpegError, OSError) as error:
            raise SourceError(_cause(error)) from None
        raise SourceError("the camera stopped sending")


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


def _cause(error: av.FFmpegError | OSError) -> str:
    if isinstance(error, av.error.ExitError):
        return f"no answer for {TIMEOUT:g} s"
    return cause_of(error)
