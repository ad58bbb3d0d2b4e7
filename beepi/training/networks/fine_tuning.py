"""Go on training a network, on a user's own crops."""

from pathlib import Path

import numpy as np

from beepi.training.dataset import Dataset, Examples
from beepi.training.interface import TrainingSettings
from beepi.training.networks.architectures import Network
from beepi.training.networks.loop import Recipe, fit, outputs_for

DEFAULT_EPOCHS = 12


def fine_tune(network: Network, dataset: Dataset, settings: TrainingSettings, work: Path) -> Network:
    """Gently, so that a few hundred crops of one hive do not undo what it knows."""

    def keeping_places(examples: Examples) -> Examples:
        """Sorted crops do not say where the bee is, so the network is held to its own answers."""
        if not network.finds_places or np.isfinite(examples.places).any():
            return examples
        return examples._replace(places=outputs_for(network, examples.crops)[:, len(network.classes) :])

    recipe = Recipe(
        settings.epochs or DEFAULT_EPOCHS, 1e-4, 0, batch=32, turns=dataset.turns, seed=settings.seed
    )
    training, testing = keeping_places(dataset.training), keeping_places(dataset.testing)
    fit(network, training, testing, recipe, work / "checkpoint.pt")
    return network
