"""Turn a classifier's verdicts on regions into one detection per possible bee."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from beepi.classifiers import Classifier, Verdicts
from beepi.classifiers.interface import BEE
from beepi.errors import ModelError
from beepi.vision.crops import CROP_CENTRE, Spot
from beepi.vision.shrink import cell_places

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
    flow: float = 0.0
    """How far its pixels moved, in bee lengths per tick. Only good for small steps."""


def bee_column(classifier: Classifier) -> int:
    if BEE not in classifier.classes:
        raise ModelError(f"{classifier.name}: cannot count with a model that has no class named {BEE}")
    return classifier.classes.index(BEE)


def bee_evidence(classifier: Classifier, verdicts: Verdicts) -> np.ndarray:
    return log_odds(verdicts.probabilities[:, bee_column(classifier)])


def log_odds(probability: np.ndarray) -> np.ndarray:
    probability = probability.clip(1e-3, 1 - 1e-3)
    return np.log(probability / (1 - probability))


def detect(classifier: Classifier, spots: Sequence[Spot], crops: np.ndarray) -> list[Detection]:
    """One for each spot, from its crop."""
    if not spots:
        return []
    verdicts = classifier.classify(crops)
    places = cell_places(np.array([spot[2:] for spot in spots]))
    lengths = np.full(len(places), UNMEASURED_LENGTH)
    if verdicts.places is not None:
        x, y, log_length = verdicts.places.T
        places, lengths = places + CROP_CENTRE + x + 1j * y, np.exp(log_length)
    columns = (column.tolist() for column in (places, lengths, bee_evidence(classifier, verdicts)))
    return [Detection(*row, 1.0, crop) for crop, row in enumerate(zip(*columns, strict=True))]  # type: ignore[call-arg]


def possible(detections: list[Detection]) -> list[Detection]:
    return [detection for detection in detections if detection.evidence > POSSIBLE_EVIDENCE]


def one_per_bee(detections: list[Detection]) -> list[Detection]:
    """Drop each detection that lies on a surer one. They must come surest first."""
    if len(detections) < 2:
        return detections
    reach = SAME_BEE * max(detection.length for detection in detections)
    kept: list[Detection] = []
    across: list[float] = []  # the kept ones from left to right, so that only neighbours are compared
    ranks: list[int] = []
    for detection in detections:
        x = detection.place.real
        for rank in sorted(ranks[bisect(across, x - reach) : bisect(across, x + reach)]):
            surer = kept[rank]
            if abs(detection.place - surer.place) < SAME_BEE * max(surer.length, detection.length):
                surer.change = max(surer.change, detection.change)
                break
        else:
            slot = bisect(across, x)
            across.insert(slot, x)
            ranks.insert(slot, len(kept))
            kept.append(detection)
    return kept
