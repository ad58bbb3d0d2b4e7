"""Measure how long a bee is, from the footage."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count, takewhile
from statistics import median

import numpy as np

from beepi.classifiers import Classifier
from beepi.system.child import release_memory
from beepi.vision.background import SAMPLES, Background
from beepi.vision.crops import Scenes, Spots, crops_at
from beepi.vision.detections import Detections, detect, one_per_bee
from beepi.vision.frame import Frame, resize
from beepi.vision.hornet_crops import HORNET_EVIDENCE, hornet_evidence, insect_crops
from beepi.vision.shrink import PIXELS_PER_BEE, Shrinker, Shrunk, level_together
from beepi.vision.sight import is_dark
from beepi.vision.tier1 import FastTier1, measure_change
from beepi.vision.view import MIN_BEE_LENGTH, View

SAMPLE_SECONDS = 0.3
SMALLEST_TRIAL, TRIAL_STEP = 18, 1.7
BEES_ACROSS = 4, 80  # the picture is taken to be from this few to this many bee lengths wide
DEFAULT_BEES_ACROSS = 24
SURE_EVIDENCE = 3.0
MOVED_CHANGE = 0.5
ENOUGH_BEES, FEWEST_BEES = 60, 5
BEES_TO_SETTLE = 20
REGIONS_PER_TRIAL = 60
HORNET_OVER_BEE = 1.4
LEAST_WHOLE = 0.6  # of the median length
CLEAR_WINNER = 12  # bees at one scale, after which a poor finer scale ends the search


@dataclass(frozen=True)
class Estimate:
    length: float | None
    """None when no bees were seen."""
    bees: int
    usable: float
    """The length, or else a guess from the size of the picture."""

    @property
    def sure_length(self) -> float | None:
        """The length, if enough bees were seen for a hive's lasting length to rest on it."""
        return self.length if self.bees >= BEES_TO_SETTLE else None


class Gauge:
    """Looks for bees at several scales in a few frames a second, until enough have been measured.

    Only what the classifier is sure of is measured, so leaves and noise have no say.
    """

    def __init__(self, classifier: Classifier, view: View) -> None:
        self._classifier, self._view = classifier, view
        self._lengths: list[float] = []
        self._insects: list[tuple[float, bool]] = []
        self._run: list[Frame] = []
        self._size, self._due = (0, 0), 0.0

    @property
    def has_seen_bees(self) -> bool:
        return len(self._lengths) >= FEWEST_BEES

    def add(self, frame: Frame) -> None:
        self._size = frame.size if self._size == (0, 0) else self._size
        if frame.time < self._due or is_dark(frame.y, frame.full_range):
            return
        self._due = frame.time + SAMPLE_SECONDS
        self._run.append(_kept(frame, PIXELS_PER_BEE / _finest_trial(self._size)))
        if len(self._run) == SAMPLES:
            self._measure_run()

    def finish(self, frames: Iterable[Frame]) -> Estimate:
        """Reads as many more frames as it needs."""
        rest = iter(frames)
        while len(self._lengths) < ENOUGH_BEES and (frame := next(rest, None)):
            self.add(frame)
        if len(self._run) > 2:
            self._measure_run()
        if not self.has_seen_bees:
            return Estimate(None, len(self._lengths), guess_bee_length(self._size))
        # At a fine scale, a head or a leg can pass for a bee.
        whole = LEAST_WHOLE * median(self._lengths)
        length = _allowed(median(length for length in self._lengths if length > whole), self._size)
        return Estimate(length, len(self._lengths), length)

    def _measure_run(self) -> None:
        self._insects += _measure(self._run, self._size, self._classifier, self._view)
        # Looks alone would drop the most orange bees, so a hornet must be long as well.
        plain = [length for length, is_hornet_like in self._insects if not is_hornet_like]
        longest = HORNET_OVER_BEE * median(plain) if plain else 0
        self._lengths = [length for length, is_like in self._insects if not is_like or length < longest]
        self._run = []


def estimate_bee_length(frames: Iterable[Frame], classifier: Classifier, view: View) -> Estimate:
    return Gauge(classifier, view).finish(frames)


def guess_bee_length(size: tuple[int, int]) -> float:
    return _allowed(max(size) / DEFAULT_BEES_ACROSS, size)


def _allowed(length: float, size: tuple[int, int]) -> float:
    return round(max(min(length, *size), MIN_BEE_LENGTH), 1)


def _finest_trial(size: tuple[int, int]) -> float:
    return max(SMALLEST_TRIAL, max(size) / BEES_ACROSS[1])


def _trials(size: tuple[int, int]) -> list[float]:
    """Guesses at the length, longest and so cheapest first."""
    lengths = (_finest_trial(size) * TRIAL_STEP**step for step in count())
    return list(takewhile(lambda length: length <= max(size) / BEES_ACROSS[0], lengths))[::-1]


def _kept(frame: Frame, scale: float) -> Frame:
    """A copy that outlives the decoder's buffer, no larger than the finest trial needs."""
    width, height = (max(1, round(side * scale / 2)) for side in frame.size)
    u, v = (resize(plane, (width, height)) for plane in (frame.u, frame.v))
    return replace(frame, y=resize(frame.y, (2 * width, 2 * height)), u=u, v=v)


def _measure(
    run: list[Frame], size: tuple[int, int], classifier: Classifier, view: View
) -> list[tuple[float, bool]]:
    """The source length of each moving insect in a run of frames, and whether it looks like a hornet."""
    sure: list[Detections] = []
    most = 0
    for trial in _trials(size):
        release_memory()  # what the coarser ones freed is in pieces too small for this one
        sure += _sure_bees(run, Shrinker(size, trial, classifier.input), trial, classifier, view)
        found = sum(len(bees.frame) for bees in sure[-len(run) :])
        if most >= CLEAR_WINNER and found < most / 2:
            break
        most = max(most, found)
    if not sure:
        return []
    # Longest first: at a fine scale a bee's head can pass for a whole bee.
    every = Detections(*map(np.concatenate, zip(*sure, strict=True)))
    frames = one_per_bee(every.take((-every.length).argsort(kind="stable"))).by_frame(len(run))
    scale = run[0].size[0] / size[0]
    insects = [(frame, bee) for frame, bees in zip(run, frames, strict=True) for bee in bees]
    if not insects:
        return []
    evidence = hornet_evidence(
        insect_crops((frame, bee.place * scale, bee.length * scale) for frame, bee in insects)
    )
    return [
        (bee.length, bool(odds > HORNET_EVIDENCE)) for (_, bee), odds in zip(insects, evidence, strict=True)
    ]


def _sure_bees(
    run: list[Frame], shrinker: Shrinker, trial: float, classifier: Classifier, view: View
) -> Iterator[Detections]:
    """For each frame, those of about the trial's length, in source pixels."""
    shrunk = [_shrunk(shrinker, frame) for frame in run]
    level_together(shrunk)
    background = Background([small.colour for small in shrunk])
    mask = view.draw_mask(shrinker.source_size, shrinker.cells) > 0
    for index, small in enumerate(shrunk):
        scene = Scenes.of_one(small, background.expect(small.colour[None], 0)[0][0])
        spots = _moved(scene, shrunk[abs(index - 1)], mask)
        found = detect(classifier, spots, crops_at(classifier.input, scene, spots))
        found = found.take((found.evidence > SURE_EVIDENCE) & (found.length > 0.75) & (found.length < 1.5))
        yield found._replace(
            frame=found.frame + index, place=found.place * trial, length=found.length * trial
        )


def _shrunk(shrinker: Shrinker, frame: Frame) -> Shrunk:
    """At the finest trial, where the service's memory peaks, the planes are the frame's own."""
    small = shrinker(frame)
    if small.luma.shape == frame.y.shape:
        small.luma, small.chroma = frame.y, [frame.v, frame.u]
    return small


def _moved(scene: Scenes, other: Shrunk, mask: np.ndarray) -> Spots:
    regions = FastTier1().regions(scene)
    changes = measure_change(regions, scene.colour, other.colour[None], regions.spots.frame)
    (moved,) = (mask[regions.spots.y, regions.spots.x] & (changes > MOVED_CHANGE)).nonzero()
    return regions.spots.take(moved[:: len(moved) // REGIONS_PER_TRIAL + 1])
