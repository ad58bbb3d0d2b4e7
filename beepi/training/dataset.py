"""Examples in three splits: learn from one, choose on the second, and report on the untouched third."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from beepi.classifiers import InputSpec
from beepi.training.interface import Protocol


class Examples(NamedTuple):
    crops: np.ndarray
    labels: np.ndarray
    places: np.ndarray
    """What `Verdicts.places` should say, and NaN where it is not known."""

    @classmethod
    def unplaced(cls, crops: np.ndarray, labels: np.ndarray) -> "Examples":
        return cls(crops, labels, np.full((len(labels), 3), np.nan, np.float32))

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*(np.concatenate(field) for field in zip(*parts, strict=True)))

    @property
    def size(self) -> int:
        return len(self.labels)

    @property
    def has_places(self) -> bool:
        return bool(np.isfinite(self.places).any())

    def take(self, rows: np.ndarray | slice) -> "Examples":
        return Examples(*(field[rows] for field in self))


@dataclass(frozen=True)
class Dataset:
    input: InputSpec
    classes: tuple[str, ...]
    training: Examples
    testing: Examples
    validation: Examples
    origin: str
    """How the examples and the splits came about, for the report."""
    mine: Callable[[Callable[[np.ndarray], np.ndarray]], Examples] | None = None
    """For staged data: makes fresh crops without bees, and returns those that the given test picks."""
    fresh: Callable[[str, int], Examples] | None = None
    """For staged data: makes that many crops like the training ones. Each title gives other crops."""
    photographs: Callable[[], Examples] | None = None
    """For staged data: makes fresh crops of the training stills, with their own bees and no weather."""
    turns: bool = True
    """A mirrored or turned crop keeps its class: true of bees from above, not of ships and horses."""
    name: str = ""
    """Short, for tables and for the model's description."""
    simulated: bool = False

    def selection(self, protocol: Protocol) -> Examples:
        """The split that rewards, prefixes and grids are judged on."""
        return self.validation if protocol == "paper" else self.testing

    @cached_property
    def checksum(self) -> str:
        """Names what was learnt from, for caches and for resuming."""
        digest = hashlib.sha256(repr((self.input, self.classes)).encode())
        for examples in (self.training, self.testing, self.validation):
            digest.update(np.ascontiguousarray(examples.crops).data)
            digest.update(np.ascontiguousarray(examples.labels).data)
        return digest.hexdigest()[:16]


def split_by_group(
    groups: Sequence[str], labels: np.ndarray, shares: Sequence[float], seed: int
) -> np.ndarray:
    """Each example's split. A group stays together, and classes are shared out as evenly as that allows."""
    member = np.unique(groups, return_inverse=True)[1]
    sizes = np.zeros((member.max() + 1, labels.max() + 1))
    np.add.at(sizes, (member, labels), 1)
    sizes /= np.maximum(sizes.sum(axis=0), 1)
    rng, wanted = np.random.default_rng(seed), np.array(shares)

    def misfit(splits: np.ndarray) -> float:
        got = np.array([sizes[splits == split].sum(axis=0) for split in range(len(wanted))])
        return float(np.abs(np.log((got + 1e-6) / wanted[:, None])).max())

    return min((rng.choice(len(wanted), len(sizes), p=wanted) for _ in range(200)), key=misfit)[member]
