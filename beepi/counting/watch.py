"""Counts a source that has no end, and gives a measurement for each window of it."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from beepi.counting.analyser import Analyser, BeeLength
from beepi.counting.views import Bearings
from beepi.records.record import Measurement
from beepi.sources.base import Stream
from beepi.vision.counter import Counter
from beepi.vision.entrance import EntranceEvidence
from beepi.vision.finder import OPENING_SECONDS
from beepi.vision.frame import Frame
from beepi.vision.results import Counts


class Counted(NamedTuple):
    number: int
    measurement: Measurement
    evidence: EntranceEvidence


class Watch:
    """Give it frames while it `wants` them, then call `finish`. Its results gather in `counted`.

    `bearings` is asked for each of the counter's windows, since the entrance may yet be found.
    """

    def __init__(
        self,
        analyser: Analyser,
        counter: Counter,
        stream: Stream,
        length: BeeLength,
        bearings: Callable[[], Bearings],
    ) -> None:
        self._analyser, self._counter, self._stream = analyser, counter, stream
        self._length, self._bearings = length, bearings
        self.counted: deque[Counted] = deque()
        self.began: dict[int, float] = {}
        """When each window that is not yet taken began, on the monotonic clock."""
        self.number = -1
        """Of the window that the latest frame fell in."""
        self.seconds_in = 0.0
        """How far into it."""
        self.is_ending = False
        """Set it, and that window is the last."""
        self._start = 0.0
        self._measured = self._surplus = 0

    def wants(self, frame: Frame) -> bool:
        if self._counter.all_dark and frame.time > OPENING_SECONDS:
            return False
        return not (self.is_ending and self.number >= 0 and self._counter.opens_window(frame))

    def add(self, frame: Frame) -> None:
        if self._counter.opens_window(frame):
            self.number, self._start = self.number + 1, frame.time
            self.began[self.number] = time.monotonic()
        self.seconds_in = frame.time - self._start
        self._counter.add(frame, self._stream.fps)
        while self._counter.has_settled:
            self._measure(self._counter.take(self._bearings().known), [])

    def finish(self, before: int | None = None) -> None:
        """Windows from the number `before` on are dropped. The stream's faults are those of the last one."""
        self._counter.flush()
        while self._measured < (self.number + 1 if before is None else before):
            faults = self._stream.faults if self._measured == self.number else []
            self._measure(self._counter.take(self._bearings().known), faults)
        self.began = {each.number: self.began[each.number] for each in self.counted}

    def take(self) -> Counted:
        del self.began[self.counted[0].number]
        return self.counted.popleft()

    def _measure(self, counts: Counts, faults: list[str]) -> None:
        surplus = min(max(self._stream.surplus_frames - self._surplus, 0), counts.frames - 1)
        self._surplus = self._stream.surplus_frames
        part = replace(self._stream, faults=faults, surplus_frames=surplus)
        measurement = self._analyser.measure(part, counts, self._length, self._bearings())
        self.counted.append(Counted(self._measured, measurement, counts.entrance_evidence))
        self._measured += 1
        self.is_ending |= measurement.motions is None  # opening the camera afresh may cure it
