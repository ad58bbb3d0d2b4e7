"""Judge and choose forests by the stored votes of their trees: [trees, examples, classes]."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

VOTE_UNITS = 256
"""A tree's whole vote, where votes are counted in integers."""

COST_PER_TREE = 0.00005
"""In accuracy: 200 more trees must earn a point."""


class ChosenTrees(NamedTuple):
    trees: list[int]
    """The chosen trees in order. One that appears twice votes twice."""
    curve: list[float]
    """Accuracy of the first 1, 2, ... trees of the sequence that `trees` is a prefix of."""
    statistics: dict[str, Any]

    @property
    def accuracy(self) -> float:
        return self.curve[len(self.trees) - 1]

    def summary(self) -> dict[str, Any]:
        return {
            "trees": len(self.trees),
            "distinct_trees": len(set(self.trees)),
            "selection_accuracy": self.accuracy,
            **self.statistics,
        }


def accuracy_curve(votes: np.ndarray, labels: np.ndarray, sequence: Sequence[int]) -> list[float]:
    total = np.zeros(votes.shape[1:], np.float32)
    curve = []
    for tree in sequence:
        total += votes[tree]
        curve.append(float((total.argmax(axis=1) == labels).mean()))
    return curve


def best_prefix(
    votes: np.ndarray, labels: np.ndarray, sequence: Sequence[int], **statistics: Any
) -> ChosenTrees:
    """The shortest of the most accurate prefixes."""
    curve = accuracy_curve(votes, labels, sequence)
    return ChosenTrees([int(tree) for tree in sequence[: int(np.argmax(curve)) + 1]], curve, statistics)


def by_performance(votes: np.ndarray, labels: np.ndarray) -> ChosenTrees:
    """The paper's PRF: the best prefix of the trees sorted by their own accuracy."""
    alone = np.array([(tree.argmax(axis=1) == labels).mean() for tree in votes])
    return best_prefix(votes, labels, np.argsort(-alone, kind="stable").tolist())


def best_of_sizes(votes: np.ndarray, labels: np.ndarray, sizes: Sequence[int]) -> ChosenTrees:
    """The first trees of a plain random forest are a smaller random forest."""
    curve = accuracy_curve(votes, labels, range(max(sizes)))
    grid = [{"trees": size, "selection_accuracy": curve[size - 1]} for size in sizes]
    return ChosenTrees(list(range(max(sizes, key=lambda size: curve[size - 1]))), curve, {"grid": grid})


class Tally:
    """The accuracy of a growing forest in three passes over small integers.

    It keeps only the true class's lead over each rival, one rival to a row, so no argmax is needed.
    """

    def __init__(self, votes: np.ndarray, labels: np.ndarray, most_trees: int) -> None:
        trees, examples, classes = votes.shape
        self.pool_size = trees
        kind = np.int16 if most_trees * VOTE_UNITS < np.iinfo(np.int16).max else np.int32
        rivals, each = (labels + np.arange(1, classes)[:, None]) % classes, np.arange(examples)
        self._leads = np.empty((trees, classes - 1, examples), kind)
        for leads, tree in zip(self._leads, votes, strict=True):
            units = np.rint(tree * VOTE_UNITS).astype(kind)
            leads[:] = units[each, labels] - units[each, rivals]
        self._head_start = (labels < rivals).astype(kind)  # argmax gives a tie to the earlier class
        self._total = self._head_start.copy()

    def clear(self) -> None:
        self._total[:] = self._head_start

    def add(self, tree: int) -> float:
        """Returns the accuracy with this tree added."""
        self._total += self._leads[tree]
        return np.count_nonzero(np.minimum.reduce(self._total) > 0) / self._total.shape[1]


def select_greedily(
    votes: np.ndarray, labels: np.ndarray, most_votes: int, cost_per_tree: float = COST_PER_TREE
) -> ChosenTrees:
    """One tree at a time, with replacement, paying for each tree that has to be stored.

    Each step lowers the squared error most. Unlike accuracy, that is not swayed by a few close calls.
    """
    errors = (votes - np.eye(votes.shape[2], dtype=np.float32)[labels]).reshape(len(votes), -1)
    products = (errors @ errors.T).astype(np.float64)
    added_error = products.diagonal().copy()
    sequence: list[int] = []
    for _ in range(most_votes):
        sequence.append(int(added_error.argmin()))
        added_error += 2 * products[sequence[-1]]
    curve = accuracy_curve(votes, labels, sequence)
    stored = np.array([len(set(sequence[:length])) for length in range(1, most_votes + 1)])
    return ChosenTrees(sequence[: np.argmax(curve - cost_per_tree * stored) + 1], curve, {})
