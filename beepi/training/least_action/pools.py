"""Make a pool: from trained models, or from small networks grown on class subsets or by boosting."""

import logging
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from beepi.classifiers.loading import model_path
from beepi.errors import DataError
from beepi.training.dataset import Dataset, Examples
from beepi.training.interface import BOOSTED, GROWN, SUBSETS, TrainingSettings
from beepi.training.least_action.members import Member
from beepi.training.networks.architectures import all_convolutional, lenet, network_cost
from beepi.training.networks.loop import Recipe, fit
from beepi.training.networks.onnx_io import to_onnx
from beepi.training.run_folder import make_folder

CLASS_SHARES = 0.7, 0.6, 0.5, 0.5
GROWN_MEMBERS = len(CLASS_SHARES)
DEFAULT_EPOCHS = 10

log = logging.getLogger(__name__)


def make_pool(dataset: Dataset, settings: TrainingSettings, work: Path) -> list[Member]:
    names = settings.pool or (SUBSETS if len(dataset.classes) > 3 else BOOSTED,)
    if names[0] not in GROWN:
        return _trained_members(names, dataset)
    epochs = settings.epochs or DEFAULT_EPOCHS
    name = f"pool-{GROWN_MEMBERS}-{names[0]}-{dataset.checksum}-seed{settings.seed}-epochs{epochs}"
    grower = _Grower(dataset, epochs, settings.seed, make_folder((settings.cache or work) / name))
    grow = _on_subsets if names[0] == SUBSETS else _by_boosting
    return grow(grower, dataset.training, np.random.default_rng(settings.seed))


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
        recipe = Recipe(self._epochs, batch=128, turns=dataset.turns, jitter=not dataset.turns, seed=seed)
        fit(network, own(examples), own(dataset.testing), recipe, self._folder / f"{number}.pt")
        content = to_onnx(network, **asdict(network_cost(network)))
        return Member(f"net {number + 1}", content, dataset.classes)


def class_subsets(classes: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Complementary: each takes the classes, and the pairs of them, that no member knows yet.

    Only a member that knows both of two classes can tell them apart. Ties are broken at random.
    """
    unknown, subsets = np.ones((classes, classes), bool), []
    for share in CLASS_SHARES:
        taken: list[int] = []
        for _ in range(max(2, round(share * classes))):
            news = unknown[:, taken].sum(axis=1) + (unknown.sum(axis=1) + rng.random(classes)) / (classes + 1)
            news[taken] = -1
            taken.append(int(news.argmax()))
        unknown[np.ix_(taken, taken)] = False
        subsets.append(np.sort(taken))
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
