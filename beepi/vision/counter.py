"""The counter: frames in, counts out. It keeps a few seconds of pictures, and the ends of every track."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from beepi.classifiers import Classifier
from beepi.errors import UsageError
from beepi.vision.detections import POSSIBLE_EVIDENCE, Detection, bee_column, one_per_bee, possible
from beepi.vision.entrance import EntranceEvidence
from beepi.vision.finder import Finder, Found, Review
from beepi.vision.frame import Frame
from beepi.vision.journeys import Logbook
from beepi.vision.local_prior import LocalPrior
from beepi.vision.motions import HINDSIGHT_SECONDS, Judgement, UsualLength, judge
from beepi.vision.passages import PassageFinder
from beepi.vision.results import Counts, Sighting
from beepi.vision.sight import Sight, explain
from beepi.vision.tier1 import check_tier1
from beepi.vision.tracks import Step, Track, Tracker
from beepi.vision.view import View

OnFrame = Callable[[int, list[Sighting]], None]


class _Pending(NamedTuple):
    frame: int
    time: float
    linked: list[tuple[Track, Step]]
    rejected: list[Detection]
    ended: list[Track]


class Counter:
    """Give it each frame with `add`, then call `finish`.

    `on_frame` gets every frame's number and sightings, in order, up to a few seconds late. `size` is that
    of the picture whose pixels the view and the results are in, where the frames are smaller copies of it.
    `earlier` is a small grey picture of the view, for `Sight`. `known` is what other clips showed of the
    entrance.
    """

    def __init__(
        self,
        classifier: Classifier,
        view: View,
        fps: float,
        tier1: str = "fast",
        on_frame: OnFrame | None = None,
        size: tuple[int, int] | None = None,
        earlier: np.ndarray | None = None,
        known: EntranceEvidence | None = None,
        review: Review | None = None,
    ) -> None:
        check_tier1(tier1)
        bee_column(classifier)
        if view.bee_length is None:
            raise UsageError("the counter needs a bee length")
        self._classifier, self._view, self._fps, self._tier1 = classifier, view, fps, tier1
        self._bee_length = view.bee_length
        self._on_frame, self._size, self._earlier, self._review = on_frame, size, earlier, review
        self._known = known or EntranceEvidence()
        self._sight = Sight()
        self._counts = Counts()
        self._tracker = Tracker()
        self._pending: deque[_Pending] = deque()
        self._finder: Finder | None = None
        self._logbook = Logbook()
        self._first_time, self._last_time = math.inf, -math.inf
        self._usual_length = UsualLength()
        self._judged: list[tuple[int, list[Sighting]]] = []

    @property
    def all_dark(self) -> bool:
        """Some frames have been worked, and none of them was lit."""
        return 0 < self._counts.frames == self._counts.dark_frames

    def add(self, frame: Frame, fps: float | None = None) -> None:
        """`fps` corrects the rate, which a source may learn late."""
        started, self._fps = time.thread_time(), fps or self._fps
        finder = self._finder or self._start(self._size or frame.size)
        frame = self._in_order(frame)
        self._sight.add(frame)
        self._take(finder.add(frame))
        self._deliver(started)

    def finish(self) -> Counts:
        started = time.thread_time()
        self._take(self._finder.flush() if self._finder else [])
        self._finder = None  # frees its pictures
        while self._pending:
            self._judge(self._pending.popleft())
        if self._size:
            seconds = self._first_time, self._last_time
            passages = PassageFinder(self._view, self._bee_length, self._size, self._fps, seconds)
            passages.fill(self._counts, self._logbook.finish(), self._known)
        self._count_lost_frames()
        self._deliver(started)
        return self._counts

    def _count_lost_frames(self) -> None:
        counts, lost = self._counts, self._sight.lost_frames()
        counts.dark_frames = min(counts.dark_frames + lost.pop("dark", 0), counts.frames)
        counts.blind_frames = min(lost.total(), counts.frames - counts.dark_frames)
        counts.blindness = explain(lost.most_common(1)[0][0]) if counts.blind_frames else None

    def _start(self, size: tuple[int, int]) -> Finder:
        finder = Finder(
            self._classifier, self._view, size, self._fps, self._tier1, self._tracker.walkers, self._review
        )
        self._finder, self._shrinker, self._size = finder, finder.shrinker, size
        self._sight = Sight(self._bee_length / max(size), self._earlier)
        self._local_prior = LocalPrior(complex(*size) / self._bee_length, self._fps)
        self._mask = self._view.draw_mask(size, size) if self._view.mask else None
        return finder

    def _in_order(self, frame: Frame) -> Frame:
        """Count the frames lost before this one, and mend a timestamp that does not advance."""
        periods = (frame.time - self._last_time) * self._fps
        if periods < 0.01:
            frame = replace(frame, time=self._last_time + 1 / self._fps)
        elif periods < math.inf:
            self._counts.dropped_frames += max(round(periods) - 1, 0)
        self._first_time, self._last_time = min(self._first_time, frame.time), frame.time
        return frame

    def _take(self, run: list[Found]) -> None:
        if run and self._tier1 == "fast":
            self._local_prior.weigh([found.detections for found in run])
        self._usual_length.learn(seen for found in run for seen in found.detections)
        for found in run:
            self._follow(found)

    def _follow(self, found: Found) -> None:
        frame = self._counts.frames
        self._counts.frames += 1
        self._counts.dark_frames += found.dark
        likely = possible(found.detections)
        rejected = [detection for detection in found.detections if detection.evidence <= POSSIBLE_EVIDENCE]
        # The published count takes every region, also several on one bee.
        linked = self._tracker.link(
            frame, found.time, one_per_bee(likely) if self._tier1 == "fast" else likely
        )
        self._pending.append(_Pending(frame, found.time, linked, rejected, self._tracker.retire()))
        while self._pending[0].time < found.time - HINDSIGHT_SECONDS:
            self._judge(self._pending.popleft())

    def _judge(self, pending: _Pending) -> None:
        sightings = []
        for track, step in pending.linked:
            judgement = judge(track, step, self._usual_length.length, self._fps)
            if self._tier1 != "fast":
                judgement = judgement._replace(state="moving" if step.seen.evidence > 0 else "rejected")
            # Also just past the mask, so that a bee which walks out of it does not seem to vanish inside.
            self._logbook.follow(track.id, step, judgement.state != "rejected", self._fps)
            if self._mask is not None and not self._inside_mask(self._mask, step.seen):
                continue
            if judgement.state == "moving":
                self._tally(judgement)
                self._sight.note_bee(pending.time, judgement.evidence, step.seen.length)
            if self._on_frame:
                sightings.append(self._sighting(step.seen, judgement, track.id))
        for track in pending.ended:
            self._logbook.close(track.id)
        if self._on_frame:
            sightings += [
                self._sighting(seen, Judgement("rejected", seen.evidence)) for seen in pending.rejected
            ]
            self._judged.append((pending.frame, sightings))

    def _inside_mask(self, mask: np.ndarray, seen: Detection) -> bool:
        x, y = self._shrinker.to_source(seen.place)
        return bool(mask[int(y), int(x)])

    def _tally(self, motion: Judgement) -> None:
        self._counts.motions += 1
        if motion.direction:
            setattr(self._counts, motion.direction, getattr(self._counts, motion.direction) + 1)

    def _sighting(self, seen: Detection, judgement: Judgement, track: int | None = None) -> Sighting:
        x, y = self._shrinker.to_source(seen.place)
        probability = 1 / (1 + math.exp(-judgement.evidence))
        return Sighting(
            x, y, seen.length * self._bee_length, probability, judgement.state, judgement.direction, track
        )

    def _deliver(self, started: float) -> None:
        """Stop the clock first: what the caller does with sightings is not analysis."""
        self._counts.analysis_seconds += time.thread_time() - started
        judged, self._judged = self._judged, []
        if self._on_frame:
            for frame, sightings in judged:
                self._on_frame(frame, sightings)
