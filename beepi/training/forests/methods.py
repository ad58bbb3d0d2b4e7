"""Each forest method: a pool of trees, a way to choose among them, and the model that results."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from beepi.classifiers import InputSpec
from beepi.training.complexity import Cost, forest_cost
from beepi.training.dataset import Dataset
from beepi.training.forests import features
from beepi.training.forests.export import add_forest
from beepi.training.forests.pool import Plot, grow_pool
from beepi.training.forests.q_learning import GRIDS, Learning, search_grid
from beepi.training.forests.trees import Tree
from beepi.training.forests.votes import ChosenTrees, best_of_sizes, by_performance, select_greedily
from beepi.training.interface import Trained, TrainingSettings
from beepi.training.onnx_graph import Graph

DEPTHS = range(5, 51, 5)
BASELINE_SIZES = (50, 100, 150)


class PoolRecipe(NamedTuple):
    name: str
    """Names its folder in the cache: change it when the trees would grow differently."""
    input: InputSpec
    plots: list[Plot]
    features_of: Callable[[np.ndarray], np.ndarray] = features.pixels_of
    add_features: Callable[[Graph], str] = features.add_pixels
    feature_cost: Cost = Cost()


_GREY = InputSpec("grey", features.FIELD_IMAGE_SIZE)
_UNLIMITED = [Plot([{}] * 5)] * (max(BASELINE_SIZES) // 5)
_FIELDS = PoolRecipe(
    "fields",
    _GREY,
    [Plot([{"max_depth": depth} for depth in DEPTHS], f) for f in features.receptive_fields()],
)
_GRADIENTS = PoolRecipe(
    "gradients",
    features.GRADIENT_INPUT,
    [Plot([{"min_samples_leaf": size} for size in (4, 6, 8, 12, 16)])] * 16,
    features.gradients_of,
    features.add_gradients,
    features.gradient_cost(),
)
_POOLS = {
    **dict.fromkeys(("hql", "dql1", "dql2", "prf"), _FIELDS),
    "rf": PoolRecipe("plain", _GREY, _UNLIMITED),
    "rfc": PoolRecipe("plain", InputSpec("rgb", features.FIELD_IMAGE_SIZE), _UNLIMITED),
    "greedy": _GRADIENTS,
}
FOREST_METHODS = {method: pool.input for method, pool in _POOLS.items()}


def train_forest(method: str, dataset: Dataset, settings: TrainingSettings, work: Path) -> Trained:
    pool, training, judged = _POOLS[method], dataset.training, dataset.selection(settings.protocol)
    folder = (settings.cache or work) / f"trees-{pool.name}-{dataset.checksum}-seed{settings.seed}"
    trees = grow_pool(
        pool.plots, lambda: pool.features_of(training.crops), training.labels, settings.seed, folder
    )
    seen = pool.features_of(judged.crops)
    chosen = _select(method, np.stack([tree.predict(seen) for tree in trees]), judged.labels, settings, work)
    weights = np.bincount(chosen.trees, minlength=len(trees))

    def export(**description: Any) -> bytes:
        graph = Graph(dataset.input, dataset.classes)
        mean = add_forest(graph, pool.add_features(graph), trees, weights)
        graph.add("Identity", mean, output="probabilities")
        return graph.to_bytes(**{"kind": "forest", "trees": len(chosen.trees), **description})

    cost = _cost(pool, trees, chosen.trees, len(dataset.classes))
    details = {**chosen.summary(), "sequence": chosen.trees, "curve": chosen.curve}
    return Trained(export, cost.parameters, cost.operations, details)


def _select(
    method: str, votes: np.ndarray, labels: np.ndarray, settings: TrainingSettings, work: Path
) -> ChosenTrees:
    if method in GRIDS:
        learning = Learning(method, episodes=settings.episodes, stop_at=settings.stop_at, seed=settings.seed)
        return search_grid(votes, labels, learning, work)
    if method == "prf":
        return by_performance(votes, labels)
    if method == "greedy":
        return select_greedily(votes, labels, most_votes=2 * len(votes))
    return best_of_sizes(votes, labels, BASELINE_SIZES)


def _cost(pool: PoolRecipe, trees: list[Tree], sequence: list[int], classes: int) -> Cost:
    stored = set(sequence)
    height = max(trees[number].height for number in stored)
    if pool is not _FIELDS:
        return pool.feature_cost + forest_cost(len(stored), height, classes)
    used_fields = {number // len(DEPTHS) for number in stored}
    return forest_cost(len(stored), height, classes, features.FIELD_IMAGE_SIZE**2, len(used_fields))
