"""Times for pictures that come without any, which neither the network nor a busy counter may bend."""

import math
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import pairwise
from queue import SimpleQueue
from statistics import median
from typing import NamedTuple

BACKLOG_BYTES = 24 << 20
_AHEAD_SECONDS = 1.0
_WINDOW = 96  # pictures
_BUNCHED = 0.008  # seconds


class Picture(NamedTuple):
    time: float
    jpeg: bytes


def as_taken(arrivals: Iterator[Picture]) -> Iterator[Picture]:
    """The network only ever delays. So a picture was taken a period before the next, or else on arrival.

    That spreads a burst back over the stall before it, and keeps a gap that no burst follows.
    """
    waiting, times = deque[Picture](), deque[float](maxlen=_WINDOW)
    latest = -math.inf

    def release(until: float) -> Iterator[Picture]:
        nonlocal latest
        period = _period(list(times))
        while waiting and (waiting[0].time <= until or len(waiting) > 4 * _WINDOW):
            latest = max(latest, min(later.time - n * period for n, later in enumerate(waiting)))
            yield Picture(latest, waiting.popleft().jpeg)

    try:
        for picture in arrivals:
            waiting.append(picture)
            times.append(picture.time)
            yield from release(picture.time - _AHEAD_SECONDS)
    except Exception:
        yield from release(math.inf)
        raise
    yield from release(math.inf)


def _period(times: Sequence[float]) -> float:
    """From the last picture of each burst, over spans that even out jitter, yet mostly miss any one gap."""
    prompt = [(n, time) for n, (time, after) in enumerate(pairwise(times)) if after - time >= _BUNCHED]
    spans = zip(prompt, prompt[max(1, len(prompt) // 4) :], strict=False)
    return median([(end - start) / (last - first) for (first, start), (last, end) in spans] or [0])


class Backlog:
    """Reads pictures on a thread that never waits for the counter. When it is full, new ones are dropped."""

    def __init__(self, pictures: Iterator[Picture]) -> None:
        self._queue: SimpleQueue[Picture | Exception] = SimpleQueue()
        self._bytes_in = self._bytes_out = 0  # each is written by one thread
        self._reader = threading.Thread(target=self._read, args=(pictures,), name="arrivals", daemon=True)
        self._reader.start()

    def __iter__(self) -> "Backlog":
        return self

    def __next__(self) -> Picture:
        item = self._queue.get()
        if isinstance(item, Exception):
            self._queue.put(item)
            raise item
        self._bytes_out += len(item.jpeg)
        return item

    def close(self) -> None:
        """The pictures must have been made to end."""
        self._reader.join()

    def _read(self, pictures: Iterator[Picture]) -> None:
        try:
            while True:
                picture = next(pictures)
                if self._bytes_in - self._bytes_out < BACKLOG_BYTES:
                    self._bytes_in += len(picture.jpeg)
                    self._queue.put(picture)
        except Exception as ending:  # StopIteration too
            self._queue.put(ending)
