"""While a cheaper model counts, the best one judges a sample of its crops, and takes over if they part."""

import math

import numpy as np

from beepi.classifiers import Classifier
from beepi.counting.analyser import Metered
from beepi.counting.tolerance import SHARE, allowed_gap
from beepi.vision.detections import Detections, bee_evidence
from beepi.vision.repeats import UNCHANGED

KINDS = (-3.0, 0.0)  # evidence that divides crops into plainly no bee, doubtful, and a bee
FULLY_CHECKED = 20  # crops of each kind; after them the share that is checked falls, as the allowance grows
LEAST_CHECKED = 1 / 32
POOL = 32
BENEFIT_OF_DOUBT = 0.5  # standard errors: a false alarm costs a little energy, and a late one the count
LIKELY_EVIDENCE = 0.5  # from which a track usually bears a detection out


class SpotCheck:
    """Estimates the gap between the two models' motions, from crops that moved. Serves one capture."""

    def __init__(self, best: Classifier) -> None:
        self.best = Metered(best)
        self.parted = False
        self.cheaper_counted = False
        """Some of the cheaper model's verdicts stand."""
        self.repeated = 0
        """Crops that both models classified."""
        self._seen, self._owed = [0] * (len(KINDS) + 1), [0.5] * (len(KINDS) + 1)
        self._pool: list[tuple[np.ndarray, float, float]] = []
        self._motions = self._unchecked = self._gap = self._variance = 0.0

    def __call__(self, crops: np.ndarray, judged: Detections) -> Classifier | None:
        """The best model, once it must judge these crops and all later ones."""
        moved = judged.change > UNCHANGED
        for crop, evidence in zip(judged.crop[moved].tolist(), judged.evidence[moved].tolist(), strict=True):
            self._sample(crops[crop], evidence)
        # A call costs as much as a dozen crops, so they wait until the count depends on them.
        if self._pool and (self._unchecked + abs(self._gap) > self._allowance or len(self._pool) >= POOL):
            self._check_pool()
        self.cheaper_counted |= len(crops) > 0 and not self.parted
        self.repeated = self.best.crops + self.parted * len(crops)
        return self.best if self.parted else None

    @property
    def _allowance(self) -> float:
        return allowed_gap(self._motions - self._gap)

    def _sample(self, crop: np.ndarray, evidence: float) -> None:
        motion, kind = _motion(evidence), sum(evidence > limit for limit in KINDS)
        self._unchecked += max(motion, SHARE)  # it may be a bee that was missed
        self._motions += motion
        self._seen[kind] += 1
        suspicion = (self._gap / self._allowance) ** 2  # near the limit, nothing is left to chance
        share = min(max(FULLY_CHECKED / self._seen[kind], LEAST_CHECKED, suspicion), 1)
        self._owed[kind] += share
        if self._owed[kind] >= 1:
            self._owed[kind] -= 1
            self._pool.append((crop.copy(), motion, share))

    def _check_pool(self) -> None:
        crops, motions, shares = zip(*self._pool, strict=True)
        evidence = bee_evidence(self.best, self.best.classify(np.stack(crops))).tolist()
        for best, motion, share in zip(evidence, motions, shares, strict=True):
            gap = (motion - _motion(best)) / share
            self._gap += gap
            self._variance += (1 - share) * gap**2
        self._pool, self._unchecked = [], 0.0
        self.parted = abs(self._gap) - BENEFIT_OF_DOUBT * math.sqrt(self._variance) > self._allowance


def _motion(evidence: float) -> float:
    """The chance that a crop which moved ends as a motion."""
    return 1 / (1 + math.exp(2 * (LIKELY_EVIDENCE - evidence)))
