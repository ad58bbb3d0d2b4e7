"""Train the compact network, from nothing or from another."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from beepi.training.dataset import Dataset, Examples
from beepi.training.interface import TrainingSettings
from beepi.training.networks.architectures import Network, compact
from beepi.training.networks.loop import Recipe, fit, outputs_for

DEFAULT_EPOCHS = 12
HARD_EVIDENCE = -2.5
STEPS_PER_EPOCH = 2500  # batches grow with the data, which keeps a GPU busy

log = logging.getLogger(__name__)


def compact_recipe(dataset: Dataset, settings: TrainingSettings) -> Recipe:
    batch = int(np.clip(dataset.training.size // STEPS_PER_EPOCH, 64, 2048))
    epochs = settings.epochs or DEFAULT_EPOCHS
    return Recipe(
        epochs, 2e-4 * batch**0.5, batch=batch, turns=dataset.turns, seed=settings.seed, bfloat16=True
    )


def train_compact(dataset: Dataset, settings: TrainingSettings, work: Path) -> Network:
    torch.manual_seed(settings.seed)
    training, recipe = dataset.training, compact_recipe(dataset, settings)
    network = compact(dataset.input, dataset.classes, places=training.has_places)
    if dataset.mine:
        log.info("a first short training, to find the hard negatives")
        fit(
            network,
            training,
            dataset.testing,
            replace(recipe, epochs=-(-recipe.epochs // 8)),
            work / "first.pt",
        )
        hard = dataset.mine(lambda crops: outputs_for(network, crops)[:, :2] @ [1, -1] > HARD_EVIDENCE)
        training = Examples.join([training, hard])
    fit(network, training, dataset.testing, recipe, work / "checkpoint.pt")
    return network
