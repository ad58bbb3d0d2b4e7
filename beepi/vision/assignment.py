"""Optimal assignment where each row has few options, without the import time and memory of scipy."""

from collections.abc import Sequence
from heapq import heappop, heappush

import numpy as np

Options = Sequence[tuple[float, int]]
"""What a row gains from each column that it may take, and that column."""

_NOTHING = -1


def assign(gains: Sequence[Options]) -> dict[int, int]:
    """The row for each column that is taken, so that the summed gain is greatest. A row may go without."""
    owners: dict[int, int] = {}
    contested = []
    for row, options in enumerate(gains):
        if options:
            gain, column = max(options)
            if gain > 0 and owners.setdefault(column, row) != row:
                contested.append(row)
    prices: dict[int, float] = {}
    for row in contested:
        _make_room(row, gains, owners, prices)
    return owners


def _make_room(
    newcomer: int, gains: Sequence[Options], owners: dict[int, int], prices: dict[int, float]
) -> None:
    """The Hungarian method's step: the cheapest chain of rows that each give way, to a free column or none.

    Prices rise so that every row still holds what is best for it, which lets Dijkstra find the next chain.
    """
    # Each entry is the loss so far, a column, the row that would take it, and the column that row gives up.
    queue: list[tuple[float, int, int, int]] = []
    reached: dict[int, tuple[float, int, int]] = {}
    row, held, loss_without = newcomer, _NOTHING, 0.0
    while True:
        heappush(queue, (loss_without, _NOTHING, row, held))
        for gain, column in gains[row]:
            if gain > 0 and column not in reached:
                heappush(queue, (loss_without - gain + prices.get(column, 0.0), column, row, held))
        loss, column, row, held = heappop(queue)
        while column in reached:
            loss, column, row, held = heappop(queue)
        if column not in owners:
            break
        reached[column] = loss, row, held
        row, held = owners[column], column
        loss_without = loss - prices.get(held, 0.0) + next(gain for gain, its in gains[row] if its == held)
    for dearer, (loss_there, _, _) in reached.items():
        prices[dearer] = prices.get(dearer, 0.0) + loss - loss_there
    if column != _NOTHING:
        owners[column] = row
    while held != _NOTHING:
        _, owners[held], held = reached[held]


def pairs_in(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row with each column from its start up to its stop."""
    sizes = stops - starts
    rows = np.arange(len(sizes)).repeat(sizes)
    return rows, np.arange(len(rows)) + (stops - sizes.cumsum())[rows]
