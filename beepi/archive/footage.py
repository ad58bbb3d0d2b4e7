"""What a file holds, told from its compressed pictures without decoding them."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import av

from beepi.records.files import Footage
from beepi.sources.planes import ANY_TAGS

_END_BYTES, _HEAD_BYTES = 1 << 16, 1 << 12
_MARK_SPACING = 32  # a mark after each picture at first, then whenever the footage has grown by a 32nd
_NAL_FORMATS: dict[str, tuple[int, Callable[[int], bool]]] = {
    "h264": (4, lambda header: 1 <= header & 0x1F <= 5),
    "hevc": (21, lambda header: header >> 1 & 0x3F < 32),
}
"""Where an MP4's header gives the width of a unit's length, and which units hold picture."""


def stamp(path: str | Path) -> tuple[int, int]:
    """Size and modification time."""
    try:
        status = os.stat(path)  # noqa: PTH116 (takes text too)
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime_ns


def byte_samples(path: Path) -> tuple[str | None, str | None]:
    """A digest of both ends of the file, and one of its very start."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(_END_BYTES)
                file.seek(max(0, file.seek(0, os.SEEK_END) - _END_BYTES))
                return _digest(head + file.read()), _digest(head[:_HEAD_BYTES])
    return None, None


def read_footage(path: Path, tick: Callable[[], None] = lambda: None) -> Footage | None:
    """The same in any container. None when the file holds no picture."""
    running, opening, marks, but_last = hashlib.sha256(), "", "", ""
    pictures = size = 0
    next_mark, has_rate = 1, False
    options = {"protocol_whitelist": "file"}
    with (
        suppress(av.FFmpegError, OSError),
        av.open(f"file:{path}", container_options=options, **ANY_TAGS) as container,
    ):
        has_rate = not container.format.flags & av.format.Flags.no_timestamps.value
        for picture in _pictures(container):
            # A picture enters the marks only once another follows, since the last may be cut.
            but_last = running.hexdigest()[:32]
            if pictures == next_mark:
                marks += but_last[:4]
                next_mark += 1 + next_mark // _MARK_SPACING
            running.update(picture)
            opening = opening or _digest(picture)
            pictures, size = pictures + 1, size + len(picture)
            tick()
    return Footage(opening, marks, but_last, pictures, size, has_rate) if pictures else None


def _pictures(container: av.container.InputContainer) -> Iterator[bytes]:
    """Without the parameter sets and framing, which remuxing changes."""
    video = container.streams.best("video")
    if video is None or video.codec_context is None:
        return
    nal_format, header = _NAL_FORMATS.get(video.codec_context.name), video.codec_context.extradata or b""
    for packet in container.demux(video):
        picture = bytes(packet)
        if nal_format:
            at, is_picture = nal_format
            has_lengths = len(header) > at and header[0] == 1
            units = _by_length(picture, (header[at] & 3) + 1) if has_lengths else picture.split(b"\0\0\1")
            picture = b"".join(unit.rstrip(b"\0") for unit in units if unit and is_picture(unit[0]))
        if picture:
            yield picture


def _by_length(data: bytes, width: int) -> Iterator[bytes]:
    end = 0
    while (start := end + width) < len(data):
        end = start + int.from_bytes(data[end:start])
        yield data[start:end]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
