"""A second look at the few tracks that are large and lasting: is it a hornet?

One crop says little, so the verdict is on a visit: a stretch of one track, with all its looks. A bee near the
lens is as large, but passes too quickly to gather them.
"""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from beepi.vision.detections import UNMEASURED_LENGTH
from beepi.vision.frame import Frame
from beepi.vision.hornet_crops import HORNET_EVIDENCE, Insect, hornet_evidence, insect_crops, portrait
from beepi.vision.motions import HINDSIGHT_SECONDS, Judged, Judgement, a_tick_away
from beepi.vision.results import Direction
from beepi.vision.shrink import PIXELS_PER_BEE, Shrunk
from beepi.vision.tracks import Step, Track, velocity_between
from beepi.vision.windows import Window

HORNET_LENGTH = 2.0  # the least that a look takes in: a model for bees often measures only a part
LARGE = 1.5  # usual bees; a drone is under 1.3
BEE_SIZED = 1.2  # the track has hopped to a bee
LARGE_SECONDS = 0.25
LOOK_SECONDS, SURE_LOOKS = 0.095, 4
SURE_EVIDENCE, DOUBTFUL_EVIDENCE, LAST_LOOKS = 2.5, -1.5, 3
REST_SECONDS = 2.0  # before a track that was no hornet is looked at again
PRESENT_SECONDS = 30.0  # a hawking hornet comes and goes, so after one visit less is asked of the next
BODY = 0.5  # of its length: what is found this near is a part of it
SHARPER_EVIDENCE = 3.0  # a sharp picture convinces more than a slightly surer one
BLURRING_SPEED = 0.15
KEPT_SECONDS, KEPT_FRAMES = 0.2, 5


class _Part(NamedTuple):
    frame: int
    time: float
    track: int
    is_motion: bool
    direction: Direction | None


@dataclass
class _Visit:
    parts: list[_Part] = field(default_factory=list)
    path: dict[int, complex] = field(default_factory=dict)
    """Where it was, by frame, while it plainly looked like a hornet."""
    looks: list[float] = field(default_factory=list)
    lengths: list[float] = field(default_factory=list)
    """At each look, in usual bees."""
    large_looks: list[float] = field(default_factory=list)
    """Only these decide: at other times the track is on a part of it, or on a bee."""
    looked_at: float = -math.inf
    is_sure: bool = False
    merit: float = -math.inf
    picture: np.ndarray | None = None

    @property
    def is_likely(self) -> bool:
        """Enough, where a hornet is known to be about."""
        return max(self.looks) > HORNET_EVIDENCE or fmean(self.looks) > 0


class HornetWatch:
    """Give it every source frame, and later each frame's judged steps. `settle` then corrects a window."""

    def __init__(
        self, bee_length: float, size: tuple[int, int], to_source: Callable[[complex], tuple[float, float]]
    ) -> None:
        self._bee_length, self._size, self._to_source = bee_length, size, to_source
        self._open: dict[int, _Visit] = {}
        self._ended: list[_Visit] = []
        self._doubted: dict[int, float] = {}
        self._sources: deque[Frame] = deque(maxlen=KEPT_FRAMES)
        self._hinted_at = self._sure_at = -math.inf
        self._has_lengths = True

    def glance(self, frame: Frame) -> None:
        """Full frames are large, so they are held only after a hint of a hornet."""
        if frame.time > self._hinted_at + PRESENT_SECONDS:
            self._sources.clear()
        elif not self._sources or frame.time >= self._sources[-1].time + KEPT_SECONDS:
            self._sources.append(frame)

    def follow(
        self,
        judged: Sequence[Judged],
        ended: Sequence[Track],
        shrunk: Shrunk,
        usual_length: float,
        fps: float,
    ) -> None:
        large = LARGE * usual_length
        bodies = [one for one in judged if one[0].id in self._open] if self._open else []
        for one in judged:
            if one[1].seen.length > large and self._begins(one, bodies, large, fps):
                self._open[one[0].id] = _Visit()
                bodies.append(one)
        for track, step, _ in bodies:
            visit = self._open[track.id]
            visit.parts += [_part(*one) for one in judged if _is_on(one[1], step)]
            source = next((frame for frame in self._sources if frame.time == step.time), None)
            is_due = step.time >= visit.looked_at + LOOK_SECONDS
            if source or is_due:
                evidence = self._look(track, step, usual_length, shrunk, source)
                if is_due:
                    self._weigh(track.id, step.time, evidence, step.seen.length / usual_length)
            if visit.large_looks and visit.looks[-1] == visit.large_looks[-1] > HORNET_EVIDENCE:
                visit.path[step.frame] = step.seen.place
        for track in ended if self._open or self._doubted else ():
            self._close(track.id)
            self._doubted.pop(track.id, None)

    def settle(self, window: Window) -> None:
        """Count the window's hornets, and take their motions back."""
        visits, counts = [*self._ended, *self._open.values()], window.counts
        self._ended = [visit for visit in self._ended if visit.parts[-1].time >= window.end]
        counts.hornets = 0 if self._has_lengths else None
        if self._sure_at == -math.inf or self._sure_at < window.start - PRESENT_SECONDS:
            return
        parts = {part for visit in visits if visit.is_likely for part in visit.parts}
        for part in parts:
            counts.hornet_steps.add((part.frame, part.track))
            if part.is_motion and window.holds(part.time):
                counts.add_motion(part.direction, -1)
        frames = {part.frame for part in parts if window.holds(part.time)}
        sure = [visit for visit in visits if visit.is_sure]
        if hornets := _most_at_once(sure, frames):
            counts.hornets, counts.hornet_picture = hornets, max(sure, key=lambda visit: visit.merit).picture

    def _begins(self, one: Judged, bodies: list[Judged], large: float, fps: float) -> bool:
        track, step, judgement = one
        self._has_lengths = step.seen.length != UNMEASURED_LENGTH
        if not self._has_lengths:
            return False
        if judgement.state != "moving" or any(_is_on(step, body) for _, body, _ in bodies):
            return False
        if step.time < self._hinted_at + PRESENT_SECONDS:
            return step.time >= self._doubted.get(track.id, -math.inf) + 2 * LOOK_SECONDS
        if step.time < self._doubted.get(track.id, -math.inf) + REST_SECONDS:
            return False
        near = (other for other in track.steps if abs(other.time - step.time) <= HINDSIGHT_SECONDS)
        return sum(other.seen.length > large for other in near) >= LARGE_SECONDS * fps

    def _look(self, track: Track, step: Step, usual: float, shrunk: Shrunk, source: Frame | None) -> float:
        length = max(step.seen.length, HORNET_LENGTH * usual)
        insect: Insect = shrunk.as_frame(), step.seen.place * PIXELS_PER_BEE, length * PIXELS_PER_BEE
        if source:
            scale = source.size[0] / self._size[0]
            insect = (
                source,
                complex(*self._to_source(step.seen.place)) * scale,
                length * self._bee_length * scale,
            )
        evidence = float(hornet_evidence(insect_crops([insect]))[0])
        if evidence > SURE_EVIDENCE and step.seen.length / usual > LARGE:  # else it is seen only in part
            visit, speed = self._open[track.id], abs(velocity_between(*a_tick_away(track, step)))
            if (merit := evidence + SHARPER_EVIDENCE * (bool(source) - speed / BLURRING_SPEED)) > visit.merit:
                visit.merit, visit.picture = merit, portrait(*insect)
        return evidence

    def _weigh(self, track: int, time: float, evidence: float, length: float) -> None:
        visit = self._open[track]
        visit.looks.append(evidence)
        visit.lengths.append(length)
        visit.looked_at = time
        if length > LARGE:
            visit.large_looks.append(evidence)
            self._hinted_at = time if evidence > SURE_EVIDENCE else self._hinted_at
            latest = visit.large_looks[-SURE_LOOKS:]
            if len(latest) == SURE_LOOKS and fmean(latest) > SURE_EVIDENCE:
                visit.is_sure, self._sure_at = True, time
        is_doubtful = fmean([0, *visit.looks[-LAST_LOOKS:]][-LAST_LOOKS:]) < DOUBTFUL_EVIDENCE
        if is_doubtful or max(visit.lengths[-SURE_LOOKS:]) < BEE_SIZED:
            self._close(track)
            self._doubted[track] = time

    def _close(self, track: int) -> None:
        if (visit := self._open.pop(track, None)) and visit.is_likely:
            self._ended.append(visit if visit.is_sure else replace(visit, picture=None))


def _part(track: Track, step: Step, judgement: Judgement) -> _Part:
    return _Part(step.frame, step.time, track.id, judgement.state == "moving", judgement.direction)


def _is_on(step: Step, body: Step) -> bool:
    return abs(step.seen.place - body.seen.place) <= BODY * max(body.seen.length, LARGE)


def _most_at_once(visits: list[_Visit], frames: set[int]) -> int:
    """Two tracks on one animal are one."""
    apart: dict[int, list[complex]] = defaultdict(list)
    for visit in visits:
        for frame, place in visit.path.items():
            if frame in frames and all(abs(place - other) > 2 * LARGE for other in apart[frame]):
                apart[frame].append(place)
    return max(map(len, apart.values()), default=0)
