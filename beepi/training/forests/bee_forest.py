"""The shipped forest: small trees on features made for bees, chosen by Q-learning."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier

from beepi.classifiers import InputSpec, load_classifier
from beepi.classifiers.interface import BEE_CLASSES
from beepi.classifiers.loading import DEFAULT_MODEL
from beepi.classifiers.onnx_model import OnnxClassifier
from beepi.errors import DataError
from beepi.training.calibration import operating_line, recalibrated
from beepi.training.complexity import forest_cost
from beepi.training.dataset import Dataset
from beepi.training.forests.bee_features import FEATURE_OPERATIONS, add_features, feature_reader
from beepi.training.forests.export import add_forest
from beepi.training.forests.q_learning import Learning, q_learn
from beepi.training.forests.trees import Tree, load_trees, save_trees
from beepi.training.interface import Trained, TrainingSettings
from beepi.training.long_steps import map_on_all_cores, tracked
from beepi.training.onnx_graph import Graph

ROUNDS, TREES_PER_ROUND, MOST_TREES = 6, 8, 30
LEAVES, HEIGHT = 500, 12
BOOTSTRAP = 60_000
FIELD_SHARE = 0.7  # a tree's receptive field is this share of the features
WEATHER_WEIGHT, EASY_WEIGHT = 0.5, 0.15
REFIT_C = 0.03


def train_bee_forest(dataset: Dataset, settings: TrainingSettings, work: Path) -> Trained:
    if dataset.classes != BEE_CLASSES:
        raise DataError(
            f"rrf needs the classes {' and '.join(BEE_CLASSES)}, not {', '.join(dataset.classes)}"
        )
    read = feature_reader()
    features, moments = read(dataset.training.crops)
    place_weights = _place_weights(features, moments, dataset.training.places)
    labels = dataset.training.labels
    weights = np.ones(len(labels))
    if dataset.shadows:
        # A forest has little capacity, and the local prior deals with much of the weather.
        shadows = dataset.shadows()
        weights = np.concatenate([np.where(labels == 0, 1, WEATHER_WEIGHT), np.ones(shadows.size)])
        features = np.concatenate([features, read(shadows.crops)[0]])
        labels = np.concatenate([labels, shadows.labels])
    pool = _pool(features, labels, weights, settings.seed, work)

    selection = dataset.selection(settings.protocol)
    # Bees are easy enough that the paper's early stop would fire before anything is learnt.
    learning = Learning(
        episodes=settings.episodes, steps=MOST_TREES, stop_at=1, most_trees=MOST_TREES, seed=settings.seed
    )
    chosen = q_learn(_votes(pool, read(selection.crops)[0]), selection.labels, learning)
    trees, bias = _refitted([pool[index] for index in sorted(set(chosen.trees))], features, labels, weights)

    graph = _graph(trees, bias, place_weights)
    slope, offset = operating_line(
        OnnxClassifier("rrf", graph.to_bytes()), dataset, load_classifier(DEFAULT_MODEL)
    )

    def export(**description: Any) -> bytes:
        return recalibrated(graph.to_bytes(kind="forest", trees=len(trees), **description), slope, offset)

    # Computing the features is to this forest what overlaying the fields is to the paper's.
    cost = forest_cost(len(trees), max(tree.height for tree in trees), len(BEE_CLASSES))
    return Trained(
        export,
        cost.parameters,
        cost.operations + FEATURE_OPERATIONS,
        {**chosen.summary(), "curve": chosen.curve, "operating_line": [slope, offset]},
    )


def _pool(features: np.ndarray, labels: np.ndarray, weights: np.ndarray, seed: int, work: Path) -> list[Tree]:
    """Grown in rounds, each of which draws more of the examples that the trees so far get wrong."""
    pool: list[Tree] = []
    doubt = np.zeros(len(labels))
    for index in tracked(range(ROUNDS), "rounds of trees", ROUNDS):
        kept = work / f"trees-{index}.npz"
        if not kept.exists():
            odds = weights * (EASY_WEIGHT + doubt / max(len(pool), 1))
            grow = partial(_grow, features, labels, odds / odds.sum())
            save_trees(
                kept, list(map_on_all_cores(grow, [(seed, index, tree) for tree in range(TREES_PER_ROUND)]))
            )
        for tree in load_trees(kept):
            doubt += np.abs(tree.predict(features)[:, 1] - labels)
            pool.append(tree)
    return pool


def _grow(features: np.ndarray, labels: np.ndarray, odds: np.ndarray, seed: tuple[int, ...]) -> Tree:
    rng = np.random.default_rng(seed)
    rows = rng.choice(len(labels), min(BOOTSTRAP, len(labels)), p=odds)
    field = rng.permutation(features.shape[1])[: int(FIELD_SHARE * features.shape[1])]
    tree = DecisionTreeClassifier(
        max_depth=HEIGHT,
        max_leaf_nodes=LEAVES,
        min_samples_leaf=10,
        max_features=0.2,
        random_state=int(rng.integers(2**31)),
    )
    return Tree.from_fitted(tree.fit(features[np.ix_(rows, field)], labels[rows]), field)


def _votes(trees: list[Tree], features: np.ndarray) -> np.ndarray:
    return np.stack([tree.predict(features) for tree in trees])


def _refitted(
    trees: list[Tree], features: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[list[Tree], float]:
    """Fit all the leaves together, as log-odds. Few trees then do the work of many, with true odds."""
    starts = np.cumsum([0, *(len(tree.values) for tree in trees)])
    reached = np.column_stack(
        [start + tree.leaves(features) for start, tree in zip(starts, trees, strict=False)]
    )
    rows = np.arange(len(labels) + 1) * len(trees)
    leaves = sparse.csr_matrix((np.ones(reached.size), reached.ravel(), rows), (len(labels), starts[-1]))
    fitted = LogisticRegression(C=REFIT_C, max_iter=300).fit(leaves, labels == 0, weights)
    values = np.split(fitted.coef_.T.astype(np.float32) * len(trees), starts[1:-1])
    return [tree._replace(values=own) for tree, own in zip(trees, values, strict=True)], fitted.intercept_[0]


def _place_weights(features: np.ndarray, moments: np.ndarray, places: np.ndarray) -> np.ndarray | None:
    """A linear map from features and moments to the place, with its constants as the last row."""
    known = np.isfinite(places).all(axis=1)
    if known.sum() < 10 * features.shape[1]:
        return None
    fitted = Ridge().fit(np.hstack([features[known], moments[known]]).astype(float), places[known])
    return np.vstack([fitted.coef_.T, fitted.intercept_]).astype(np.float32)


def _graph(trees: list[Tree], bias: float, place_weights: np.ndarray | None) -> Graph:
    graph = Graph(InputSpec(), BEE_CLASSES)
    features, moments = add_features(graph)
    evidence = add_forest(graph, features, trees, np.ones(len(trees)))
    logits = graph.add("Gemm", evidence, np.array([[1, 0]], np.float32), np.array([bias, 0], np.float32))
    graph.add("Softmax", logits, output="probabilities")
    if place_weights is not None:
        both = graph.add("Concat", features, moments, axis=1)
        graph.add("Gemm", both, place_weights[:-1], place_weights[-1], output="places")
    return graph
