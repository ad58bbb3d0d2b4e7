"""Grow bootstrap trees on all cores, and keep them on disk plot by plot."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from beepi.training.forests.trees import Tree, load_trees, save_trees
from beepi.training.forests.votes import VOTE_UNITS
from beepi.training.long_steps import map_on_all_cores, tracked
from beepi.training.run_folder import make_folder


class Plot(NamedTuple):
    """Trees that see the same features. An interruption loses at most one plot per core."""

    limits: Sequence[dict[str, Any]]
    """Per tree, its options for scikit-learn."""
    columns: np.ndarray | None = None


def grow_pool(
    plots: Sequence[Plot], features: Callable[[], np.ndarray], labels: np.ndarray, seed: int, folder: Path
) -> list[Tree]:
    """`features` is called only if `folder` lacks a plot."""
    make_folder(folder)
    paths = [folder / f"plot{number:02}.npz" for number in range(len(plots))]
    grown = [load_trees(path) for path in paths]
    if missing := [number for number, trees in enumerate(grown) if not trees]:
        # A split scans one feature across the examples, so that is what should lie together in memory.
        by_column = np.asfortranarray(features(), np.float32)

        def grow(number: int) -> int:
            rng = np.random.default_rng([seed, number])
            save_trees(paths[number], _grow_plot(plots[number], by_column, labels, rng))
            return number

        total = sum(len(plots[number].limits) for number in missing)
        for number in tracked(
            map_on_all_cores(grow, missing), "trees", total, lambda n: len(plots[n].limits)
        ):
            grown[number] = load_trees(paths[number])
    return [tree for trees in grown for tree in trees]


def _grow_plot(plot: Plot, features: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> list[Tree]:
    seen = features if plot.columns is None else features.T[plot.columns].T
    trees = []
    for limits in plot.limits:
        draws = np.bincount(rng.integers(len(labels), size=len(labels)), minlength=len(labels))
        fitted = DecisionTreeClassifier(max_features="sqrt", random_state=int(rng.integers(2**31)), **limits)
        tree = Tree.from_fitted(fitted.fit(seen, labels, draws, check_input=False), plot.columns)
        trees.append(tree._replace(values=_in_whole_units(tree.values)))
    return trees


def _in_whole_units(shares: np.ndarray) -> np.ndarray:
    """Such shares add up exactly in any order, so learning, the trainer and the model file agree on ties."""
    steps = np.rint(shares.cumsum(axis=1) * VOTE_UNITS)
    return (np.diff(steps, axis=1, prepend=0) / VOTE_UNITS).astype(np.float32)
