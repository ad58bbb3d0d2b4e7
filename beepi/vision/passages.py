"""Decide, at the end of the footage, which bees went in and which came out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from beepi.vision.entrance import EntranceEvidence
from beepi.vision.journeys import Journey, Leg, journeys, track_ids
from beepi.vision.openings import REACH, Opening, follow_hint
from beepi.vision.results import Counts, Passage
from beepi.vision.tracks import TICK, End
from beepi.vision.view import Entrance, View

LOWEST_FPS = 11
MOUTH = 0.4  # a bee lost this near an opening has gone in: the next one seen there is another
CLEAR = 0.7  # a bee that never gets this much further from the opening only peeked or loitered
UNSEEN_FRAMES = 2  # a flier may cover its last stretch unseen
CUT_SECONDS = 0.12  # a bee seen this near the start or end of the footage was there before, or stays
ON_FOOT = 0.4
TRAVELLED = 1.0
MANY_BEES = 20


class _Tip(NamedTuple):
    """Where a leg began or ended."""

    direction: Literal["in", "out"]
    frame: int
    end: End


@dataclass(frozen=True)
class PassageFinder:
    view: View
    bee_length: float
    size: tuple[int, int]
    fps: float
    seconds: tuple[float, float]
    """The times of the first and last frame."""

    def fill(self, counts: Counts, legs: list[Leg], known: EntranceEvidence) -> None:
        """Set all that `counts` says of the entrance and the tracks."""
        too_slow = self.fps < LOWEST_FPS
        if not too_slow:
            counts.entrance_evidence = self._evidence(legs)
        evidence = known + counts.entrance_evidence
        lines = self._lines(evidence)
        openings = [self._opening(line) for line in lines]
        tips = (tip for leg in legs for tip in _tips(leg)) if openings else ()
        joined = journeys(legs, {tip.end.place for tip in tips if self._approach(tip, openings)[0] < MOUTH})
        counts.track_ids = track_ids(joined, legs)
        if too_slow:
            counts.no_passages_reason = f"bees cannot be followed at under {LOWEST_FPS} frames a second"
        elif not lines:
            counts.no_passages_reason = "the entrance has not been found yet"
        elif self.view.hides(lines[0], self.size):
            counts.no_passages_reason = "the mask hides the entrance"
        else:
            found = [one for journey in joined for one in self._passages(journey, openings, counts.track_ids)]
            if self._is_unused(openings, evidence, joined, found):
                counts.no_passages_reason = "many bees are moving, but none uses the entrance line"
            else:
                counts.passages, counts.openings = sorted(found), lines

    def _evidence(self, legs: list[Leg]) -> EntranceEvidence:
        """Fliers are lost anywhere and resting bees fade where they sit, so neither says much."""
        mask = self.view.draw_mask(self.size, self.size)
        pixels = (
            self._pixel(tip.end.place)
            for leg in legs
            for tip in _tips(leg)
            if abs(tip.end.velocity) < ON_FOOT and _range(leg, tip) > TRAVELLED and not self._is_cut(tip)
        )
        return EntranceEvidence.of((x, y) for x, y in pixels if mask[int(y), int(x)])

    def _lines(self, evidence: EntranceEvidence) -> list[Entrance]:
        hint = self.view.entrance
        if not hint:
            return evidence.openings(self.bee_length, self.size)
        given = self._opening(hint)
        shift = (follow_hint(given, evidence.places(self.bee_length)).start - given.start) * self.bee_length
        return [hint.shifted(round(shift.real), round(shift.imag))]

    def _is_unused(
        self, openings: list[Opening], evidence: EntranceEvidence, joined: list[Journey], found: list[Passage]
    ) -> bool:
        """A few fliers are lost over any line, so they do not speak for it if the hive is plainly elsewhere."""
        if (_distances(evidence.places(self.bee_length), openings) < REACH).any():
            return False
        movers = sum(_range(journey[0], _tips(journey[0])[0]) > TRAVELLED for journey in joined)
        return (movers >= MANY_BEES and not found) or bool(evidence.openings(self.bee_length, self.size))

    def _passages(self, journey: Journey, openings: list[Opening], ids: dict[int, int]) -> Iterator[Passage]:
        furthest = _distances(np.array([leg.outline for leg in journey]), openings).max()
        for leg, tip in (journey[0], _tips(journey[0])[0]), (journey[-1], _tips(journey[-1])[1]):
            distance, place = self._approach(tip, openings)
            last_seen = _distances(np.array(tip.end.place), openings)
            if distance < REACH and furthest > last_seen + CLEAR and not self._is_cut(tip):
                yield Passage(tip.frame, *self._pixel(place), tip.direction, ids.get(leg.track, leg.track))

    def _approach(self, tip: _Tip, openings: list[Opening]) -> tuple[float, complex]:
        """How near an opening the bee would have come unseen, and where."""
        ticks = UNSEEN_FRAMES / (self.fps * TICK) * (1 if tip.direction == "in" else -1)
        path = tip.end.place + tip.end.velocity * ticks * _FRACTIONS
        distances = _distances(path, openings)
        return float(distances.min()), complex(path[distances.argmin()])

    def _is_cut(self, tip: _Tip) -> bool:
        return abs(tip.end.time - self.seconds[tip.direction == "in"]) < CUT_SECONDS

    def _opening(self, line: Entrance) -> Opening:
        return Opening(
            complex(line.x0, line.y0) / self.bee_length, complex(line.x1, line.y1) / self.bee_length
        )

    def _pixel(self, place: complex) -> tuple[float, float]:
        pixel, (width, height) = place * self.bee_length, self.size
        return min(max(pixel.real, 0.0), width - 1.0), min(max(pixel.imag, 0.0), height - 1.0)


_FRACTIONS = np.linspace(0, 1, 9)


def _tips(leg: Leg) -> tuple[_Tip, _Tip]:
    return _Tip("out", leg.frames[0], leg.piece.first), _Tip("in", leg.frames[1], leg.piece.last)


def _range(leg: Leg, tip: _Tip) -> float:
    return max(abs(place - tip.end.place) for place in leg.outline)


def _distances(places: np.ndarray, openings: list[Opening]) -> np.ndarray:
    return np.min([opening.distance(places) for opening in openings], axis=0)
