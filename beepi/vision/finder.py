"""Both tiers together: frames in, each frame's detections out."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import attrgetter
from typing import NamedTuple

import cv2
import numpy as np

from beepi.classifiers import Classifier
from beepi.vision.background import Background
from beepi.vision.crops import Spot, crops_at
from beepi.vision.detections import Detection, detect, possible
from beepi.vision.flow import Pair, Steadier, measure_flow
from beepi.vision.frame import Frame
from beepi.vision.large_bees import resize_large_bees
from beepi.vision.levels import Levels, darkest_patch
from beepi.vision.repeats import without_repeats
from beepi.vision.shrink import CELLS_PER_BEE, Shrinker, Shrunk, level_together
from beepi.vision.sight import is_dark
from beepi.vision.tier1 import FastTier1, PublishedTier1, Region, Tier1, measure_change
from beepi.vision.tracks import TICK
from beepi.vision.view import View

OPENING_SECONDS = 3.0  # held back to make the first background
BATCH_SECONDS = 0.5  # frames are worked in runs: the cache stays warm and the model gets batches
LONGEST_RUN = 24
BLACK_MEMORY_SECONDS = 20.0  # on a pale board only the bees are black, and they come and go
HELD_BYTES = 32 << 20

Review = Callable[[np.ndarray, Sequence[Detection]], Classifier | None]
"""Shown each run's crops and detections. It may name a model to judge that run again, and all later ones."""


class Found(NamedTuple):
    time: float
    dark: bool
    detections: list[Detection]
    """Surest first."""
    crops: np.ndarray
    """Those of its whole run of frames."""
    shrunk: Shrunk


class _Scene(NamedTuple):
    now: Shrunk
    background: np.ndarray
    earlier: Shrunk


class Finder:
    def __init__(
        self,
        classifier: Classifier,
        view: View,
        size: tuple[int, int],
        fps: float,
        tier1: str = "fast",
        bees_in_view: Callable[[], Iterable[complex]] = tuple,
        review: Review | None = None,
    ) -> None:
        assert view.bee_length
        view.check_fits(size)
        self.shrinker = Shrinker(size, view.bee_length, classifier.input)
        self._classifier, self._bees_in_view, self._review = classifier, bees_in_view, review
        self._tier1: Tier1 = FastTier1() if tier1 == "fast" else PublishedTier1(tier1, self.shrinker)
        self._mask = None
        if view.mask:
            # A region just outside may belong to a bee whose centre is inside.
            margin = np.ones((CELLS_PER_BEE + 1, CELLS_PER_BEE + 1), np.uint8)
            self._mask = cv2.dilate(view.draw_mask(size, self.shrinker.cells), margin) > 0
        self._background: Background | None = None
        self._steadier = Steadier()
        self._held: list[Shrunk] = []
        self._recent: deque[Shrunk] = deque(maxlen=max(1, round(fps * TICK)))

    def find_in(self, frames: Iterable[Frame]) -> Iterator[Found]:
        for frame in frames:
            yield from self.add(frame)
        yield from self.flush()

    def add(self, frame: Frame) -> list[Found]:
        self._tier1.glance(frame)
        shrunk = self.shrinker(frame, self._steadier.is_shaking)
        self._held.append(shrunk)
        held_bytes = len(self._held) * self.shrinker.frame_bytes
        wanted = BATCH_SECONDS if self._background else OPENING_SECONDS
        return self.flush() if shrunk.time - self._held[0].time >= wanted or held_bytes > HELD_BYTES else []

    def flush(self) -> list[Found]:
        held, self._held = self._held, []
        dark = [is_dark(shrunk.luma, shrunk.full_range) for shrunk in held]
        lit = [shrunk for shrunk, skipped in zip(held, dark, strict=True) if not skipped]
        if lit:
            self._steadier.steady(lit)
        if lit and not self._background:
            self._levels = level_together(lit)
            self._darkest = self._levels.black
            self._background = Background([shrunk.colour for shrunk in lit])
            # The first frame has nothing before it, so a later one shows what moves in it.
            self._recent.append(lit[min(self._recent.maxlen or 1, len(lit) - 1)])
        elif lit:
            self._follow_levels(lit)
        runs = (slice(start, start + LONGEST_RUN) for start in range(0, len(held), LONGEST_RUN))
        return [found for run in runs for found in self._find(held[run], dark[run])]

    def _follow_levels(self, lit: list[Shrunk]) -> None:
        assert self._background
        darkest = darkest_patch([shrunk.grey for shrunk in lit])
        forgotten = min((lit[-1].time - self._recent[-1].time) / BLACK_MEMORY_SECONDS, 1)
        self._darkest = min(darkest, self._darkest + forgotten * (darkest - self._darkest))
        levels = Levels.of(lit[0].grey, lit[0].chroma, self._darkest)
        if not levels.is_near(self._levels):
            self._background.relevel(levels, self._levels)
            self._levels = levels
        for shrunk in (*self._recent, *lit):
            shrunk.level(self._levels)

    def _find(self, run: list[Shrunk], dark: list[bool]) -> Iterator[Found]:
        scenes = list(map(self._scene, run, dark))
        regions = self._regions(scenes)
        detections, crops = self._detect(scenes, regions)
        if self._review and (successor := self._review(crops, list(chain(*detections)))):
            self._classifier, self._review = successor, None
            detections, crops = self._detect(scenes, regions)
        for shrunk, skipped, found in zip(run, dark, detections, strict=True):
            yield Found(shrunk.time, skipped, found, crops, shrunk)

    def _scene(self, shrunk: Shrunk, dark: bool) -> _Scene:
        background, earlier = shrunk.colour, shrunk
        if self._background and not dark:
            background = self._background.expect(shrunk.colour, shrunk.time, self._bees_in_view())
            earlier = self._recent[0]
            self._recent.append(shrunk)
        return _Scene(shrunk, background, earlier)

    def _regions(self, scenes: list[_Scene]) -> list[list[Region]]:
        regions = self._tier1.regions([(scene.now.colour, scene.background) for scene in scenes])
        if self._mask is None:
            return regions
        return [[region for region in found if self._mask[region.y, region.x]] for found in regions]

    def _detect(
        self, scenes: list[_Scene], regions: list[list[Region]]
    ) -> tuple[list[list[Detection]], np.ndarray]:
        """Classify a run of frames in one batch, and measure how far the possible bees moved."""
        every = [(scene, region) for scene, found in zip(scenes, regions, strict=True) for region in found]
        changes = measure_change(
            [(scene.now.colour, scene.earlier.colour, region) for scene, region in every]
        )
        spots = [Spot(scene.now, scene.background, x, y) for scene, (x, y, _) in every]
        fresh, stand_ins = without_repeats(spots, changes)
        crops = crops_at(self._classifier.input, fresh)
        judged = detect(self._classifier, fresh, crops)
        resize_large_bees(self._classifier, fresh, judged)
        detections = (
            Detection(seen.place, seen.length, seen.evidence, change, seen.crop)
            for seen, change in zip(map(judged.__getitem__, stand_ins), changes, strict=True)
        )
        surest = attrgetter("evidence")
        by_frame = [sorted(islice(detections, len(found)), key=surest, reverse=True) for found in regions]
        if self._background:
            frames = zip(scenes, by_frame, strict=True)
            measure_flow([Pair(scene.now, scene.earlier, possible(found)) for scene, found in frames])
        return by_frame, crops
