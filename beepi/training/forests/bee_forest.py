"""The shipped forest: small trees on learnt features, chosen by Q-learning and refitted together."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from beepi.classifiers import Classifier, load_classifier
from beepi.classifiers.interface import BEE_CLASSES
from beepi.classifiers.loading import DEFAULT_MODEL
from beepi.classifiers.onnx_model import OnnxClassifier
from beepi.errors import DataError, ModelError
from beepi.training.calibration import operating_line, recalibrated
from beepi.training.complexity import forest_cost
from beepi.training.dataset import Dataset, Examples
from beepi.training.forests.bee_features import learn_filters, without_head
from beepi.training.forests.export import add_forest
from beepi.training.forests.q_learning import HiddenAgent, Learning
from beepi.training.forests.refitting import Labelled, Refit, RefitJudge
from beepi.training.forests.trees import Tree
from beepi.training.interface import Trained, TrainingSettings
from beepi.training.long_steps import map_on_all_cores, tracked
from beepi.training.networks.architectures import PLACE_OUTPUTS, Network, network_cost
from beepi.training.networks.compact import compact_recipe
from beepi.training.networks.loop import outputs_for
from beepi.training.networks.onnx_io import add_network
from beepi.training.onnx_graph import Graph
from beepi.vision.detections import POSSIBLE_EVIDENCE

ROUNDS, TREES_PER_ROUND, MOST_TREES = 12, 6, 20
LEAVES, HEIGHT = 32, 8
BOOTSTRAP, MOST_FITTED = 30_000, 400_000
FIELD_SHARE = 0.7  # a tree's receptive field is this share of the features
ROUND_STEP = 0.7  # of what a round has learnt, so that the next one has something left
SUREST_EVIDENCE, LEAST_WEIGHT = 5.0, 0.02
COST_PER_TREE = 0.0007  # in log-loss
# A tree's gain depends on the trees before it, so the table must average: the paper's alpha of 0.8 forgets.
# Bees are easy enough that its early stop would fire before anything is learnt.
LEARNING = Learning(alpha=0.2, steps=MOST_TREES - 1, stop_at=1)
RANDOM_FORESTS = 20


def train_bee_forest(dataset: Dataset, settings: TrainingSettings, work: Path) -> Trained:
    if dataset.classes != BEE_CLASSES:
        raise DataError(
            f"rrf needs the classes {' and '.join(BEE_CLASSES)}, not {', '.join(dataset.classes)}"
        )
    reference = load_classifier(settings.imitate or DEFAULT_MODEL)
    if (reference.input, reference.classes) != (dataset.input, BEE_CLASSES):
        raise ModelError(f"{reference.name}: its input or its classes are not those of {DEFAULT_MODEL}")
    taught = partial(_taught, reference if settings.imitate else None)
    training = taught(dataset.training)
    recipe = compact_recipe(dataset, settings)
    network = learn_filters(training, taught(dataset.testing), recipe, work / "filters.pt")
    filters = without_head(network)

    def labelled(examples: Examples) -> Labelled:
        return Labelled(outputs_for(filters, examples.crops), examples.labels[:, 0])

    fitted = training.take(slice(None, None, -(-training.size // MOST_FITTED)))
    pool, refit = _grown(labelled(fitted), outputs_for(network, fitted.crops)[:, 0], settings.seed)
    selection, validation = (
        RefitJudge(refit, pool, labelled(taught(examples)), COST_PER_TREE)
        for examples in (dataset.selection(settings.protocol), dataset.validation)
    )
    with threadpool_limits(1, "blas"):  # on matrices this small, threads only wait for each other
        chosen, details = _choose(
            selection, replace(LEARNING, episodes=settings.episodes, seed=settings.seed)
        )
        details["validation_loss"] = _beside_simple_choices(chosen, selection, validation, settings.seed)
        trees = refit.trees(chosen)

    graph = _graph(filters, trees, training.has_places)
    slope, offset = operating_line(OnnxClassifier("rrf", graph.to_bytes()), dataset, reference)

    def export(**description: Any) -> bytes:
        return recalibrated(graph.to_bytes(kind="forest", trees=len(trees), **description), slope, offset)

    # The filters are to this forest what overlaying the fields is to the paper's.
    cost = network_cost(filters) + forest_cost(len(trees), max(tree.height for tree in trees), 1)
    return Trained(export, cost.parameters, cost.operations, {**details, "operating_line": [slope, offset]})


def _taught(model: Classifier | None, examples: Examples) -> Examples:
    """With probabilities for labels: the model's, or else those of the labels."""
    if model is None:
        return examples._replace(labels=np.eye(len(BEE_CLASSES), dtype=np.float32)[examples.labels])
    chances, places = model.classify(examples.crops)
    if places is None:
        return examples._replace(labels=chances)
    places[chances[:, 0] < expit(POSSIBLE_EVIDENCE)] = np.nan
    return Examples(examples.crops, chances, places)


def _grown(examples: Labelled, evidence: np.ndarray, seed: int) -> tuple[list[Tree], Refit]:
    """Each round grows on what the earlier ones have left of the head's `evidence`."""
    features, evidence = examples.features, evidence.clip(-SUREST_EVIDENCE, SUREST_EVIDENCE)
    weights = np.maximum(expit(evidence) * expit(-evidence), LEAST_WEIGHT).astype(float)
    pool: list[Tree] = []
    left = evidence
    for index in tracked(range(ROUNDS), "rounds of trees", ROUNDS):
        grow = partial(_grow, features, left, weights / weights.sum())
        trees = list(map_on_all_cores(grow, [(seed, index, tree) for tree in range(TREES_PER_ROUND)]))
        left = left - ROUND_STEP * np.mean([tree.predict(features)[:, 0] for tree in trees], axis=0)
        pool += trees
    # One Newton step from the head's odds makes the log-loss a weighted sum of squares.
    return pool, Refit(pool, features, evidence + (examples.chances - expit(evidence)) / weights, weights)


def _grow(features: np.ndarray, targets: np.ndarray, odds: np.ndarray, seed: tuple[int, ...]) -> Tree:
    rng = np.random.default_rng(seed)
    rows = rng.choice(len(targets), min(BOOTSTRAP, len(targets)), p=odds)
    field = rng.permutation(features.shape[1])[: int(FIELD_SHARE * features.shape[1])]
    tree = DecisionTreeRegressor(
        max_depth=HEIGHT, max_leaf_nodes=LEAVES, min_samples_leaf=10, random_state=int(rng.integers(2**31))
    )
    return Tree.from_fitted(tree.fit(features[np.ix_(rows, field)], targets[rows]), field)


def _choose(judge: RefitJudge, learning: Learning) -> tuple[list[int], dict[str, Any]]:
    agent = HiddenAgent(judge, learning)
    agent.learn()
    sequence = list(dict.fromkeys(agent.read_out(judge.pool_size)))[:MOST_TREES]
    judge.clear()
    scores, curve = zip(*((judge.add(tree), judge.accuracy()) for tree in sequence), strict=True)
    size = int(np.argmax(scores)) + 1
    details = {"trees": size, "selection_accuracy": curve[size - 1], "curve": list(curve)}
    return sequence[:size], details | agent.statistics(sequence)


def _beside_simple_choices(
    chosen: list[int], selection: RefitJudge, validation: RefitJudge, seed: int
) -> dict[str, float]:
    """The loss of forests of one size, each refitted."""
    rng, count, size = np.random.default_rng(seed), selection.pool_size, len(chosen)
    ranked = sorted(range(count), key=lambda tree: selection.loss([tree]))[:size]
    drawn = [validation.loss(rng.permutation(count)[:size].tolist()) for _ in range(RANDOM_FORESTS)]
    losses = {"q_learning": validation.loss(chosen), "ranked": validation.loss(ranked)}
    return {name: round(float(loss), 4) for name, loss in (losses | {"random": np.mean(drawn)}).items()}


def _graph(filters: Network, trees: list[Tree], places: bool) -> Graph:
    graph = Graph(filters.input, BEE_CLASSES)
    features = add_network(graph, filters)
    mean = add_forest(graph, features, trees, np.ones(len(trees)))
    logits = graph.add("Gemm", mean, np.array([[len(trees), 0]], np.float32))
    graph.add("Softmax", logits, output="probabilities")
    if places:
        graph.add("Gather", features, np.arange(PLACE_OUTPUTS), axis=1, output="places")
    return graph
