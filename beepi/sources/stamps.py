"""Believable times from a decoder's time stamps."""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, median_low

GAIN = 0.1  # of an error that is put right at each frame
SAME_RATE = 0.02
_WINDOW = 64  # frames
_LEAST_STEPS = 6
_GAP = 1.6  # periods
_JITTER = 0.3  # periods: a smaller error is left, so that a steady rate gives the times of a clean file


class Clock:
    """Evens out jitter and bursts, and keeps real gaps and changes of rate.

    `rates` are those that the headers state, the most trusted first; `opening` is the first frames' stamps.
    A step beyond `longest` seconds is a jump of the camera's clock.
    """

    def __init__(self, rates: Sequence[float], opening: Sequence[float], longest: float) -> None:
        self._longest = longest
        self._bunched = min(0.3 / rates[0], 0.008)
        self.period = 1 / rates[0]
        steps = [after - before for before, after in pairwise(opening[1:])]  # the first may be made up
        self._measure(steps)
        agreed = (rate for rate in rates if abs(rate * self.period - 1) < SAME_RATE)
        self.fps = next(agreed, 1 / self.period)
        """At the opening."""
        self.period = 1 / self.fps
        self._unmeasured = max(len(opening), _LEAST_STEPS)
        self._steps: deque[float] = deque(maxlen=_WINDOW)
        self._stamp: float | None = None
        self._lead = 0.0  # of the times given, over the stamps
        if self._in_bursts(steps):  # the first may have been joined halfway
            self._lead = max(stamp - opening[0] - n * self.period for n, stamp in enumerate(opening))

    def step(self, stamp: float | None) -> float:
        """The seconds from the frame before to the one with this stamp."""
        last, self._stamp = self._stamp, stamp
        # Joined recordings restart their clocks, and time must still go forward.
        if stamp is None or last is None or not 0 <= stamp - last < self._longest:
            return self.period
        self._steps.append(stamp - last)
        self._unmeasured -= 1
        if not self._unmeasured:
            self._unmeasured = _LEAST_STEPS
            before = self.period
            self._measure(self._steps)
            if abs(self.period / before - 1) < SAME_RATE:
                self.period = before
        return self._evened(stamp - last)

    def _evened(self, step: float) -> float:
        late = step - self.period - self._lead
        if step < self._bunched:
            self._lead = -late  # the pause between bursts pays it back
            return self.period
        if abs(late) < (_GAP - 1) * self.period:
            correction = GAIN * late if abs(late) > _JITTER * self.period else 0.0
            self._lead = correction - late
            return self.period + correction
        # A gap, a pause between bursts, or a change of rate.
        even = max(step - max(self._lead, 0), min(step, self.period))
        self._lead += even - step
        return even

    def _in_bursts(self, steps: Sequence[float]) -> bool:
        return sum(step < self._bunched for step in steps) > 0.2 * len(steps)

    def _measure(self, steps: Sequence[float]) -> None:
        steps = list(steps)
        pauses = [index for index, step in enumerate(steps) if step >= self._bunched]
        if len(steps) < _LEAST_STEPS or not pauses:
            return
        if self._in_bursts(steps):  # only whole bursts show the rate
            if len(pauses) > 1:
                self.period = fmean(steps[pauses[0] + 1 : pauses[-1] + 1])
        else:
            usual = median_low(steps)
            self.period = fmean(step for step in steps if usual / 1.9 < step < _GAP * usual)
