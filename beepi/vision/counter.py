"""The counter: frames in, counts out. It keeps a few seconds of pictures, and the ends of the tracks."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from beepi.classifiers import Classifier
from beepi.errors import UsageError
from beepi.vision.detections import POSSIBLE_EVIDENCE, Detection, bee_column, one_per_bee
from beepi.vision.entrance import EntranceEvidence
from beepi.vision.finder import Finder, Found, Review
from beepi.vision.frame import Frame
from beepi.vision.hornets import HornetWatch
from beepi.vision.journeys import Logbook
from beepi.vision.local_prior import LocalPrior
from beepi.vision.motions import HINDSIGHT_SECONDS, Judged, Judgement, UsualLength, find_creepers, judge
from beepi.vision.passages import MEMORY_SECONDS, SETTLING_SECONDS, Ledger, PassageFinder
from beepi.vision.results import Counts, Sighting
from beepi.vision.shrink import Shrunk
from beepi.vision.sight import Sight
from beepi.vision.tier1 import check_tier1
from beepi.vision.tracks import Step, Track, Tracker
from beepi.vision.view import View
from beepi.vision.windows import Window, end_of_window

OnFrame = Callable[[int, list[Sighting]], None]


class _Pending(NamedTuple):
    """A frame that waits for hindsight."""

    frame: int
    shrunk: Shrunk
    slot: int
    """Its place in its run."""
    run: Found
    linked: list[tuple[Track, Step]]
    rejected: Sequence[Detection]
    ended: list[Track]


class Counter:
    """Give it each frame with `add`, then call `finish`.

    `on_frame` gets every frame's number and sightings, in order, up to a few seconds late. `size` is that
    of the picture whose pixels the view and the results are in, where the frames are smaller copies of it.
    `earlier` is a small grey picture of the view, for `Sight`. `known` is what other clips showed of the
    entrance.

    That is the case of one endless window. With `window_seconds`, `take` each window when it `has_settled`,
    and those that are left after `flush`.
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
        window_seconds: float = math.inf,
    ) -> None:
        check_tier1(tier1)
        bee_column(classifier)
        if view.bee_length is None:
            raise UsageError("the counter needs a bee length")
        self._classifier, self._view, self._fps, self._tier1 = classifier, view, fps, tier1
        self._bee_length = view.bee_length
        self._on_frame, self._size, self._earlier, self._review = on_frame, size, earlier, review
        self._known = known
        self._window_seconds, self._windows, self._ledger = window_seconds, deque[Window](), Ledger()
        self._evidence = EntranceEvidence()
        """Of the windows that were taken. It serves until the entrance is known."""
        self._frames = self._dark_frames = 0
        self._analysis_seconds = 0.0
        self._tracker = Tracker()
        self._pending: list[_Pending] = []
        self._finder: Finder | None = None
        self._hornets: HornetWatch | None = None
        self._logbook = Logbook()
        self._first_time, self._last_time, self._judged_time = math.inf, -math.inf, -math.inf
        self._usual_length = UsualLength()
        self._judged: list[tuple[int, list[Sighting]]] = []

    @property
    def all_dark(self) -> bool:
        """Some frames have been worked, and none of them was lit."""
        return 0 < self._frames == self._dark_frames

    @property
    def has_settled(self) -> bool:
        """The oldest window is far enough behind to be taken."""
        return len(self._windows) > 1 and self._judged_time >= self._windows[0].end + SETTLING_SECONDS

    def opens_window(self, frame: Frame) -> bool:
        return not self._windows or self._time_of(frame) >= self._windows[-1].end

    def add(self, frame: Frame, fps: float | None = None) -> None:
        """`fps` corrects the rate, which a source may learn late."""
        started = time.thread_time()
        self._fps = fps or self._fps
        finder = self._finder or self._start(self._size or frame.size)
        if self.opens_window(frame):
            self._open_window(self._time_of(frame))
        frame = self._in_order(frame)
        self._windows[-1].sight.add(frame)
        if self._hornets:
            self._hornets.glance(frame)
        for found in finder.add(frame):
            self._follow(found)
        self._deliver(started)

    def finish(self) -> Counts:
        self.flush()
        return self.take(self._known)

    def flush(self) -> None:
        """The footage has ended."""
        started = time.thread_time()
        for found in self._finder.flush() if self._finder else []:
            self._follow(found)
        self._finder = None  # frees its pictures
        self._judge(math.inf)
        self._deliver(started)

    def take(self, known: EntranceEvidence | None) -> Counts:
        """Those of the oldest window. Its frames keep the numbers that they have in the whole footage."""
        started = time.thread_time()
        window = self._windows.popleft() if self._windows else Window(-math.inf, math.inf, Sight())
        if self._hornets:
            self._hornets.settle(window)
            self._logbook.strike_off(window.counts.hornet_steps)
        if self._size:
            seconds = self._first_time, self._last_time
            finder = PassageFinder(
                self._view, self._bee_length, self._size, self._fps, seconds, window, self._ledger
            )
            finder.fill(self._logbook.legs(window.start - MEMORY_SECONDS), known or self._evidence)
            self._evidence += window.counts.entrance_evidence
        window.count_lost_frames()
        window.counts.analysis_seconds = self._analysis_seconds + time.thread_time() - started
        self._analysis_seconds = 0.0
        return window.counts

    def _start(self, size: tuple[int, int]) -> Finder:
        finder = Finder(
            self._classifier, self._view, size, self._fps, self._tier1, self._tracker.walkers, self._review
        )
        self._finder, self._shrinker, self._size = finder, finder.shrinker, size
        self._local_prior = LocalPrior(complex(*size) / self._bee_length, self._fps)
        self._mask = self._view.draw_mask(size, size) if self._view.mask else None
        if self._tier1 == "fast":
            self._hornets = HornetWatch(self._bee_length, size, finder.shrinker.to_source)
        return finder

    def _open_window(self, time: float) -> None:
        start = self._windows[-1].end if self._windows else -math.inf
        sight = Sight(self._bee_length / max(self._size or (1,)), self._earlier)
        if self._windows:  # or a corrected rate could make a window of one frame
            time = max(time, start + self._window_seconds / 2)
        self._windows.append(Window(start, end_of_window(time, self._window_seconds, self._fps), sight))

    def _window_at(self, time: float) -> Window:
        for window in self._windows:
            if time < window.end:
                break
        return window

    def _time_of(self, frame: Frame) -> float:
        advances = (frame.time - self._last_time) * self._fps >= 0.01
        return frame.time if advances else self._last_time + 1 / self._fps

    def _in_order(self, frame: Frame) -> Frame:
        """Count the frames lost before this one, and mend a timestamp that does not advance."""
        if (mended := self._time_of(frame)) != frame.time:
            frame = replace(frame, time=mended)
        elif (periods := (frame.time - self._last_time) * self._fps) < math.inf:
            self._windows[-1].counts.dropped_frames += max(round(periods) - 1, 0)
        self._first_time, self._last_time = min(self._first_time, frame.time), frame.time
        return frame

    def _follow(self, run: Found) -> None:
        found, size, is_fast = run.detections, len(run.frames), self._tier1 == "fast"
        if is_fast:
            self._local_prior.weigh(found, size)
        self._usual_length.learn(found)
        possible = found.evidence > POSSIBLE_EVIDENCE
        # The published count takes every region, also several on one bee.
        bees = (one_per_bee(found.take(possible)) if is_fast else found.take(possible)).by_frame(size)
        rejected = found.take(~possible).by_frame(size) if self._on_frame else [()] * size
        for slot, shrunk in enumerate(run.frames):
            counts = self._window_at(shrunk.time).counts
            counts.frames += 1
            counts.dark_frames += run.dark
            linked, ended = self._tracker.link(self._frames + slot, shrunk.time, bees[slot])
            self._pending.append(
                _Pending(self._frames + slot, shrunk, slot, run, linked, rejected[slot], ended)
            )
        self._frames += size
        self._dark_frames += size * run.dark
        self._judge(run.frames[-1].time - HINDSIGHT_SECONDS)

    def _judge(self, until: float) -> None:
        ready = [pending for pending in self._pending if pending.shrunk.time < until]
        del self._pending[: len(ready)]
        for _, of_one_run in groupby(ready, lambda pending: id(pending.run)):
            frames = list(of_one_run)
            for pending, judged in zip(frames, self._judgements(frames), strict=True):
                self._count(pending, judged)
        self._tracker.forget(until - HINDSIGHT_SECONDS)

    def _judgements(self, frames: list[_Pending]) -> list[list[Judged]]:
        usual, fps = self._usual_length.length, self._fps
        judged = [
            [(track, step, judge(track, step, usual, fps)) for track, step in one.linked] for one in frames
        ]
        if self._tier1 != "fast":
            for _, step, judgement in chain(*judged):
                judgement.state = "moving" if step.seen.evidence > 0 else "rejected"
        slots = [pending.slot for pending in frames]
        find_creepers(list(zip(slots, judged, strict=True)), frames[0].run.flow, usual)
        return judged

    def _count(self, pending: _Pending, judged: list[Judged]) -> None:
        self._judged_time = time = pending.shrunk.time
        window = self._window_at(time)
        # Also just past the mask, so that a bee which walks out of it does not seem to vanish inside.
        self._logbook.follow(judged, self._fps)
        if self._mask is not None:
            judged = [one for one in judged if self._inside_mask(self._mask, one[1].seen)]
        for _, step, judgement in judged:
            if judgement.state == "moving":
                window.counts.add_motion(judgement.direction)
                window.sight.note_bee(time, judgement.evidence, step.seen.length)
        if self._hornets:
            self._hornets.follow(
                judged, pending.ended, pending.shrunk, self._usual_length.measured, self._fps
            )
        for track in pending.ended:
            self._logbook.close(track.id)
        if self._on_frame:
            sightings = [self._sighting(step.seen, judgement, track.id) for track, step, judgement in judged]
            sightings += [
                self._sighting(seen, Judgement("rejected", seen.evidence)) for seen in pending.rejected
            ]
            self._judged.append((pending.frame, sightings))

    def _inside_mask(self, mask: np.ndarray, seen: Detection) -> bool:
        x, y = self._shrinker.to_source(seen.place)
        return bool(mask[int(y), int(x)])

    def _sighting(self, seen: Detection, judgement: Judgement, track: int | None = None) -> Sighting:
        x, y = self._shrinker.to_source(seen.place)
        probability = 1 / (1 + math.exp(-judgement.evidence))
        return Sighting(
            x, y, seen.length * self._bee_length, probability, judgement.state, judgement.direction, track
        )

    def _deliver(self, started: float) -> None:
        """Stop the clock first: what the caller does with sightings is not analysis."""
        self._analysis_seconds += time.thread_time() - started
        judged, self._judged = self._judged, []
        if self._on_frame:
            for frame, sightings in judged:
                self._on_frame(frame, sightings)
