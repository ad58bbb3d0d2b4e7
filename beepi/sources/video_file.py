"""A video file as a source."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import SupportsFloat

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from beepi.errors import SourceError
from beepi.sources.base import MAX_FPS, MIN_FPS, Stream
from beepi.sources.folders import as_text
from beepi.sources.footage import Footage
from beepi.sources.planes import ANY_TAGS
from beepi.system.clock import time_text
from beepi.system.files import cause_of

GUESSED_FPS = 25.0
APPMAIS_FPS = 30.0
_COUNTER_FPS = 500  # above it, stamps more likely just number the frames
_APPMAIS_NAME = re.compile(r".+@\d{4}-\d\d-\d\d@\d\d-\d\d-\d\d")
# Apple's own tag keeps the start through an edit or an export, which resets the other.
_TIME_TAGS = ("com.apple.quicktime.creationdate", "creation_time")
MAX_SIDE = 8192
_SIZE_GUARD = {"max_pixels": str(MAX_SIDE**2)}  # opening decodes a frame, and the size can change later
# FFmpeg also opens text and still pictures as video.
_NOT_VIDEO = re.compile(r"tty|bin|xbin|adf|idf|image2|(?!jpeg_).*_pipe")


@dataclass(frozen=True)
class VideoFile:
    path: Path
    fps: float | None = None
    """Overrides the file's rate and timestamps."""
    raw_fps: float | None = None
    """The rate of a file that has none of its own."""
    seconds: float | None = None
    """Read no further than this."""

    @property
    def name(self) -> str:
        return as_text(self.path.absolute())

    @contextmanager
    def open(self) -> Iterator[Stream]:
        with self._open_container() as container:
            video = self._video_stream(container)
            self._prepare_decoder(video)
            rates = stated_rates(container, video)
            named_fps = APPMAIS_FPS if _APPMAIS_NAME.match(self.path.name) else None
            known_fps = self.fps or next(iter(rates), None) or self.raw_fps or named_fps
            fps = known_fps or _plausible(video.codec_context.framerate) or GUESSED_FPS
            # AVI stamps frames in the order they are stored, which B-frames shuffle.
            shuffled = container.format.name == "avi" and video.codec_context.has_b_frames
            stamped = bool(rates and not self.fps and not shuffled)

            faults: list[str] = []
            footage = Footage(video, _packets(container, video, faults), rates if stamped else [fps], stamped)
            stream = footage.stream(_decode(container, video, footage.packets, faults))
            if stream is None:
                raise self._error("no frame can be decoded: it is not a video, or it is damaged")
            stream.fps_guessed, stream.faults = not known_fps, faults
            stored = video.frames or (_declared_end(container, video) or 0) * (rates[0] if rates else 0)
            stream.expected_frames = round(stored * stream.fps / footage.clock.fps) or None
            if seconds := self.seconds:
                stream.frames = takewhile(
                    lambda frame: not frame.time or frame.time + 0.5 / stream.fps <= seconds, stream.frames
                )
            yield stream

    def comment(self) -> str:
        """The comment in the file's metadata. Raises SourceError when the file is no video."""
        with self._open_container() as container:
            self._video_stream(container)
            return container.metadata.get("comment", "")

    def tagged_time(self) -> str | None:
        """When its metadata says that it was recorded, as `started_at` holds it. Raises SourceError."""
        with self._open_container() as container:
            tags = container.metadata
        for tag in _TIME_TAGS:
            with suppress(ValueError, OverflowError):
                if (moment := datetime.fromisoformat(tags.get(tag, ""))).tzinfo:
                    return time_text(moment)
        return None

    def _prepare_decoder(self, video: av.VideoStream) -> None:
        decoder = video.codec_context
        width, height = (decoder.width, decoder.height) if decoder.width else self._unguarded_size()
        if max(width, height) > MAX_SIDE:
            raise self._error(f"its frames are {width}x{height}; the limit is {MAX_SIDE} pixels a side")
        decoder.thread_count = 1  # more threads cost more CPU in all
        decoder.options = dict(_SIZE_GUARD)

    def _unguarded_size(self) -> tuple[int, int]:
        """Some decoders forget a size that the guard refuses."""
        with self._open_container({"skip_frame": "all"}) as container:
            decoder = self._video_stream(container).codec_context
            return decoder.width, decoder.height

    def _error(self, cause: str) -> SourceError:
        return SourceError(f"{self.name}: {cause}")

    def _open_container(self, probing: dict[str, str] = _SIZE_GUARD) -> InputContainer:
        try:
            size = self.path.stat().st_size
            if not self.path.is_file():
                raise self._error("not a regular file")
            if not size:
                raise self._error("the file is empty")
            # The whitelist keeps a playlist named like a clip from reaching the network.
            options = {"protocol_whitelist": "file"}
            return av.open(
                f"file:{self.path}",
                options=dict(probing),
                container_options=options,
                **ANY_TAGS,
            )
        except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
            raise self._error(cause_of(error)) from error
        except (av.FFmpegError, OSError) as error:
            raise self._error("not a video, or cut off before its index was written") from error

    def _video_stream(self, container: InputContainer) -> av.VideoStream:
        if _NOT_VIDEO.fullmatch(container.format.name):
            raise self._error("not a video")
        videos = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
        if not videos:
            raise self._error("the file has no video track")
        if videos[0].codec_context is None:
            raise self._error("there is no decoder for this kind of video")
        return videos[0]


def _plausible(rate: SupportsFloat | None) -> float | None:
    fps = float(rate or 0)
    return fps if MIN_FPS <= fps <= MAX_FPS else None


def stated_rates(container: InputContainer, video: av.VideoStream) -> list[float]:
    """The most trusted first."""
    if Flags.no_timestamps in Flags(container.format.flags) or "_pipe" in container.format.name:
        return []  # FFmpeg says 25 for any raw stream
    # Dropped frames lower the average rate, which would hide them. The nominal rate is wrong the
    # other way in variable-rate files, where it can be the clock's resolution.
    nominal, average = _plausible(video.guessed_rate), _plausible(video.average_rate)
    coded = _plausible(video.codec_context.framerate)
    variable = nominal and average and nominal > 1.9 * average
    rates = filter(None, (average, coded) if variable else (nominal, coded, average))
    return sorted(rates, key=lambda rate: rate > _COUNTER_FPS)


def _declared_end(container: InputContainer, video: av.VideoStream) -> float | None:
    """When the video ends according to the file's header, in seconds."""
    tick = float(video.time_base or 0)
    if container.format.name == "avi":
        return video.frames * tick  # FFmpeg shortens `duration` to fit a cut-off AVI
    if container.format.name == "asf":  # each track is given the time at which the last one ends
        return video.duration * tick if video.duration and len(container.streams) == 1 else None
    if video.duration:
        return ((video.start_time or 0) + video.duration) * tick
    if tag := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", video.metadata.get("DURATION", "")):
        return 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3])
    if container.duration and len(container.streams) == 1:
        return container.duration / av.time_base
    return None


def _packets(container: InputContainer, video: av.VideoStream, faults: list[str]) -> Iterator[av.Packet]:
    try:
        yield from container.demux(video)
    except av.FFmpegError as error:
        faults.append(f"reading stopped early ({cause_of(error)})")


def _decode(
    container: InputContainer, video: av.VideoStream, packets: Iterator[av.Packet], faults: list[str]
) -> Iterator[av.VideoFrame]:
    """Every picture that can be decoded. Says in `faults` what could not."""
    damaged, last_tick = 0, None
    for packet in packets:
        if (tick := packet.pts if packet.pts is not None else packet.dts) is not None:
            last_tick = max(last_tick or 0, tick + (packet.duration or 0))
        try:
            pictures = packet.decode()
        except av.FFmpegError:
            damaged += 1
            continue
        damaged += packet.is_corrupt or any(picture.is_corrupt for picture in pictures)
        yield from pictures

    declared, rates = _declared_end(container, video), stated_rates(container, video)
    if declared and rates and last_tick is not None:
        reached = float(last_tick * (video.time_base or 0))
        if declared - reached > 1.5 / rates[0]:
            faults.append(f"the file ends at {reached:.1f} s of {declared:.1f} s")
    if damaged:
        faults.append(f"{damaged} damaged frame{'s' if damaged > 1 else ''}")
