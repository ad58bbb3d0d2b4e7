"""From a file's or a camera's packets to upright, square, progressive, distinct frames with true times."""

import math
from bisect import insort
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from itertools import chain

import av

from beepi.sources.base import Stream
from beepi.sources.padding import Padding
from beepi.sources.planes import PlaneReader
from beepi.sources.stamps import GAIN, SAME_RATE, Clock
from beepi.vision.frame import Frame

_OPENING_SECONDS = 1.0
_LEAST_PACKETS, _MOST_PACKETS, _MOST_BYTES = 8, 96, 8 << 20

OnPicture = Callable[[av.VideoFrame, float], None]


class Footage:
    """Looks at the opening, to know the rate before the first frame. Decode `packets`, then call `stream`.

    `rates` are those that the headers state, the most trusted first. The opening is kept as packets, and
    the little of it that was decoded is decoded again: pictures would take far more memory.
    """

    def __init__(
        self,
        video: av.VideoStream,
        packets: Iterator[av.Packet],
        rates: Sequence[float],
        stamped: bool = True,
        longest_gap: float = math.inf,
    ) -> None:
        self._video, self._stamped = video, stamped
        opening, share, stamps = _survey(video, packets, rates[0], stamped)
        self.rate_seconds = math.inf
        """How far back the mean rate reaches."""
        self._padding = Padding(share)
        self.clock = Clock(rates, stamps, longest_gap)
        self.packets = chain((opening.popleft() for _ in range(len(opening))), packets)

    def stream(self, pictures: Iterator[av.VideoFrame], on_picture: OnPicture | None = None) -> Stream | None:
        """None without a picture. `on_picture` gets each with its time, repeats too."""
        if (first := next(pictures, None)) is None:
            return None
        planes = PlaneReader(first, self._video.sample_aspect_ratio)
        stream = Stream(iter(()), planes.size, self.clock.fps * self._padding.share)
        stream.frames = self._frames(chain(iter([first]), pictures), planes, stream, on_picture)
        return stream

    def _frames(
        self,
        pictures: Iterator[av.VideoFrame],
        planes: PlaneReader,
        stream: Stream,
        on_picture: OnPicture | None,
    ) -> Generator[Frame, None, None]:
        padding, clock = self._padding, self.clock
        now = elapsed = 0.0  # of the pictures, repeats too
        time = covered = lost = distinct = 0.0  # of the frames given
        given = 0
        for picture in pictures:
            before, elapsed = elapsed, clock.step(picture.time if self._stamped else None)
            if given:
                now += elapsed
                # Two long steps alike are a slower rate, and not two gaps.
                if elapsed > 1.5 * clock.period and not math.isclose(elapsed, before, rel_tol=0.2):
                    lost += elapsed - clock.period
            stored = planes.stored(picture)
            if on_picture:
                on_picture(picture, now)
            if padding.repeats(stored.y):
                continue
            period = clock.period / padding.share
            if padding.share == 1 or not given:
                step = max(now - time, 0.1 * period) if given else 0
            else:  # the camera took them evenly, wherever the repeats fell
                step = period + lost + GAIN * (now - time - period - lost)
            time += step
            kept, surplus = math.exp(-period / self.rate_seconds), round(padding.surplus)
            given, covered, lost = given + 1, kept * covered + (step - lost if given else period), 0
            distinct = max(kept * distinct + 1 - (surplus - stream.surplus_frames), 1)
            stream.surplus_frames = surplus
            stated, mean = clock.fps * padding.share, distinct / covered
            stream.fps = stated if abs(mean / stated - 1) < SAME_RATE else mean
            yield planes.upright(stored, picture.interlaced_frame, time)


def _survey(
    video: av.VideoStream, packets: Iterator[av.Packet], fps: float, stamped: bool
) -> tuple[deque[av.Packet], float, list[float]]:
    """The opening's packets, the share of its frames that are distinct, and their stamps."""
    opening: deque[av.Packet] = deque()
    padding, planes, held = Padding(), None, 0
    stamps, interlaced = list[float](), list[float]()
    for packet in packets:
        opening.append(packet)
        held += packet.size
        if stamped and packet.pts is not None and packet.time_base:
            insort(stamps, float(packet.pts * packet.time_base))
        with suppress(av.FFmpegError):  # it is reported when decoded again
            for picture in packet.decode() if interlaced or not padding.ruled_out else []:
                planes = planes or PlaneReader(picture, None)
                padding.repeats(planes.stored(picture).y)
                if stamped and picture.interlaced_frame and picture.time is not None:
                    interlaced.append(picture.time)
        seconds = stamps[-1] - stamps[0] if stamps else len(opening) / fps
        enough = seconds >= _OPENING_SECONDS and len(opening) >= _LEAST_PACKETS and not padding.suspected
        if enough or len(opening) >= _MOST_PACKETS or held > _MOST_BYTES:
            break
    video.codec_context.flush_buffers()
    return opening, padding.share, interlaced or stamps  # an interlaced packet may be half a frame
