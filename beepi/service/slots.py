"""Follows the schedule on a wall clock that may jump: a Pi's date is wrong until the network arrives."""

import math
import time
from typing import NamedTuple

from beepi.config.schedule import ScheduleSection

_LEAST_STEP_SECONDS = 1
_LEAST_GRACE_SECONDS, _MOST_GRACE_SECONDS = 2, 120


class Gap(NamedTuple):
    """One or more captures in a row that were due, and were not made."""

    due: float
    clock_jumped: bool


class Slots:
    """The wall clock places each capture; the monotonic clock keeps it away from the one before.

    Only `check` reads the wall clock, and the rest go by its last reading. So wherever a step falls, it is
    noticed in the one place that plans anew.
    """

    def __init__(self, schedule: ScheduleSection, owed: float | None = None, origin: float = 0) -> None:
        """`owed` is when an earlier run meant to capture next."""
        self._schedule, self._origin = schedule, origin
        now = time.time()
        self._skew = now - time.monotonic()
        self._not_before = -math.inf  # monotonic
        self.due = schedule.next_slot(min(owed or now, now), origin)

    @property
    def seconds_left(self) -> float:
        return max(0, self.due - self._now())

    def take(self, interval: float) -> None:
        """Call as a capture starts. `interval` is a multiple of the schedule's."""
        every = self._schedule.every_seconds
        earliest = max(self.due, self._now() - every / 4) + interval - every / 2
        self._not_before = earliest - self._skew
        self.due = self._schedule.next_slot(earliest, self._origin)

    def is_open(self, seconds_ahead: float = 0) -> bool:
        return self._schedule.is_active(self._now() + seconds_ahead)

    def hurry(self) -> None:
        """The next capture is due now, off the grid."""
        self.due, self._not_before = self._now(), -math.inf

    def check(self) -> Gap | None:
        """Call while waiting. A capture that is a little late stands; the rest are never caught up."""
        now = time.time()
        step = now - time.monotonic() - self._skew
        self._skew += step
        grace = min(max(self._schedule.every_seconds / 2, _LEAST_GRACE_SECONDS), _MOST_GRACE_SECONDS)
        gap = Gap(self.due, step > _LEAST_STEP_SECONDS) if now - self.due > grace else None
        if gap or abs(step) > _LEAST_STEP_SECONDS:
            self._plan(now if gap else min(now, self.due))
        return gap

    def follow(self, schedule: ScheduleSection) -> None:
        if schedule != self._schedule:
            self._schedule, self._not_before = schedule, -math.inf
            self._plan(self._now())

    def _now(self) -> float:
        return time.monotonic() + self._skew

    def _plan(self, earliest: float) -> None:
        self.due = self._schedule.next_slot(max(earliest, self._not_before + self._skew), self._origin)
