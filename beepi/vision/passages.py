"""Decide, with hindsight, which bees went in and which came out."""

import math
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from beepi.vision.assignment import assign
from beepi.vision.entrance import EntranceEvidence
from beepi.vision.joining import End
from beepi.vision.journeys import Journey, Leg, chained, journeys, track_ids
from beepi.vision.openings import HINT_ERROR, REACH, Opening, follow_hint
from beepi.vision.results import Passage
from beepi.vision.tracks import TICK, WALKING_SPEED
from beepi.vision.view import Entrance, View
from beepi.vision.windows import Window

LOWEST_FPS = 18  # below it, a bee that takes off is out of the picture before it has a track
MOUTH = 0.5  # a bee lost this near an opening has gone in
NEARBY, SOON = 1.5, 1.5  # bee lengths and seconds within which one lost further out may turn up
CLEAR = 0.5  # a bee that never gets this much further from the opening only peeked or loitered
UNSEEN_FRAMES = 1.5  # a flier may cover its last stretch unseen
CUT_SECONDS = 0.12  # a bee seen this near the start or end of the footage was there before, or stays
FEWEST_HITS = 3
MANY_BEES = 20
SETTLING_SECONDS = 5.0  # after a window, by when a bee that was lost in it has turned up, if it will
LOITERING_SECONDS = 30.0  # before a window, in which a bee that only now leaves may have come out
MEMORY_SECONDS = LOITERING_SECONDS + 10  # so that a journey whose start is forgotten does not seem new
FIRST, LAST = 0, -1
_FRACTIONS = np.linspace(0, 1, 9)


class _Tip(NamedTuple):
    """Where a journey began or ended."""

    direction: Literal["in", "out"]
    track: int
    frame: int
    end: End


class _Nearness(NamedTuple):
    """How near the openings a leg is. The lists are by end."""

    seen: list[float]
    unseen: list[float]
    """Had its bee gone on a little further."""
    places: list[complex]
    """Where it would then have been nearest."""
    furthest: float


@dataclass
class Ledger:
    """Gives each passage to one window, though a journey may be looked at for several."""

    _since: float = -math.inf
    _given: set[_Tip] = field(default_factory=set)

    def claim(self, window: Window, journey: Journey, tip: _Tip) -> bool:
        """A bee that loiters shows only later that it has left. It counts in the window in which it does."""
        is_late = journey[-1].piece.last.time >= window.start > tip.end.time >= self._since
        tip = tip._replace(end=tip.end._replace(velocity=0j))  # which later steps can still correct
        if not (window.holds(tip.end.time) or is_late) or tip in self._given:
            return False
        self._given.add(tip)
        return True

    def close(self, window: Window) -> None:
        has_passages = window.counts.passages is not None
        self._since = max(self._since, window.end - LOITERING_SECONDS * has_passages)
        self._given = {tip for tip in self._given if tip.end.time >= self._since}


@dataclass(frozen=True)
class PassageFinder:
    view: View
    bee_length: float
    size: tuple[int, int]
    fps: float
    seconds: tuple[float, float]
    """The times of the first and last frame so far."""
    window: Window
    ledger: Ledger

    def fill(self, legs: list[Leg], known: EntranceEvidence) -> None:
        """Set all that the window's counts say of the entrance and the tracks."""
        counts, too_slow = self.window.counts, self.fps < LOWEST_FPS
        if not too_slow:
            counts.entrance_evidence = self._evidence(legs)
        evidence = known + counts.entrance_evidence
        found_lines = self._lines(evidence)
        lines = [line for line in found_lines if not self.view.hides(line)]
        openings = [self._opening(line) for line in lines]
        joined = journeys(legs)
        if openings:
            nearness = self._nearness(legs, openings)
            joined = _mended(_parted(joined, nearness), nearness)
        counts.track_ids = track_ids(joined, legs)
        if too_slow:
            counts.no_passages_reason = f"bees cannot be followed at under {LOWEST_FPS} frames a second"
        elif not found_lines:
            counts.no_passages_reason = "the entrance has not been found yet"
        elif not lines:
            counts.no_passages_reason = "the mask hides the entrance"
        else:
            found = [one for journey in joined for one in self._passages(journey, nearness, counts.track_ids)]
            if self._is_unused(openings, evidence, joined, found):
                counts.no_passages_reason = "bees are moving, but none uses the entrance line"
            else:
                counts.passages, counts.openings = sorted(found), lines
        self.ledger.close(self.window)

    def _evidence(self, legs: list[Leg]) -> EntranceEvidence:
        """Fliers are lost anywhere and resting bees fade where they sit, so neither says much."""
        mask = self.view.draw_mask(self.size, self.size)
        pixels = (
            self._pixel(tip.end.place)
            for leg in legs
            if leg.piece.hits > 1
            for tip in _tips([leg])
            if self.window.holds(tip.end.time) and not self._is_cut(tip)
            if abs(tip.end.velocity) < WALKING_SPEED and _has_travelled(leg, tip)
        )
        return EntranceEvidence.of((x, y) for x, y in pixels if mask[int(y), int(x)])

    def _lines(self, evidence: EntranceEvidence) -> list[Entrance]:
        hint = self.view.entrance
        if not hint:
            return evidence.openings(self.bee_length, self.size)
        given = self._opening(hint)
        shift = (follow_hint(given, evidence.places(self.bee_length)).start - given.start) * self.bee_length
        return [hint.shifted(round(shift.real), round(shift.imag))]

    def _nearness(self, legs: list[Leg], openings: list[Opening]) -> dict[int, _Nearness]:
        """By the id of each leg's piece."""
        if not legs:
            return {}
        ends = np.array([(*leg.piece.first[1:], *leg.piece.last[1:]) for leg in legs]).reshape(-1, 2, 2, 1)
        unseen = UNSEEN_FRAMES / (self.fps * TICK) * np.outer([-1, 1], _FRACTIONS)
        paths = ends[:, :, 0] + ends[:, :, 1] * unseen
        distances = _distances(paths, openings)
        places = np.take_along_axis(paths, distances.argmin(axis=2)[..., None], axis=2)[..., 0]
        furthest = _distances(np.array([leg.outline for leg in legs]), openings).max(axis=1)
        columns = (part.tolist() for part in (distances[..., 0], distances.min(axis=2), places, furthest))
        return {leg.piece.id: _Nearness(*row) for leg, *row in zip(legs, *columns, strict=True)}

    def _is_unused(
        self, openings: list[Opening], evidence: EntranceEvidence, joined: list[Journey], found: list[Passage]
    ) -> bool:
        """No bee on foot has vanished at the line, though many move or some vanish beside it."""
        distances = _distances(evidence.places(self.bee_length), openings)
        if (distances < REACH).any():
            return False
        if evidence.openings(self.bee_length, self.size):  # a few fliers are lost over any line
            return True
        firsts = (journey[0] for journey in joined if self.window.holds(journey[0].piece.first.time))
        movers = sum(_has_travelled(leg, _tips([leg])[0]) for leg in firsts)
        return not found and (movers >= MANY_BEES or bool((distances < REACH + HINT_ERROR).any()))

    def _passages(
        self, journey: Journey, nearness: dict[int, _Nearness], ids: dict[int, int]
    ) -> Iterator[Passage]:
        is_over = journey[-1].piece.last.time < self.window.start
        if is_over or sum(leg.piece.hits for leg in journey) < FEWEST_HITS:
            return
        furthest = max(nearness[leg.piece.id].furthest for leg in journey)
        for end in (FIRST, LAST):
            near = nearness[journey[end].piece.id]
            if near.unseen[end] < REACH and furthest > near.seen[end] + CLEAR:
                tip = _tips(journey)[end]
                if not self._is_cut(tip) and self.ledger.claim(self.window, journey, tip):
                    x, y = self._pixel(near.places[end])
                    yield Passage(tip.frame, x, y, tip.direction, ids.get(tip.track, tip.track))

    def _is_cut(self, tip: _Tip) -> bool:
        return abs(tip.end.time - self.seconds[tip.direction == "in"]) < CUT_SECONDS

    def _opening(self, line: Entrance) -> Opening:
        return Opening(
            complex(line.x0, line.y0) / self.bee_length, complex(line.x1, line.y1) / self.bee_length
        )

    def _pixel(self, place: complex) -> tuple[float, float]:
        pixel, (width, height) = place * self.bee_length, self.size
        return min(max(pixel.real, 0.0), width - 1.0), min(max(pixel.imag, 0.0), height - 1.0)


def _parted(joined: list[Journey], nearness: dict[int, _Nearness]) -> list[Journey]:
    """A bee that walks out of an opening is not the one that walked in."""

    def walks_through(leg: Leg, end: int) -> bool:
        velocity = (leg.piece.first, leg.piece.last)[end].velocity
        return abs(velocity) < WALKING_SPEED and nearness[leg.piece.id].unseen[end] <= MOUTH

    parts: list[Journey] = []
    for journey in joined:
        parts.append(journey[:1])
        for before, leg in pairwise(journey):
            if walks_through(before, LAST) and walks_through(leg, FIRST):
                parts.append([])
            parts[-1].append(leg)
    return sorted(parts, key=lambda part: part[0].frames)


def _mended(joined: list[Journey], nearness: dict[int, _Nearness]) -> list[Journey]:
    """Bees vanish only into openings. So one that is lost elsewhere is the one that turns up nearby."""

    def outside(end: int) -> list[int]:
        return [i for i, journey in enumerate(joined) if nearness[journey[end].piece.id].unseen[end] > MOUTH]

    found = [(*joined[column][FIRST].piece.first[:2], column) for column in outside(FIRST)]
    starts = [time for time, _, _ in found]
    rows: list[list[tuple[float, int]]] = [[] for _ in joined]
    for row in outside(LAST):
        lost_at, lost, _ = joined[row][LAST].piece.last
        for time, place, column in found[bisect(starts, lost_at) : bisect(starts, lost_at + SOON)]:
            if (apart := abs(place - lost) / NEARBY + (time - lost_at) / SOON) < 1:
                rows[row].append((1 - apart, column))
    return chained(joined, assign(rows))


def _tips(journey: Journey) -> tuple[_Tip, _Tip]:
    first, last = journey[0], journey[-1]
    return (
        _Tip("out", first.track, first.frames[0], first.piece.first),
        _Tip("in", last.track, last.frames[1], last.piece.last),
    )


def _has_travelled(leg: Leg, tip: _Tip) -> bool:
    return any(abs(place - tip.end.place) > CLEAR for place in leg.outline)


def _distances(places: np.ndarray, openings: list[Opening]) -> np.ndarray:
    return np.min([opening.distance(places) for opening in openings], axis=0)
