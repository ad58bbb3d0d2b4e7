"""Keeps one bee length from capture to capture, since a wandering estimate would make the counts wander."""

import hashlib
from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from statistics import median
from typing import Any

from beepi.counting.analyser import BeeLength, as_estimated
from beepi.vision.bee_length import Estimate

CAPTURES_TO_SETTLE = 5
CAPTURES_BETWEEN_CHECKS = 500
TOLERATED_CHANGE = 0.2

Measure = Callable[[], tuple[tuple[int, int], Estimate]]
"""Takes time, and gives the size of the picture and an estimate."""


@dataclass
class _State:
    source: str = ""
    width: int = 0
    height: int = 0
    """The rest belongs to this source and picture."""
    settled: float | None = None
    estimates: list[float] = field(default_factory=list)
    captures_until_check: int = 0


class SettledLength:
    """Starts from the `state` of the capture before, or from None."""

    def __init__(self, state: dict[str, Any] | None) -> None:
        try:
            self._state = _State(**deepcopy(state or {}))
        except TypeError:  # edited by hand; it can be measured again
            self._state = _State()
        if (source := str(self._state.source)) and not source.startswith("#"):  # 0.1.0 stored it in full
            self._state.source = _checksum(source)

    @property
    def state(self) -> dict[str, Any] | None:
        return asdict(self._state) if self._state.source else None

    @property
    def size(self) -> tuple[int, int]:
        """Of the picture that the length is for."""
        return self._state.width, self._state.height

    def choose(self, source: str, measure: Measure) -> BeeLength:
        state, source = self._state, _checksum(source)
        if state.source == source and state.settled and state.captures_until_check:
            state.captures_until_check -= 1
            return BeeLength(state.settled, "settled")
        size, latest = measure()
        if (source, size) != (state.source, self.size):
            self._state = _State(source, *size)
        return _next_length(self._state, latest)


def _checksum(source: str) -> str:
    """Enough to notice another camera, and too little to give away a token in its address."""
    return "#" + hashlib.sha256(source.encode(errors="replace")).hexdigest()[:4]


def _next_length(state: _State, latest: Estimate) -> BeeLength:
    if latest.sure_length:
        state.estimates.append(float(latest.sure_length))
    if len(state.estimates) >= CAPTURES_TO_SETTLE:
        typical = median(state.estimates)
        if not state.settled or abs(typical / state.settled - 1) > TOLERATED_CHANGE:
            state.settled = typical
        state.estimates, state.captures_until_check = [], CAPTURES_BETWEEN_CHECKS

    if state.settled:
        return BeeLength(state.settled, "settled")
    return BeeLength(median(state.estimates), "estimated") if state.estimates else as_estimated(latest)
