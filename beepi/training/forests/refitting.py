"""Fit the leaves of a set of trees together, as log-odds, and judge the forest that would be shipped."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from beepi.training.forests.trees import Tree

RIDGE = 2.0  # about eight doubtful examples, which pull each leaf towards 0


class Labelled(NamedTuple):
    features: np.ndarray
    chances: np.ndarray
    """Of a bee: 0 or 1 from a label, or in between from a model."""


class Refit:
    """A growing forest whose leaves are a weighted least-squares fit to `targets`.

    How often each two leaves of the pool share an example is summed once. Adding a tree then only
    extends a Cholesky factor, which is quick enough to reward every step of Q-learning.
    """

    def __init__(
        self, pool: Sequence[Tree], features: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> None:
        self._pool, self._width = pool, max(len(tree.values) for tree in pool)
        width, reached = self._width, [tree.leaves(features).astype(np.int16) for tree in pool]
        self._sums = np.array([np.bincount(leaves, weights * targets, width) for leaves in reached])
        self._shared = np.empty((len(pool), len(pool), width, width), np.float32)
        for one, leaves in enumerate(reached):
            for other in range(one + 1):
                block = np.bincount(leaves * width + reached[other], weights, width**2).reshape(width, width)
                self._shared[one, other], self._shared[other, one] = block, block.T
        self.clear()

    def clear(self) -> None:
        self.chosen: list[int] = []
        self._factor, self._solved = np.zeros((0, 0)), np.zeros(0)

    def add(self, tree: int) -> None:
        if tree in self.chosen:
            return
        shared = self._shared[self.chosen, tree].reshape(-1, self._width)
        row = _solve(self._factor, shared).T
        corner = np.linalg.cholesky(self._shared[tree, tree] + RIDGE * np.eye(self._width) - row @ row.T)
        self._solved = np.append(self._solved, _solve(corner, self._sums[tree] - row @ self._solved))
        self._factor = np.block([[self._factor, np.zeros_like(row.T)], [row, corner]])
        self.chosen.append(tree)

    def values(self) -> np.ndarray:
        """[chosen trees, leaves]. An example's evidence is the sum of those that it reaches."""
        return _solve(self._factor, self._solved, "T").reshape(-1, self._width)

    def restart_with(self, trees: Sequence[int]) -> None:
        self.clear()
        for tree in trees:
            self.add(tree)

    def trees(self, numbers: Sequence[int]) -> list[Tree]:
        self.restart_with(numbers)
        return [
            tree._replace(values=values[: len(tree.values), None].astype(np.float32))
            for tree, values in zip(map(self._pool.__getitem__, numbers), self.values(), strict=True)
        ]


def _solve(factor: np.ndarray, right: np.ndarray, transposed: str = "N") -> np.ndarray:
    return (
        solve_triangular(factor, right, transposed, lower=True, check_finite=False) if len(right) else right
    )


class RefitJudge:
    """Scores a forest by its loss on other examples after refitting, and by the time that its trees take."""

    def __init__(self, refit: Refit, pool: Sequence[Tree], examples: Labelled, cost_per_tree: float) -> None:
        self._refit, self._chances, self._cost = refit, examples.chances, cost_per_tree
        self._reached = [tree.leaves(examples.features) for tree in pool]
        self.pool_size = len(pool)

    def clear(self) -> None:
        self._refit.clear()

    def add(self, tree: int) -> float:
        self._refit.add(tree)
        return -self._loss() - self._cost * len(self._refit.chosen)

    def loss(self, trees: Sequence[int]) -> float:
        self._refit.restart_with(trees)
        return self._loss()

    def accuracy(self) -> float:
        return float(np.mean((self._evidence() > 0) == (self._chances > 0.5)))

    def _loss(self) -> float:
        evidence = self._evidence()
        return float(np.mean(np.logaddexp(0, evidence) - self._chances * evidence))

    def _evidence(self) -> np.ndarray:
        chosen = zip(self._refit.values(), self._refit.chosen, strict=True)
        return np.sum([values[self._reached[tree]] for values, tree in chosen], axis=0)
