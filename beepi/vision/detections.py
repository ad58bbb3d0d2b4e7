"""Turn a classifier's verdicts on regions into one detection per possible bee."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from beepi.classifiers import Classifier, Verdicts
from beepi.classifiers.interface import BEE
from beepi.errors import ModelError
from beepi.vision.assignment import pairs_in
from beepi.vision.crops import CROP_CENTRE, Spots
from beepi.vision.shrink import CELLS_PER_BEE

POSSIBLE_EVIDENCE = -1.5  # a doubtful detection may still be borne out by its track
SAME_BEE = 0.36  # of the longer one's length: about the width of a body
UNMEASURED_LENGTH = 1.67  # without a model that finds the centre, head and tail are two regions to merge


@dataclass(slots=True)
class Detection:
    place: complex
    length: float
    """1 is the usual bee."""
    evidence: float
    """The log-odds of a bee."""
    change: float = 1.0
    """How much it differs from a moment ago, over how much it differs from the background."""
    crop: int = 0
    """Which crop of its batch it came from."""


class Detections(NamedTuple):
    """Those of a run of frames, in columns. Most are no bees, and never become objects."""

    frame: np.ndarray
    place: np.ndarray
    length: np.ndarray
    evidence: np.ndarray
    change: np.ndarray
    crop: np.ndarray

    def take(self, chosen: np.ndarray) -> "Detections":
        return Detections(*[column[chosen] for column in self])

    def by_frame(self, frames: int) -> list[list[Detection]]:
        lists: list[list[Detection]] = [[] for _ in range(frames)]
        frame, *columns = (column.tolist() for column in self)
        for index, seen in zip(frame, map(Detection, *columns), strict=True):
            lists[index].append(seen)
        return lists


def bee_column(classifier: Classifier) -> int:
    if BEE not in classifier.classes:
        raise ModelError(f"{classifier.name}: cannot count with a model that has no class named {BEE}")
    return classifier.classes.index(BEE)


def bee_evidence(classifier: Classifier, verdicts: Verdicts) -> np.ndarray:
    return log_odds(verdicts.probabilities[:, bee_column(classifier)])


def log_odds(probability: np.ndarray) -> np.ndarray:
    probability = probability.clip(1e-3, 1 - 1e-3)
    return np.log(probability / (1 - probability))


def detect(classifier: Classifier, spots: Spots, crops: np.ndarray) -> Detections:
    """One for each spot, from its crop."""
    places = (spots.x + 0.5 + 1j * (spots.y + 0.5)) / CELLS_PER_BEE
    lengths, evidence = np.full(len(places), UNMEASURED_LENGTH), np.zeros(len(places))
    if len(crops):
        verdicts = classifier.classify(crops)
        evidence[:] = bee_evidence(classifier, verdicts)
        if verdicts.places is not None:
            x, y, log_length = verdicts.places.T
            places, lengths[:] = places + CROP_CENTRE + x + 1j * y, np.exp(log_length)
    return Detections(spots.frame, places, lengths, evidence, np.ones(len(places)), np.arange(len(places)))


def one_per_bee(found: Detections) -> Detections:
    """Drop each detection that lies on a surer one of its frame. They must come surest first."""
    if len(found.frame) < 2:
        return found
    # Only neighbours from left to right are compared, with the frames laid side by side.
    reach = SAME_BEE * found.length.max()
    across = found.place.real + found.frame * (np.ptp(found.place.real) + 2 * reach)
    order = across.argsort()
    across = across[order]
    one, other = (order[i] for i in pairs_in(np.arange(len(order)) + 1, across.searchsorted(across + reach)))
    longer = np.maximum(found.length[one], found.length[other])
    on_one_bee = abs(found.place[one] - found.place[other]) < SAME_BEE * longer
    pairs = np.sort([one[on_one_bee], other[on_one_bee]], axis=0)
    kept, change = [True] * len(order), found.change.tolist()
    for surer, weaker in zip(*pairs[:, np.lexsort(pairs)].tolist(), strict=True):
        if kept[surer] and kept[weaker]:
            kept[weaker], change[surer] = False, max(change[surer], change[weaker])
    return found._replace(change=np.array(change)).take(np.array(kept))
