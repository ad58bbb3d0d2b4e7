"""Search the paper's grid for its SCN, as far as a time budget allows."""

import itertools
import logging
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import numpy as np
import torch

from beepi.training.dataset import Dataset, Examples
from beepi.training.interface import Protocol, TrainingSettings
from beepi.training.networks.architectures import Network, paper_scn
from beepi.training.networks.loop import Recipe, fit, load_state, outputs_for, save_state
from beepi.training.run_folder import make_folder

# Each with its most promising value first.
LEARNING_RATES = 0.001, 0.01, 0.1
WEIGHT_DECAYS = 0.0001, 0.0, 0.001, 0.01
DROPOUTS = 0.2, 0.0, 0.3, 0.4, 0.5

DEFAULT_MINUTES = 10.0
RECIPE = Recipe(
    epochs=8,
    batch=64,  # on a CPU larger ones are slower: their feature maps cost more to allocate than to fill
    warm_up=0.3,  # a quick rise silences half of the hidden ReLUs for good
    turns=False,
    l2=True,
    bfloat16=True,
)

log = logging.getLogger(__name__)


class Point(NamedTuple):
    learning_rate: float
    weight_decay: float
    dropout: float


@dataclass(frozen=True)
class Trial:
    learning_rate: float
    weight_decay: float
    dropout: float
    best_epoch: int
    testing_loss: float
    testing_accuracy: float
    validation_accuracy: float
    seconds: float

    def selection_accuracy(self, protocol: Protocol) -> float:
        return self.validation_accuracy if protocol == "paper" else self.testing_accuracy


def grid_points() -> list[Point]:
    """The larger learning rates come last: with Adam they tend to silence the ReLUs."""

    def rank(point: Point) -> tuple[int, int]:
        steps_from_first = WEIGHT_DECAYS.index(point.weight_decay) + DROPOUTS.index(point.dropout)
        return LEARNING_RATES.index(point.learning_rate), steps_from_first

    return sorted(
        itertools.starmap(Point, itertools.product(LEARNING_RATES, WEIGHT_DECAYS, DROPOUTS)), key=rank
    )


def search_grid(
    dataset: Dataset, settings: TrainingSettings, work: Path
) -> tuple[Network, Trial, list[Trial]]:
    """The winning network, its trial, and all the trials.

    Kept trials count against the budget at the time they took, so a repeated run trains no more.
    """
    epochs = settings.epochs or RECIPE.epochs
    folder = (settings.cache or work) / f"scn-paper-{dataset.checksum}-seed{settings.seed}-epochs{epochs}"
    budget = 60 * (DEFAULT_MINUTES if settings.minutes is None else settings.minutes)
    points = grid_points()
    trials: dict[Path, Trial] = {}
    for number, point in enumerate(points, 1):
        spent = [trial.seconds for trial in trials.values()]
        if spent and not settings.full_grid and sum(spent) + np.mean(spent) > budget:
            log.info("the time budget ends the grid after %d of %d points", len(trials), len(points))
            break
        log.info("grid point %d: learning rate %g, weight decay %g, dropout %g", number, *point)
        path = folder / "rate{}-decay{}-dropout{}.pt".format(*point)
        kept = load_state(path).get("trial")
        trials[path] = Trial(**kept) if kept else _run_trial(dataset, point, epochs, settings.seed, path)
    best = max(trials, key=lambda path: trials[path].selection_accuracy(settings.protocol))
    network = paper_scn(dataset.input, dataset.classes)
    network.load_state_dict(load_state(best)["weights"])
    return network, trials[best], list(trials.values())


def _run_trial(dataset: Dataset, point: Point, epochs: int, seed: int, path: Path) -> Trial:
    started = monotonic()
    make_folder(path.parent)
    torch.manual_seed(seed)
    network = paper_scn(dataset.input, dataset.classes, point.dropout)
    recipe = replace(
        RECIPE, epochs=epochs, learning_rate=point.learning_rate, weight_decay=point.weight_decay, seed=seed
    )
    checkpoint = path.with_suffix(".checkpoint")
    losses = fit(network, dataset.training, dataset.testing, recipe, checkpoint)
    trial = Trial(
        *point,
        best_epoch=int(np.argmin(losses)),
        testing_loss=round(min(losses), 4),
        testing_accuracy=_accuracy(network, dataset.testing),
        validation_accuracy=_accuracy(network, dataset.validation),
        seconds=round(monotonic() - started, 3),
    )
    save_state(path, {"trial": asdict(trial), "weights": network.state_dict()})
    checkpoint.unlink(missing_ok=True)
    return trial


def _accuracy(network: Network, examples: Examples) -> float:
    return float((outputs_for(network, examples.crops).argmax(axis=1) == examples.labels).mean())
