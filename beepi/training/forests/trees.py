"""A decision tree as plain arrays."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from beepi.system.files import staged
from beepi.training.run_folder import kept


class Tree(NamedTuple):
    """Split 0 is the root. A tree without splits is a single leaf."""

    columns: np.ndarray
    """Per split, the feature that it reads."""
    thresholds: np.ndarray
    children: np.ndarray
    """Per split, where to go at or below the threshold and above it: a split, or `~leaf`."""
    values: np.ndarray
    """One row per leaf, of any width."""

    @classmethod
    def from_fitted(cls, fitted: Any, columns: np.ndarray | None = None) -> "Tree":
        """From a scikit-learn tree that saw only `columns`. Leaves hold class shares or outputs."""
        nodes = fitted.tree_
        is_split = nodes.children_left >= 0
        number = np.where(is_split, np.cumsum(is_split) - 1, ~(np.cumsum(~is_split) - 1))
        children = number[np.stack([nodes.children_left[is_split], nodes.children_right[is_split]], axis=1)]
        read = nodes.feature[is_split]
        values = nodes.value[~is_split]
        return cls(
            (read if columns is None else np.asarray(columns)[read]).astype(np.int32),
            _rounded_down(nodes.threshold[is_split]),
            children.astype(np.int32),
            values.reshape(len(values), -1).astype(np.float32),
        )

    @property
    def height(self) -> int:
        height, level = 0, np.arange(min(1, len(self.columns)))
        while len(level):
            below = self.children[level]
            height, level = height + 1, below[below >= 0]
        return height

    def leaves(self, features: np.ndarray) -> np.ndarray:
        """For each row of `features`, the row of `values` that it reaches."""
        reached = np.full(len(features), 0 if len(self.columns) else ~0)
        moving = np.flatnonzero(reached >= 0)
        while len(moving):
            at = reached[moving]
            above = features[moving, self.columns[at]] > self.thresholds[at]
            reached[moving] = onward = self.children[at, above.view(np.int8)]
            moving = moving[onward >= 0]
        return ~reached

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.values[self.leaves(features)]


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """Rounding to the nearest float32 could move a threshold onto the value just above it."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def save_trees(path: Path, trees: Sequence[Tree]) -> None:
    arrays: dict[str, Any] = {
        f"{name}{i}": array for i, tree in enumerate(trees) for name, array in tree._asdict().items()
    }
    with staged(path) as draft, draft.open("wb") as stream:
        np.savez_compressed(stream, **arrays)


def load_trees(path: Path) -> list[Tree]:
    """None of them if the file is missing or damaged."""
    arrays = kept(path, lambda file: dict(np.load(file))) or {}
    count = len(arrays) // len(Tree._fields)
    return [Tree(*(arrays[f"{name}{i}"] for name in Tree._fields)) for i in range(count)]
