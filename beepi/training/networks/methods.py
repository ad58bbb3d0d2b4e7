"""The training methods that make a network."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from beepi.classifiers import InputSpec
from beepi.classifiers.loading import model_path
from beepi.errors import DataError
from beepi.training.dataset import Dataset
from beepi.training.interface import Trained, TrainingSettings
from beepi.training.networks.architectures import Network, network_cost, paper_scn
from beepi.training.networks.compact import train_compact
from beepi.training.networks.fine_tuning import fine_tune
from beepi.training.networks.grid import grid_points, search_grid
from beepi.training.networks.onnx_io import from_onnx, to_onnx

PAPER_INPUT = InputSpec("rgb", 64)
MAX_SHALLOW_BYTES = 50_000_000


def train_scn(dataset: Dataset, settings: TrainingSettings, work: Path) -> Trained:
    if settings.start_from is None or settings.start_from == "none":
        return _trained(train_compact(dataset, settings, work))
    return _trained(fine_tune(from_onnx(model_path(settings.start_from)), dataset, settings, work))


def train_paper_scn(dataset: Dataset, settings: TrainingSettings, work: Path) -> Trained:
    # The size does not depend on the weights, so a network that is too large need not be trained.
    if not is_shallow(paper_scn(dataset.input, dataset.classes)):
        raise DataError(f"on this data the network would be over {MAX_SHALLOW_BYTES / 1e6:g} MB, so no SCN")
    network, winner, trials = search_grid(dataset, settings, work)
    grid = [asdict(trial) for trial in trials]
    return _trained(network, chosen=asdict(winner), grid=grid, grid_size=len(grid_points()))


def is_shallow(network: Network) -> bool:
    return len(to_onnx(network)) <= MAX_SHALLOW_BYTES


def _trained(network: Network, **details: Any) -> Trained:
    cost = network_cost(network)
    details["shallow"] = is_shallow(network)
    return Trained(partial(to_onnx, network), cost.parameters, cost.operations, details)
