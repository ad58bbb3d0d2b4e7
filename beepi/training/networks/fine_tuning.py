"""Go on training a network, so that it learns a user's hive and does not forget others."""

import logging
from pathlib import Path

import numpy as np
import torch

from beepi.classifiers import InputSpec
from beepi.sources.simulated import BEE_LENGTH, SimulatedHive
from beepi.sources.simulated.routes import SLOT_BOTTOM
from beepi.training.dataset import Dataset, Examples
from beepi.training.datasets.simulated import FPS, SECONDS
from beepi.training.interface import TrainingSettings
from beepi.training.networks.architectures import Network
from beepi.training.networks.loop import Recipe, fit, outputs_for
from beepi.training.scenes.material import Material
from beepi.training.scenes.shoot import shoot
from beepi.training.stills import Still

DEFAULT_EPOCHS = 12
SHOWINGS = 3  # of each sorted crop in an epoch
REHEARSED_PER_SHOWING, MOST_REHEARSED = 7, 60_000

log = logging.getLogger(__name__)


def fine_tune(network: Network, dataset: Dataset, settings: TrainingSettings, work: Path) -> Network:
    training = dataset.training
    if not training.has_places:
        # Sorted crops do not say where the bee is, so the network is held to its own answers.
        training = training._replace(places=_answers(network, training.crops).places)
        if network.input.layout == "scene":
            training = _with_rehearsal(network, training, settings.seed)
    recipe = Recipe(
        settings.epochs or DEFAULT_EPOCHS, 1e-4, 0, batch=64, turns=dataset.turns, seed=settings.seed
    )
    # Only the user's crops choose the epoch: on the network's own answers, none would beat the start.
    fit(network, training, dataset.testing, recipe, work / "checkpoint.pt")
    return network


def _with_rehearsal(network: Network, own: Examples, seed: int) -> Examples:
    """Alone, one hive's crops teach rules that hold only there, such as that every dark shape is a bee."""
    count = min(REHEARSED_PER_SHOWING * SHOWINGS * own.size, MOST_REHEARSED)
    log.info("staging %d crops of other hives, so that it does not forget them", count)
    certain = own._replace(labels=np.eye(len(network.classes), dtype=np.float32)[own.labels])
    return Examples.join(
        [*[certain] * SHOWINGS, _answers(network, rehearsal_crops(network.input, count, seed))]
    )


def _answers(network: Network, crops: np.ndarray) -> Examples:
    """With probabilities for labels, so that its doubts are kept as well."""
    logits, places = np.hsplit(outputs_for(network, crops), [len(network.classes)])
    examples = Examples.unplaced(crops, torch.from_numpy(logits).softmax(1).numpy())
    return examples._replace(places=places) if network.finds_places else examples


def rehearsal_crops(spec: InputSpec, count: int, seed: int) -> np.ndarray:
    """Drawn bees, staged on the boards and under the shadows, weather and cameras of the first training."""
    hive, stills = SimulatedHive(SECONDS, FPS, 0), []
    with hive.open() as stream:
        for index, frame in enumerate(stream.frames):
            centres = [(pose.x, pose.y) * 2 for pose in hive.poses(index).values() if pose.y >= SLOT_BOTTOM]
            boxes = (np.reshape(centres, (-1, 4)) + BEE_LENGTH / 2 * np.array([-1, -1, 1, 1])).astype(int)
            stills.append(Still("simulated", frame.to_bgr(), boxes, boxes[:0]))
    return Examples.join(list(shoot(Material.of(stills, []), spec, count, (seed,)))).crops
