"""Fit openings to the places where bees on foot appear and vanish. Places are x + iy, in bee lengths."""

import cmath
import math
from operator import itemgetter
from typing import NamedTuple

import numpy as np

WIDTH = 0.3  # how far from an opening's line its bees are last seen
REACH = 1.0  # the same at most, in a crowd
SURROUNDINGS = 3.0
FEWEST_ENDS = 12
CONTRAST = 2.5  # how much denser the ends are at an opening than around it
LEAST_SHARE = 0.3  # of the busiest opening's ends, for another one
SPARSEST = 0.04  # a slot goes on while each bee length of it has this share of the ends
HINT_ERROR = 1.5
LOST_AND_FOUND = 2  # the ends that one bee leaves where it was hidden a while
EDGE = 0.75
ANGLES, STEP = 36, 0.1


class Opening(NamedTuple):
    """A line along it. That of a round hole is short."""

    start: complex
    end: complex

    def nearest(self, places: np.ndarray) -> np.ndarray:
        along = self.end - self.start
        return self.start + along * ((places - self.start) / along).real.clip(0, 1)

    def distance(self, places: np.ndarray) -> np.ndarray:
        return abs(places - self.nearest(places))

    def area(self, reach: float) -> float:
        return reach * (2 * abs(self.end - self.start) + math.pi * reach)


def find_openings(ends: np.ndarray, corner: complex) -> list[Opening]:
    """Busiest first. Bees also just walk out of the picture, so its edge is one only if there is no other."""
    margins = np.min([ends.real, ends.imag, (corner - ends).real, (corner - ends).imag], axis=0)
    return _sure_openings(ends[margins > EDGE]) or _sure_openings(ends)[:1]


def follow_hint(hint: Opening, ends: np.ndarray) -> Opening:
    """Move a line sideways, to where the bees vanish."""
    length = abs(hint.end - hint.start)
    heading = (hint.end - hint.start) / length
    turned = (ends - hint.start) / heading
    beside = turned.imag[abs(turned.real - length / 2) < length / 2 + REACH]
    offsets = np.arange(-2 * HINT_ERROR, 2 * HINT_ERROR, STEP)
    support = _closeness(beside - offsets[:, None]).sum(axis=1) * np.exp(-((offsets / HINT_ERROR) ** 2) / 2)
    if support.max() <= LOST_AND_FOUND:
        return hint
    shift = 1j * heading * float(offsets[support.argmax()])
    return Opening(hint.start + shift, hint.end + shift)


def _sure_openings(ends: np.ndarray) -> list[Opening]:
    openings, fewest = [], float(FEWEST_ENDS)
    while len(ends) >= fewest:
        opening = _densest(_busier_part(_densest(ends), ends))
        distances = opening.distance(ends)
        at, around = (distances < REACH).sum(), (distances < SURROUNDINGS).sum()
        area = opening.area(REACH)
        if at < fewest or at / area < CONTRAST * (around - at) / (opening.area(SURROUNDINGS) - area):
            break
        openings.append(opening)
        ends, fewest = ends[distances >= SURROUNDINGS], max(fewest, LEAST_SHARE * at)
    return openings


def _busier_part(line: Opening, ends: np.ndarray) -> np.ndarray:
    """A line with a long unused stretch runs through two openings."""
    along = abs(line.nearest(ends) - line.start)
    used = np.sort(along[line.distance(ends) < REACH])
    parts = np.digitize(along, used[1:][np.diff(used) > 2 * SURROUNDINGS] - SURROUNDINGS)
    return ends[parts == np.bincount(parts).argmax()]


def _densest(ends: np.ndarray) -> Opening:
    """Of all stretches of all lines, the one with the most ends on it, less a price for its length."""
    fits = {angle: _densest_along(angle, ends) for angle in range(0, ANGLES, 3)}
    for rough in sorted(fits, key=lambda angle: -fits[angle][0])[:2]:
        fits |= {angle % ANGLES: _densest_along(angle % ANGLES, ends) for angle in (rough - 1, rough + 1)}
    return max(fits.values(), key=itemgetter(0))[1]


def _densest_along(angle: int, ends: np.ndarray) -> tuple[float, Opening]:
    heading = cmath.rect(1, math.pi * angle / ANGLES)
    turned = np.sort(ends / heading)
    offsets = np.array(sorted(set((turned.imag / STEP).round().tolist()))) * STEP  # np.unique loads numpy.ma
    weights = _closeness(np.subtract.outer(offsets, turned.imag, dtype=np.float32))
    upto = weights.cumsum(axis=1) - (SPARSEST * len(ends) * turned.real).astype(np.float32)
    before = upto - weights
    worth = upto - np.minimum.accumulate(before, axis=1)
    row, last = divmod(int(worth.argmax()), len(ends))
    span = turned.real[before[row, : last + 1].argmin()] - WIDTH, turned.real[last] + WIDTH
    return float(worth[row, last]), Opening(*(complex(along, offsets[row]) * heading for along in span))


def _closeness(distances: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(distances * distances * (-0.5 / WIDTH**2), -20))  # tinier floats are slow
