"""Both tiers together: frames in, the detections of each run of them out."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import cv2
import numpy as np

from beepi.classifiers import Classifier
from beepi.vision.background import Background, spread_over
from beepi.vision.crops import Scenes, crops_at, tall
from beepi.vision.detections import Detections, detect
from beepi.vision.flow import SHAKE_SAMPLES, Flow, Steadier, flow_between
from beepi.vision.frame import Frame
from beepi.vision.large_bees import resize_large_bees
from beepi.vision.levels import Levels, darkest_patch
from beepi.vision.repeats import without_repeats
from beepi.vision.shrink import CELLS_PER_BEE, PIXELS_PER_BEE, Shrinker, Shrunk, level_together
from beepi.vision.sight import is_dark
from beepi.vision.tier1 import FastTier1, PublishedTier1, Tier1, measure_change
from beepi.vision.tracks import TICK
from beepi.vision.view import View

OPENING_SECONDS = 3.0  # held back to make the first background
RUN_SECONDS = 1.0  # frames are worked in runs: each call to numpy, OpenCV or the model then serves many
LONGEST_RUN = 32
BLACK_MEMORY_SECONDS = 20.0  # on a pale board only the bees are black, and they come and go
HELD_BYTES, RUN_BYTES = 32 << 20, 12 << 20

Review = Callable[[np.ndarray, Detections], Classifier | None]
"""Shown each run's crops and detections. It may name a model to judge that run again, and all later ones."""


class Found(NamedTuple):
    """In a run of frames that are all lit, or all dark."""

    frames: list[Shrunk]
    dark: bool
    detections: Detections
    """Frame by frame, surest first."""
    crops: np.ndarray
    flow: Flow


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
        affordable = min(max(RUN_BYTES // self.shrinker.frame_bytes, 2 * SHAKE_SAMPLES), LONGEST_RUN)
        self._run_frames = max(1, min(round(fps * RUN_SECONDS), affordable))
        self._tick_frames = max(1, round(fps * TICK))
        self._recent: list[Shrunk] = []
        """The lit frames of the last tick."""

    def find_in(self, frames: Iterable[Frame]) -> Iterator[Found]:
        for frame in frames:
            yield from self.add(frame)
        yield from self.flush()

    def add(self, frame: Frame) -> list[Found]:
        self._tier1.glance(frame)
        held = self._held
        held.append(self.shrinker(frame, self._steadier.is_shaking))
        seconds, is_full = held[-1].time - held[0].time, len(held) * self.shrinker.frame_bytes > HELD_BYTES
        if not self._background:
            return self.flush() if is_full or seconds >= OPENING_SECONDS else []
        return self.flush() if is_full or seconds >= RUN_SECONDS or len(held) >= self._run_frames else []

    def flush(self) -> list[Found]:
        held, self._held = self._held, []
        dark = [is_dark(shrunk.luma, shrunk.full_range) for shrunk in held]
        lit = [shrunk for shrunk, skipped in zip(held, dark, strict=True) if not skipped]
        if lit:
            self._steadier.steady(lit)
        if lit and not self._background:
            self._levels = level_together(lit)
            self._darkest = self._levels.black
            self._background = Background([shrunk.colour for shrunk in spread_over(lit)])
            # The first frame has nothing before it, so a later one shows what moves in it.
            self._recent = [lit[min(self._tick_frames, len(lit) - 1)]]
        elif lit:
            self._follow_levels(lit)
        found = []
        for is_unlit, stretch in groupby(zip(dark, held, strict=True), itemgetter(0)):
            frames = [shrunk for _, shrunk in stretch]
            for start in range(0, len(frames), self._run_frames):
                run = frames[start : start + self._run_frames]
                found.append(_nothing_in(run) if is_unlit else self._find(run))
        return found

    def _follow_levels(self, lit: list[Shrunk]) -> None:
        assert self._background
        darkest = darkest_patch([shrunk.grey for shrunk in lit[::4]])
        forgotten = min((lit[-1].time - self._recent[-1].time) / BLACK_MEMORY_SECONDS, 1)
        self._darkest = min(darkest, self._darkest + forgotten * (darkest - self._darkest))
        levels = Levels.of(lit[0].grey, lit[0].chroma, self._darkest)
        if not levels.is_near(self._levels):
            self._background.relevel(levels, self._levels)
            self._levels = levels
        for shrunk in (*self._recent, *lit):
            shrunk.level(self._levels)

    def _find(self, run: list[Shrunk]) -> Found:
        first, frames = len(self._recent), [*self._recent, *run]
        self._recent = frames[-self._tick_frames :]
        scenes = self._scenes(frames, first)
        times = np.array([shrunk.time for shrunk in frames])
        earlier = np.maximum(np.arange(len(frames)) - self._tick_frames, 0)
        regions = self._tier1.regions(scenes, first)
        if self._mask is not None:
            regions = regions.take(self._mask[regions.spots.y, regions.spots.x])
        changes = measure_change(regions, scenes.colour, scenes.colour, earlier[regions.spots.frame])
        fresh, stand_ins = without_repeats(regions.spots, times[regions.spots.frame], changes)

        def classify() -> tuple[np.ndarray, Detections]:
            crops = crops_at(self._classifier.input, scenes, fresh)
            judged = detect(self._classifier, fresh, crops)
            resize_large_bees(self._classifier, scenes, judged)
            found = judged.take(stand_ins)._replace(frame=regions.spots.frame - first, change=changes)
            return crops, found.take(np.lexsort((-found.evidence, found.frame)))

        crops, detections = classify()
        if self._review and (successor := self._review(crops, detections)):
            self._classifier, self._review = successor, None
            crops, detections = classify()
        luma = scenes.luma

        def flow(frame: np.ndarray, places: np.ndarray) -> np.ndarray:
            now, before = frame + first, earlier[frame + first]
            ticks = np.maximum(abs(times[now] - times[before]) / TICK, 1e-3)
            return abs(flow_between(luma, now, before, places)) / ticks / PIXELS_PER_BEE

        return Found(run, False, detections, crops, flow)

    def _scenes(self, frames: list[Shrunk], first: int) -> Scenes:
        """Those before `first` are only there to compare with."""
        assert self._background
        luma = np.array([shrunk.luma for shrunk in frames])
        for shrunk, its_luma in zip(frames, luma, strict=True):
            shrunk.luma = its_luma  # so that it is held only once
        chroma = [
            np.concatenate(planes) for planes in zip(*(shrunk.chroma for shrunk in frames), strict=True)
        ]
        grey = cv2.resize(tall(luma), chroma[0].shape[::-1])
        colour = self._levels.colour(grey, chroma).reshape(len(frames), -1, grey.shape[1], 3)
        backgrounds, behind = self._background.expect(
            colour[first:], frames[first].time, self._bees_in_view()
        )
        return Scenes(frames, luma, colour, backgrounds, np.concatenate([[0] * first, behind]))


def _nothing_in(run: list[Shrunk]) -> Found:
    none = np.empty(0, np.intp)
    return Found(
        run, True, Detections._make([none] * len(Detections._fields)), none, lambda frames, _: frames
    )
