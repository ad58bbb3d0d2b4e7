"""With hindsight, find the tracks that are pieces of one bee's path."""

import math
from bisect import bisect
from collections.abc import Callable, Iterable

from beepi.vision.assignment import assign
from beepi.vision.tracks import TICK, Piece

LONGEST_GAP = 2.0  # seconds
# Variances, in bee lengths and ticks.
PLACE_NOISE, WANDER, SWERVE = 0.05, 0.003, 0.3
COAST_TICKS = 6.0
JOIN_GAIN, GAP_COST = 3.0, 1.0


def join(pieces: Iterable[Piece], barred: Callable[[complex], bool] = lambda place: False) -> dict[int, int]:
    """For every piece's id, the id of the first piece of the same bee.

    No gap is bridged from or to a `barred` place, in bee lengths: at an entrance, one bee goes in and
    another comes out.
    """
    ordered = sorted(pieces, key=lambda piece: piece.first.time)
    starts = [piece.first.time for piece in ordered]
    open_start = [not barred(piece.first.place) for piece in ordered]
    gains = []
    for piece in ordered:
        later = range(bisect(starts, piece.last.time), bisect(starts, piece.last.time + LONGEST_GAP))
        if barred(piece.last.place):
            later = range(0)
        options = ((_gain(piece, ordered[column]), column) for column in later if open_start[column])
        gains.append([option for option in options if option[0] > 0])
    earlier = assign(gains)
    bees: dict[int, int] = {}
    for column, piece in enumerate(ordered):
        bees[piece.id] = bees[ordered[earlier[column]].id] if column in earlier else piece.id
    return bees


def _gain(before: Piece, after: Piece) -> float:
    """The log-odds that they are one bee."""
    end, start = before.last, after.first
    seconds = start.time - end.time
    ticks = seconds / TICK
    travel = ticks / (1 + ticks / COAST_TICKS)
    miss = start.place - end.place - travel * (end.velocity + start.velocity) / 2
    spread = (
        PLACE_NOISE + WANDER * ticks + SWERVE * (travel * (abs(end.velocity) + abs(start.velocity)) / 2) ** 2
    )
    return JOIN_GAIN - GAP_COST * seconds - math.log(spread) - 3 * math.log1p(abs(miss) ** 2 / (4 * spread))
