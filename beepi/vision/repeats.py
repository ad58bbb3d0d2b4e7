"""Spare the classifier what it has just seen: resting bees and changed ground fill many regions."""

import numpy as np

from beepi.vision.crops import Spots

UNCHANGED = 0.2  # slow walkers can change less, but flow still finds them
FRESH_SECONDS = 0.5


def without_repeats(spots: Spots, times: np.ndarray, changes: np.ndarray) -> tuple[Spots, np.ndarray]:
    """The spots that need classifying, and for every spot which of those stands for it."""
    # A resting bee's peak wobbles by a cell. With a wider reach, bees that creep into the hive are missed.
    cells = (spots.y // 2) << 16 | spots.x // 2
    order = cells.argsort(kind="stable")
    (repeats,) = ((cells[order[1:]] == cells[order[:-1]]) & (changes[order[1:]] < UNCHANGED)).nonzero()
    stand_ins, seconds = list(range(len(order))), times.tolist()
    for before, spot in zip(order[repeats].tolist(), order[repeats + 1].tolist(), strict=True):
        if seconds[spot] - seconds[stand_ins[before]] <= FRESH_SECONDS:
            stand_ins[spot] = stand_ins[before]
    standing = np.array(stand_ins, np.intp)
    fresh = standing == np.arange(len(order))
    return spots.take(fresh), (fresh.cumsum() - 1)[standing]
