"""With hindsight, find the tracks that are pieces of one bee's path."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from beepi.vision.assignment import assign, pairs_in
from beepi.vision.tracks import TICK, UNKNOWN_SPEED, UNLIKE_COST, WALKING_SPEED

LONGEST_GAP = 2.0  # seconds
WALK_TICKS = 6.0  # after which a hidden walker's velocity says nothing
# Variances, in bee lengths and ticks.
PLACE_NOISE, WANDER = 0.035, 0.001
SWERVE, TURN = 0.05, 0.6  # as shares of the squared speed, and of the squared change of velocity
# Log-odds.
ODDS, GAP_COST = 2.3, 1.6
RARE = 0.02  # ends a second in a square of one bee length, beyond which bees seem to come and go there
ROWS_AT_ONCE = 200  # so that a crowd's pairs fit in memory
QUIET_SECONDS = 30.0  # added to the time watched, so that one chance neighbour in a short clip says little


class End(NamedTuple):
    time: float
    place: complex
    velocity: complex


class Piece(NamedTuple):
    """All that is needed of an ended track, to join it to others."""

    id: int
    first: End
    last: End
    hits: int
    evidence: float


def join(pieces: Iterable[Piece]) -> dict[int, int]:
    """For every piece's id, the id of the first piece of the same bee."""
    ordered = sorted(pieces, key=lambda piece: piece.first.time)
    if not ordered:
        return {}
    columns = _Columns.of(ordered)
    seconds = columns.last_time.max() - columns.first_time[0] + QUIET_SECONDS
    arriving, leaving = _costs(columns.first_place, seconds), _costs(columns.last_place, seconds)
    starts, stops = (
        columns.first_time.searchsorted(columns.last_time + gap, "right") for gap in (0, LONGEST_GAP)
    )
    rows: list[list[tuple[float, int]]] = [[] for _ in ordered]
    for top in range(0, len(ordered), ROWS_AT_ONCE):
        before, after = pairs_in(starts[top : top + ROWS_AT_ONCE], stops[top : top + ROWS_AT_ONCE])
        before += top
        odds = columns.odds(before, after) - leaving[before] - arriving[after]
        for row, gain, column in zip(
            *(part[odds > 0].tolist() for part in (before, odds, after)), strict=True
        ):
            rows[row].append((gain, column))
    earlier = assign(rows)
    bees: dict[int, int] = {}
    for column, piece in enumerate(ordered):
        bees[piece.id] = bees[ordered[earlier[column]].id] if column in earlier else piece.id
    return bees


def _costs(places: np.ndarray, seconds: float) -> np.ndarray:
    """Where many tracks start or end, as at an edge of the picture, one more needs no explaining."""
    squares = [(place.real // 1, place.imag // 1) for place in places.tolist()]
    ends = Counter(squares)
    return np.log1p(np.array([ends[square] - 1 for square in squares]) / seconds / RARE)


class _Columns(NamedTuple):
    """Of all the pieces."""

    first_time: np.ndarray
    first_place: np.ndarray
    first_velocity: np.ndarray
    last_time: np.ndarray
    last_place: np.ndarray
    last_velocity: np.ndarray
    has_velocity: np.ndarray
    evidence: np.ndarray

    @classmethod
    def of(cls, pieces: list[Piece]) -> "_Columns":
        rows = ((*piece.first, *piece.last, int(piece.hits > 1), piece.evidence) for piece in pieces)
        return cls(*map(np.array, zip(*rows, strict=True)))

    def odds(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The log-odds that each pair is one bee, which crossed the gap at the mean of their velocities."""
        seconds = self.first_time[after] - self.last_time[before]
        ticks, known = seconds / TICK, self.has_velocity[before] + self.has_velocity[after]
        leaving, arriving = self.last_velocity[before], self.first_velocity[after]
        velocity = (leaving + arriving) / np.maximum(known, 1)
        travel = np.where(abs(velocity) > WALKING_SPEED, ticks, np.minimum(ticks, WALK_TICKS))
        miss = abs(self.first_place[after] - self.last_place[before] - travel * velocity)
        speed_doubt = (
            SWERVE * abs(velocity) ** 2 + TURN * abs(arriving - leaving) ** 2 + UNKNOWN_SPEED * (known < 2)
        )
        spread = PLACE_NOISE + WANDER * ticks + speed_doubt * travel**2
        unlike = UNLIKE_COST * abs(self.evidence[before] - self.evidence[after])
        tails = 1.5 * np.log1p(miss**2 / spread)  # Cauchy's
        return ODDS - GAP_COST * seconds - unlike - np.log(spread) - tails
