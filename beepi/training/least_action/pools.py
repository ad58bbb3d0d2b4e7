"""Make a pool: from trained models, or from small networks grown on class subsets or by boosting."""

import logging
import math
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from beepi.classifiers.loading import model_path
from beepi.errors import DataError
from beepi.training.dataset import Dataset, Examples
from beepi.training.interface import TrainingSettings
from beepi.training.least_action.members import Member
from beepi.training.least_action.pool_names import BOOSTED, GROWN, SUBSETS
from beepi.training.networks.architectures import all_convolutional, lenet, network_cost
from beepi.training.networks.loop import Recipe, fit
from beepi.training.networks.onnx_io import to_onnx
from beepi.training.run_folder import make_folder

GROWN_MEMBERS = 8
CLASS_SHARE = 0.2  # routing pays among narrow specialists; broad members each tell much the same
AGENT_SHARE = 1 / 3
DEFAULT_EPOCHS = 4

log = logging.getLogger(__name__)


def make_pool(dataset: Dataset, settings: TrainingSettings, work: Path) -> tuple[list[Member], Examples]:
    """The members, and the examples that the agent may learn from."""
    names = settings.pool or (SUBSETS if len(dataset.classes) > 3 else BOOSTED,)
    if names[0] not in GROWN:
        return _trained_members(names, dataset), dataset.training
    # A network is too sure of the examples that it learnt from, so the agent gets others.
    rng = np.random.default_rng(settings.seed)
    rows = np.split(rng.permutation(dataset.training.size), [math.ceil(AGENT_SHARE * dataset.training.size)])
    for_agent, for_members = map(dataset.training.take, rows)
    epochs = settings.epochs or DEFAULT_EPOCHS
    name = f"pool-{names[0]}-{dataset.checksum}-seed{settings.seed}-epochs{epochs}"
    grower = _Grower(dataset, epochs, settings.seed, make_folder((settings.cache or work) / name))
    grow = _on_subsets if names[0] == SUBSETS else _by_boosting
    return grow(grower, for_members, rng), for_agent


def _trained_members(names: tuple[str, ...], dataset: Dataset) -> list[Member]:
    """They go by the last part of their paths where that tells them apart, as the model file names them."""
    short = [Path(name).stem for name in names]
    titles = short if len(set(short)) == len(names) else [f"{name} {n}" for n, name in enumerate(short, 1)]
    members = [
        Member(title, model_path(name).read_bytes(), dataset.classes)
        for title, name in zip(titles, names, strict=True)
    ]
    for member in members:
        if unknown := set(member.classifier.classes) - set(dataset.classes):
            raise DataError(f"{member.name} has classes that the data lacks: {', '.join(sorted(unknown))}")
    return members


class _Grower:
    def __init__(self, dataset: Dataset, epochs: int, seed: int, folder: Path) -> None:
        self.dataset, self._epochs, self._seed, self._folder = dataset, epochs, seed, folder

    def __call__(self, number: int, examples: Examples, known: np.ndarray) -> Member:
        """The paper's two networks take turns. `known` holds the labels of its classes, in order."""

        def own(given: Examples) -> Examples:
            kept = given.take(np.isin(given.labels, known))
            if not kept.size:
                raise DataError("too few examples of each class to grow a pool")
            return kept._replace(labels=np.searchsorted(known, kept.labels))

        dataset, seed = self.dataset, self._seed * GROWN_MEMBERS + number
        build = (lenet, all_convolutional)[number % 2]
        torch.manual_seed(seed)
        network = build(dataset.input, tuple(dataset.classes[label] for label in known))
        log.info("member %d of %d, for %s", number + 1, GROWN_MEMBERS, ", ".join(network.classes))
        recipe = Recipe(self._epochs, batch=64, turns=dataset.turns, seed=seed)
        fit(network, own(examples), own(dataset.testing), recipe, self._folder / f"{number}.pt")
        content = to_onnx(network, **asdict(network_cost(network)))
        return Member(f"net {number + 1}", content, dataset.classes)


def class_subsets(classes: int, rng: np.random.Generator) -> list[np.ndarray]:
    """At random, but each takes the classes that the fewest members know, so that none is left out."""
    size, taken, subsets = max(2, round(CLASS_SHARE * classes)), np.zeros(classes), []
    for _ in range(GROWN_MEMBERS):
        subsets.append(np.sort(np.argsort(taken + rng.random(classes))[:size]))
        taken[subsets[-1]] += 1
    return subsets


def _on_subsets(grower: _Grower, examples: Examples, rng: np.random.Generator) -> list[Member]:
    if len(grower.dataset.classes) < 3:
        raise DataError(f"--pool {SUBSETS} needs three classes or more; use --pool {BOOSTED}")
    subsets = class_subsets(len(grower.dataset.classes), rng)
    return [grower(number, examples, known) for number, known in enumerate(subsets)]


def _by_boosting(grower: _Grower, examples: Examples, rng: np.random.Generator) -> list[Member]:
    classes = np.arange(len(grower.dataset.classes))
    weights, drawn, members = np.full(examples.size, 1 / examples.size), examples, []
    for number in range(GROWN_MEMBERS):
        members.append(grower(number, drawn, classes))
        weights = boosted(weights, members[-1].respond(examples.crops).argmax(axis=1) != examples.labels)
        drawn = examples.take(rng.choice(examples.size, examples.size, p=weights))
    return members


def boosted(weights: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """AdaBoost's step: the mistakes get half of the weight, and never less than they had."""
    error = np.clip(weights[wrong].sum(), 0.01, 0.5)
    weights = np.where(wrong, weights * (1 - error) / error, weights)
    return weights / weights.sum()
