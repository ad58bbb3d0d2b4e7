"""The plain rival of an agent that may stop: ask a cheap model, and a dear one between two thresholds."""

from collections.abc import Sequence

import numpy as np
import torch

from beepi.classifiers import Verdicts
from beepi.training.least_action.learning import divergence
from beepi.training.least_action.members import Member, Responses


class Cascade:
    """For two members that know the same two classes. `doubts` are thresholds on the cheap probability."""

    def __init__(
        self, members: Sequence[Member], cheap: int, teacher: int, learning: Responses, charge: float
    ) -> None:
        """The thresholds are those that earn the most of the agent's own reward, on its examples."""
        self._cheap, self._dear = members[cheap].classifier, members[teacher].classifier
        self.name, self.sha256 = "cascade", ""
        self.input, self.classes = self._cheap.input, self._cheap.classes
        logits = learning.logits(cheap)
        gains = 1 - torch.exp(-divergence(logits, learning.targets(teacher))) - charge
        self.doubts = richest_band(logits.softmax(dim=1)[:, 0].numpy(), gains.numpy())

    def classify(self, crops: np.ndarray) -> Verdicts:
        return self.run(crops)[0]

    def run(self, crops: np.ndarray) -> tuple[Verdicts, np.ndarray]:
        """The verdicts, and which crops took the dear call."""
        probabilities, (low, high) = self._cheap.classify(crops).probabilities, self.doubts
        doubtful = (low <= probabilities[:, 0]) & (probabilities[:, 0] < high)
        probabilities[doubtful] = self._dear.classify(crops[doubtful]).probabilities
        return Verdicts(probabilities), doubtful


def richest_band(values: np.ndarray, gains: np.ndarray) -> tuple[float, float]:
    """The range of values, less its upper end, whose gains have the largest sum. It may be empty."""
    levels, ranks = np.unique(values, return_inverse=True)
    edges, sums = np.append(levels, levels[-1] + 1), np.append(0, np.bincount(ranks, gains).cumsum())
    end = (sums - np.minimum.accumulate(sums)).argmax()
    return float(edges[sums[: end + 1].argmin()]), float(edges[end])
