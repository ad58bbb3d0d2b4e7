"""Keep the little that hindsight needs of every track: where it began and ended, and how far it ranged."""

import math
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import count, pairwise
from typing import NamedTuple

from beepi.vision.joining import End, Piece, join
from beepi.vision.motions import Judged
from beepi.vision.tracks import TICK, Step, velocity_between

# A track is cut where its bee was gone, or was unseen and turned up elsewhere: that may be two bees.
GONE_SECONDS, UNSEEN_SECONDS, ELSEWHERE = 0.3, 0.14, 0.3


class Leg(NamedTuple):
    """An unbroken stretch of a track. Places are in bee lengths."""

    track: int
    frames: tuple[int, int]
    piece: Piece
    outline: tuple[complex, ...]
    """Its leftmost, rightmost, top and bottom places."""


Journey = list[Leg]
"""The legs of one bee, in order."""


@dataclass(slots=True)
class _OpenLeg:
    latest: Step
    """Even if it was not judged a bee."""
    opening: list[Step]
    closing: deque[Step]
    outline: list[complex]
    hits: int = 0
    evidence: float = 0.0
    """Summed."""


class Logbook:
    """Give it each step of every track, and say when a track has ended."""

    def __init__(self) -> None:
        self._closed: list[Leg] = []
        self._ids = count()
        self._open: dict[int, _OpenLeg] = {}

    def follow(self, judged: Iterable[Judged], fps: float) -> None:
        """One frame's steps."""
        span = 1 + max(round(TICK * fps), 1)
        for track, step, judgement in judged:
            leg, place = self._open.get(track.id), step.seen.place
            if leg and step.time - leg.latest.time > UNSEEN_SECONDS and _is_break(leg.latest, step):
                self.close(track.id)
                leg = None
            if leg:
                leg.latest = step
            if judgement.state == "rejected":
                continue
            if leg is None:
                leg = self._open[track.id] = _OpenLeg(step, [], deque(maxlen=span), [place] * 4)
            leg.hits += 1
            leg.evidence += step.seen.evidence
            leg.closing.append(step)
            if leg.hits <= span:
                leg.opening.append(step)
            outline, x, y = leg.outline, place.real, place.imag
            if x < outline[0].real:
                outline[0] = place
            elif x > outline[1].real:
                outline[1] = place
            if y < outline[2].imag:
                outline[2] = place
            elif y > outline[3].imag:
                outline[3] = place

    def close(self, track: int) -> None:
        if leg := self._open.pop(track, None):
            self._closed.append(self._as_it_stands(track, leg))

    def strike_off(self, steps: Collection[tuple[int, int]]) -> None:
        """Forget the legs that have one of these frames and tracks in them."""
        frames: dict[int, list[int]] = {}
        for frame, track in steps:
            frames.setdefault(track, []).append(frame)

        def has_one(leg: Leg) -> bool:
            return any(leg.frames[0] <= frame <= leg.frames[1] for frame in frames.get(leg.track, ()))

        for track in frames:
            self.close(track)
        if frames:
            self._closed = [leg for leg in self._closed if not has_one(leg)]

    def legs(self, since: float = -math.inf) -> list[Leg]:
        """The open ones too, as far as they have come. What lies before `since` is forgotten for good."""
        self._closed = [leg for leg in self._closed if leg.piece.last.time >= since]
        legs = self._closed + [self._as_it_stands(track, leg) for track, leg in self._open.items()]
        return [_from(leg, since) for leg in legs if leg.piece.last.time >= since]

    def _as_it_stands(self, track: int, leg: _OpenLeg) -> Leg:
        first, last = leg.opening[0], leg.closing[-1]
        ends = _end(first, leg.opening[-1]), _end(last, leg.closing[0])
        piece = Piece(next(self._ids), *ends, leg.hits, leg.evidence / leg.hits)
        return Leg(track, (first.frame, last.frame), piece, tuple(leg.outline))


def journeys(legs: list[Leg]) -> list[Journey]:
    """In the order in which they began."""
    bees = join(leg.piece for leg in legs)
    joined: dict[int, Journey] = {}
    for leg in sorted(legs, key=lambda leg: leg.frames):
        joined.setdefault(bees[leg.piece.id], []).append(leg)
    return list(joined.values())


def chained(joined: list[Journey], earlier: dict[int, int]) -> list[Journey]:
    """Put each journey after the one that `earlier` gives for its index."""
    chains: list[Journey] = []
    for index, journey in enumerate(joined):
        chains.append(chains[earlier[index]] if index in earlier else [])
        chains[index] += journey
    return [chain for index, chain in enumerate(chains) if index not in earlier]


def track_ids(joined: Iterable[Journey], legs: list[Leg]) -> dict[int, int]:
    """Each track that carries on where another ended takes that one's id."""
    first, last = {leg.track: leg for leg in reversed(legs)}, {leg.track: leg for leg in legs}
    ids: dict[int, int] = {}
    for journey in joined:
        for before, leg in pairwise(journey):
            if before is last[before.track] and leg is first[leg.track]:
                ids[leg.track] = ids.get(before.track, before.track)
    return ids


def _from(leg: Leg, since: float) -> Leg:
    """Joining tells the time watched from the legs, and one bee may have sat for hours."""
    if leg.piece.first.time >= since:
        return leg
    return leg._replace(piece=leg.piece._replace(first=leg.piece.first._replace(time=since)))


def _is_break(before: Step, after: Step) -> bool:
    return after.time - before.time > GONE_SECONDS or abs(after.seen.place - before.seen.place) > ELSEWHERE


def _end(step: Step, other: Step) -> End:
    return End(step.time, step.seen.place, velocity_between(step, other))
