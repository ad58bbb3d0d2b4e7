"""Finds the repeats with which a slow camera fills up its frame rate."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

_SAMPLES, _BLOCKS = (256, 192), (64, 48)
_MOVED = 10  # levels in one block: more than a codec's refresh of a still picture
_REPEAT = 0.25  # a repeat's change at most, against that of the frames around it
_CYCLES = 3  # alike and in a row, to make a pattern
_MOST_DISTINCT = 6  # frames in a row; rarer repeats hardly move a count
_LONGEST_CYCLE = 15  # frames; a longer run of one picture is a frozen or quiet scene
_REST = 36  # frames that go unexamined after a stretch without a repeat: a camera seldom changes its rate


class _Cycle(NamedTuple):
    """From the end of one run of repeats to the end of the next."""

    frames: int
    distinct: int


class Padding:
    """A repeat is not identical after lossy encoding, and in a quiet scene every frame looks like one.

    So only repeats that come regularly, between frames in which something moved, show padding. Their
    cadence then holds through quiet stretches too, which would otherwise weigh more or less than busy ones.
    """

    def __init__(self, share: float = 1) -> None:
        self.share = share
        """Of the frames, those that are distinct."""
        self.surplus = 0.0
        """Repeats that were let through in a quiet stretch, before the pattern showed."""
        self._before: np.ndarray | None = None
        self._cycles: deque[_Cycle] = deque(maxlen=24)
        self._last_change = 0.0  # of the latest frame that was no repeat
        self._repeats: list[float] = []
        self._distinct = 0  # in the open cycle; 0 when none is open
        self._moving = self._undecided = 0
        self._due, self._resting = 0.0, 0

    @property
    def ruled_out(self) -> bool:
        """For now."""
        return self._moving > _MOST_DISTINCT

    @property
    def suspected(self) -> bool:
        return self.share == 1 and self._distinct > 0 and not self.ruled_out

    def repeats(self, luma: np.ndarray) -> bool:
        """Give it every frame, in order."""
        if self._resting:
            self._resting -= 1
            return False
        samples = cv2.resize(luma, _SAMPLES, interpolation=cv2.INTER_NEAREST)
        before, self._before = self._before, samples
        if before is None:
            return False
        blocks = cv2.resize(cv2.absdiff(samples, before), _BLOCKS, interpolation=cv2.INTER_AREA)
        change = cv2.norm(blocks, cv2.NORM_INF)
        new = change > max(_REPEAT * self._last_change, _REPEAT * _MOVED)
        self._learn(change)
        self._due += self.share
        if not new and self._due < 0.999:
            return True
        self._due = max(self._due - 1, 0)
        return False

    def _learn(self, change: float) -> None:
        self._undecided += self.share == 1
        if change < _REPEAT * self._last_change and len(self._repeats) < _LONGEST_CYCLE:
            self._repeats.append(change)
            self._moving = 0
            return
        if self._repeats and min(change, self._last_change) >= max(_MOVED, max(self._repeats) / _REPEAT):
            self._close_cycle()
        elif self._repeats or change < _MOVED:
            self._distinct = 0
        elif self._distinct:
            self._distinct += 1
        self._repeats, self._last_change = [], change
        self._moving = self._moving + 1 if change >= _MOVED else 0
        if self.ruled_out:
            self._undecided = 0
        if self._moving > 2 * _MOST_DISTINCT:
            self.share, self._resting = 1, _REST
            self._before, self._moving, self._distinct = None, 0, 0
            self._undecided = _REST // 2  # padding that shows after the rest began at any point in it

    def _close_cycle(self) -> None:
        cycle = _Cycle(self._distinct + len(self._repeats), self._distinct)
        self._distinct = 1
        if not 0 < cycle.distinct <= _MOST_DISTINCT or cycle.frames > _LONGEST_CYCLE:
            self._cycles.clear()
            return
        if any(abs(cycle.frames - other.frames) > 1 for other in self._cycles):
            self._cycles.clear()
        self._cycles.append(cycle)
        if len(self._cycles) >= _CYCLES:
            self.share = sum(c.distinct for c in self._cycles) / sum(c.frames for c in self._cycles)
            self.surplus += self._undecided * (1 - self.share)
            self._undecided = 0
