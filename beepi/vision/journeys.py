"""Keep the little that hindsight needs of every track: where it began and ended, and how far it ranged."""

from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from beepi.vision.joining import join
from beepi.vision.tracks import TICK, End, Piece, Step

# A track is cut where its bee was unseen and turned up elsewhere. It may be two bees: one went in, one came out.
UNSEEN_SECONDS, ELSEWHERE = 0.14, 0.3
FEWEST_HITS = 3
VELOCITY_TICKS = 2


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
    opening: list[Step]
    closing: deque[Step]
    outline: list[complex]
    hits: int = 0


class Logbook:
    """Give it each step that was judged a bee, and say when a track has ended."""

    def __init__(self) -> None:
        self.legs: list[Leg] = []
        self._open: dict[int, _OpenLeg] = {}

    def follow(self, track: int, step: Step, fps: float) -> None:
        leg, place = self._open.get(track), step.seen.place
        if leg and _is_break(leg.closing[-1], step):
            self.close(track)
            leg = None
        span = 1 + max(round(VELOCITY_TICKS * TICK * fps), 1)
        if leg is None:
            leg = self._open[track] = _OpenLeg([], deque(maxlen=span), [place] * 4)
        leg.hits += 1
        leg.closing.append(step)
        if leg.hits <= span:
            leg.opening.append(step)
        outline = leg.outline
        if place.real < outline[0].real:
            outline[0] = place
        elif place.real > outline[1].real:
            outline[1] = place
        if place.imag < outline[2].imag:
            outline[2] = place
        elif place.imag > outline[3].imag:
            outline[3] = place

    def close(self, track: int) -> None:
        leg = self._open.pop(track, None)
        if leg and leg.hits >= FEWEST_HITS:
            first, last = leg.opening[0], leg.closing[-1]
            ends = _end(first, leg.opening[-1]), _end(last, leg.closing[0])
            piece = Piece(len(self.legs), *ends, leg.hits, last.seen.evidence)
            self.legs.append(Leg(track, (first.frame, last.frame), piece, tuple(leg.outline)))

    def finish(self) -> list[Leg]:
        for track in list(self._open):
            self.close(track)
        return self.legs


def journeys(legs: list[Leg], barred: Collection[complex] = ()) -> list[Journey]:
    """No leg is joined to another at an end whose place is `barred`."""
    bees = join((leg.piece for leg in legs), barred.__contains__)
    joined: dict[int, Journey] = {}
    for leg in sorted(legs, key=lambda leg: leg.frames):
        joined.setdefault(bees[leg.piece.id], []).append(leg)
    return list(joined.values())


def track_ids(joined: Iterable[Journey], legs: list[Leg]) -> dict[int, int]:
    """Each track that carries on where another ended takes that one's id."""
    first, last = {leg.track: leg for leg in reversed(legs)}, {leg.track: leg for leg in legs}
    ids: dict[int, int] = {}
    for journey in joined:
        for before, leg in zip(journey, journey[1:], strict=False):
            if before is last[before.track] and leg is first[leg.track]:
                ids[leg.track] = ids.get(before.track, before.track)
    return ids


def _is_break(before: Step, after: Step) -> bool:
    return after.time - before.time > UNSEEN_SECONDS and abs(after.seen.place - before.seen.place) > ELSEWHERE


def _end(step: Step, other: Step) -> End:
    velocity = (other.seen.place - step.seen.place) * TICK / (other.time - step.time)
    return End(step.time, step.seen.place, velocity)
