"""With hindsight, find the tracks that are pieces of one bee's path."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterable
from math import log, log1p

from beepi.vision.assignment import assign
from beepi.vision.tracks import TICK, UNKNOWN_SPEED, UNLIKE_COST, WALKING_SPEED, Piece

LONGEST_GAP = 2.0  # seconds
WALK_TICKS = 6.0  # after which a hidden walker's velocity says nothing
# Variances, in bee lengths and ticks.
PLACE_NOISE, WANDER = 0.035, 0.001
SWERVE, TURN = 0.05, 0.6  # as shares of the squared speed, and of the squared change of velocity
# Log-odds.
ODDS, GAP_COST = 2.3, 1.6
RARE = 0.02  # ends a second in a square of one bee length, beyond which bees seem to come and go there
QUIET_SECONDS = 30.0  # added to the time watched, so that one chance neighbour in a short clip says little


def join(pieces: Iterable[Piece]) -> dict[int, int]:
    """For every piece's id, the id of the first piece of the same bee."""
    ordered = sorted(pieces, key=lambda piece: piece.first.time)
    if not ordered:
        return {}
    starts = [piece.first.time for piece in ordered]
    seconds = max(piece.last.time for piece in ordered) - starts[0] + QUIET_SECONDS
    arriving = _costs([piece.first.place for piece in ordered], seconds)
    leaving = _costs([piece.last.place for piece in ordered], seconds)
    rows = []
    for piece, cost in zip(ordered, leaving, strict=True):
        later = range(bisect(starts, piece.last.time), bisect(starts, piece.last.time + LONGEST_GAP))
        options = ((_odds(piece, ordered[column]) - cost - arriving[column], column) for column in later)
        rows.append([option for option in options if option[0] > 0])
    earlier = assign(rows)
    bees: dict[int, int] = {}
    for column, piece in enumerate(ordered):
        bees[piece.id] = bees[ordered[earlier[column]].id] if column in earlier else piece.id
    return bees


def _costs(places: list[complex], seconds: float) -> list[float]:
    """Where many tracks start or end, as at an edge of the picture, one more needs no explaining."""
    squares = [(place.real // 1, place.imag // 1) for place in places]
    ends = Counter(squares)
    return [log1p((ends[square] - 1) / seconds / RARE) for square in squares]


def _odds(before: Piece, after: Piece) -> float:
    """The log-odds that they are one bee, which crossed the gap at the mean of their velocities."""
    end, start = before.last, after.first
    seconds = start.time - end.time
    ticks = seconds / TICK
    velocity = (end.velocity + start.velocity) / ((before.hits > 1) + (after.hits > 1) or 1)
    travel = ticks if abs(velocity) > WALKING_SPEED else min(ticks, WALK_TICKS)
    miss = abs(start.place - end.place - travel * velocity)
    speed_doubt = SWERVE * abs(velocity) ** 2 + TURN * abs(start.velocity - end.velocity) ** 2
    if min(before.hits, after.hits) == 1:
        speed_doubt += UNKNOWN_SPEED
    spread = PLACE_NOISE + WANDER * ticks + speed_doubt * travel**2
    unlike = UNLIKE_COST * abs(before.evidence - after.evidence)
    return ODDS - GAP_COST * seconds - unlike - log(spread) - 1.5 * log1p(miss**2 / spread)  # Cauchy's tails
