"""The models of a pool, and their responses: the environment that the agent acts in."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from beepi.classifiers.onnx_model import OnnxClassifier
from beepi.training.complexity import Cost
from beepi.training.dataset import Examples

LEAST_PROBABILITY = 1e-5
LOGIT_SCALE = 3.0  # brings a response to about unit size


class Member:
    """A model file that knows some or all of `classes`."""

    def __init__(self, name: str, content: bytes, classes: tuple[str, ...]) -> None:
        self.name, self.content, self._classes = name, content, classes
        self.classifier = OnnxClassifier(name, content)

    @cached_property
    def encoding(self) -> np.ndarray:
        """The response-action encoder: log-probabilities to centred logits, in the columns of their classes.

        Logits tell 99% from 99.9%, which probabilities hardly do.
        """
        known = [self._classes.index(name) for name in self.classifier.classes]
        columns = np.eye(len(self._classes))[known]
        return ((columns - columns.mean(axis=0)) / LOGIT_SCALE).astype(np.float32)

    def respond(self, crops: np.ndarray) -> np.ndarray:
        probabilities = self.classifier.classify(crops).probabilities
        return np.log(np.maximum(probabilities, LEAST_PROBABILITY)) @ self.encoding

    @property
    def complexity(self) -> Cost:
        stated = self.classifier.description
        return Cost(stated.get("parameters", 0), stated.get("operations", 0))


class Responses(NamedTuple):
    """Stored once, so that in training a call is a look-up."""

    table: torch.Tensor
    """[examples, members, classes]"""
    labels: torch.Tensor

    @classmethod
    def of(cls, members: Sequence[Member], examples: Examples) -> "Responses":
        table = np.stack([member.respond(examples.crops) for member in members], axis=1)
        return cls(torch.from_numpy(table), torch.from_numpy(examples.labels).long())

    def take(self, rows: torch.Tensor) -> "Responses":
        return Responses(self.table[rows], self.labels[rows])

    def targets(self, teacher: int | None) -> torch.Tensor:
        """The probabilities that an agent should give: the labels' own, or those of the member `teacher`."""
        if teacher is None:
            return torch.eye(self.table.shape[2])[self.labels]
        return self.logits(teacher).softmax(dim=1)

    def logits(self, member: int) -> torch.Tensor:
        return LOGIT_SCALE * self.table[:, member]

    def accuracies(self) -> list[float]:
        """Of each member alone."""
        return (self.table.argmax(dim=2) == self.labels[:, None]).float().mean(dim=0).tolist()


class Splits(NamedTuple):
    learning: Responses
    selection: Responses
    validation: Responses
