"""What the shipped forest sees of a scene crop: a few numbers from learnt filters.

A small head stands in for the trees while the filters learn, since trees pass no gradient. It is not shipped.
"""

from pathlib import Path

import torch
from torch import nn

from beepi.classifiers import InputSpec
from beepi.classifiers.interface import BEE_CLASSES
from beepi.training.dataset import Examples
from beepi.training.networks.architectures import PLACE_OUTPUTS, Contrasts, Network, Root, convolution
from beepi.training.networks.loop import Recipe, fit

FILTERS = (16, 2), (32, 2)
"""How many, and their side. Each layer halves the picture."""
POOLED = 48
FEATURES = 16
"""The first three are the bee's place."""
HEAD_UNITS = 64


class _Head(nn.Module):
    """Its direct path makes one feature tell most, which suits trees: they split along one at a time."""

    def __init__(self, places: bool) -> None:
        super().__init__()
        self.out_features = len(BEE_CLASSES) + PLACE_OUTPUTS * places
        self.hidden = nn.Sequential(nn.Linear(FEATURES, HEAD_UNITS), nn.ReLU(), nn.Linear(HEAD_UNITS, 1))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        evidence = features[:, PLACE_OUTPUTS, None] + self.hidden(features)
        outputs = torch.cat([evidence, torch.zeros_like(evidence), features[:, :PLACE_OUTPUTS]], dim=1)
        return outputs[:, : self.out_features]


def learn_filters(training: Examples, testing: Examples, recipe: Recipe, checkpoint: Path) -> Network:
    """With the head as its last layer."""
    torch.manual_seed(recipe.seed)
    spec = InputSpec()
    channels, side, _ = spec.shape
    layers: list[nn.Module] = [Root(), Contrasts()]
    for filters, kernel in FILTERS:
        layers += convolution(channels, filters, stride=2, kernel=kernel)
        channels, side = filters, side // 2
    layers += [nn.Flatten(), nn.Linear(channels * side**2, POOLED), nn.ReLU()]
    layers += [nn.Linear(POOLED, FEATURES), _Head(training.has_places)]
    network = Network(spec, BEE_CLASSES, layers)
    fit(network, training, testing, recipe, checkpoint)
    return network


def without_head(network: Network) -> Network:
    return Network(network.input, network.classes, list(network.layers)[:-1])
