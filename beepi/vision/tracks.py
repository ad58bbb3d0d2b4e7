"""Link detections of the same bee across frames.

Each track is a Kalman filter whose doubt is the same in every direction, so it is three numbers.
"""

import math
from bisect import bisect
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from beepi.vision.assignment import assign
from beepi.vision.detections import Detection

TICK = 1 / 24
"""Speeds are in bee lengths per tick, whatever the frame rate."""

MEMORY_SECONDS = 0.55  # enough to look both ways from a step that is being judged
FLYING_PATIENCE, WALKING_PATIENCE = 0.15, 0.7  # seconds unseen before a track ends
WALKING_SPEED = 0.25
# Variances, in bee lengths and ticks.
PLACE_NOISE = 0.006
UNKNOWN_SPEED = 0.6
SWERVE, SWERVE_PER_SPEED = 0.0005, 0.15
WALK_TICKS, FLIGHT_TICKS = 4.0, 15.0  # for how long a bee keeps its velocity
TAIL = 4.0  # Student's degrees of freedom: bees start and stop far more sharply than a Gaussian allows
SURPRISE = 4.0
# Log-likelihoods.
LINK_GAIN = 5.0
MISSED_COST, UNLIKE_COST = 1.0, 0.15


@dataclass(slots=True)
class Step:
    frame: int
    time: float
    seen: Detection


class End(NamedTuple):
    time: float
    place: complex
    velocity: complex


class Piece(NamedTuple):
    """All that is needed of an ended track, to join it to others."""

    id: int
    first: End
    last: End
    hits: int
    evidence: float


@dataclass(eq=False, slots=True)
class Track:
    id: int
    steps: deque[Step]
    """Only the latest, MEMORY_SECONDS of those before it, and one more."""
    place: complex
    evidence: float
    """A running mean."""
    first: End
    velocity: complex = 0j
    hits: int = 1
    walking: bool = False
    doubt: tuple[float, float, float] = field(default_factory=lambda: (PLACE_NOISE, 0.0, UNKNOWN_SPEED))
    """The variance of the place, its covariance with the velocity, and the variance of that."""

    def piece(self) -> Piece:
        last = End(self.steps[-1].time, self.place, self.velocity)
        return Piece(self.id, self.first, last, self.hits, self.evidence)

    def forecast(self, time: float) -> tuple[complex, complex, float, float, float]:
        """The place, the velocity and the doubt."""
        ticks = (time - self.steps[-1].time) / TICK
        velocity = self.velocity
        place_doubt, shared, speed_doubt = self.doubt
        kept = 1 / (1 + ticks / (WALK_TICKS if self.walking else FLIGHT_TICKS))
        travel = ticks * kept
        swerve = (SWERVE + SWERVE_PER_SPEED * abs(velocity) ** 2) * ticks
        return (
            self.place + velocity * travel,
            velocity * kept,
            place_doubt + travel * (2 * shared + travel * (speed_doubt + swerve / 3)),
            kept * (shared + travel * speed_doubt) + swerve * travel / 2,
            kept * kept * speed_doubt + swerve,
        )

    def extend(self, step: Step, forecast: tuple[complex, complex, float, float, float]) -> None:
        place, velocity, place_doubt, shared, speed_doubt = forecast
        miss = step.seen.place - place
        surprise = abs(miss) ** 2 / (SURPRISE * (place_doubt + PLACE_NOISE))
        if surprise > 1:  # it took off or stopped, so its past says less
            place_doubt, shared, speed_doubt = (
                place_doubt * surprise,
                shared * surprise,
                speed_doubt * surprise,
            )
        spread = place_doubt + PLACE_NOISE
        follow, steer = place_doubt / spread, shared / spread
        self.place, self.velocity = place + follow * miss, velocity + steer * miss
        self.doubt = follow * PLACE_NOISE, steer * PLACE_NOISE, speed_doubt - steer * shared
        self.hits = hits = self.hits + 1
        self.walking = hits > 2 and abs(self.velocity) < WALKING_SPEED
        self.evidence += (step.seen.evidence - self.evidence) / (hits if hits < 8 else 8)
        if hits <= 3:
            self.first = self.first._replace(velocity=self.velocity)
        # Forget first: after dropped frames, steps from long before this one are still to be judged.
        steps = self.steps
        forgotten = steps[-1].time - MEMORY_SECONDS
        while len(steps) > 1 and steps[1].time < forgotten:
            steps.popleft()
        steps.append(step)


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._ids = count()
        self._time = 0.0

    def walkers(self) -> Iterator[complex]:
        """Where the bees on foot were last seen."""
        return (track.steps[-1].seen.place for track in self.tracks if track.walking and track.evidence > 0)

    def retire(self) -> list[Track]:
        """Remove and return the tracks that have been out of sight for too long."""
        live: list[Track] = []
        ended: list[Track] = []
        for track in self.tracks:
            patience = WALKING_PATIENCE if track.walking else FLYING_PATIENCE
            (ended if self._time - track.steps[-1].time > patience else live).append(track)
        self.tracks = live
        return ended

    def link(self, frame: int, time: float, detections: list[Detection]) -> list[tuple[Track, Step]]:
        forecasts = [track.forecast(time) for track in self.tracks] if detections else []
        owners = assign(self._gains(forecasts, detections))
        self._time = time
        linked = []
        for index, seen in enumerate(detections):
            step = Step(frame, time, seen)
            if (row := owners.get(index)) is None:
                track = Track(
                    next(self._ids), deque([step]), seen.place, seen.evidence, End(time, seen.place, 0j)
                )
                self.tracks.append(track)
            else:
                track = self.tracks[row]
                track.extend(step, forecasts[row])
            linked.append((track, step))
        return linked

    def _gains(self, forecasts: list, detections: list[Detection]) -> list[list[tuple[float, int]]]:
        """For each track, the log-odds that each detection nearby is its bee and not a new one."""
        ordered = sorted([(seen.place.real, column, seen.place) for column, seen in enumerate(detections)])
        across = [x for x, _, _ in ordered]
        power = TAIL / 2 + 1
        gains = []
        for track, (expected, _, doubt, _, _) in zip(self.tracks, forecasts):
            spread = doubt + PLACE_NOISE
            best = LINK_GAIN - math.log(spread)
            if track.steps[-1].time < self._time:
                best -= MISSED_COST
            options = []
            if best > 0:
                scale = TAIL * spread
                reach = math.sqrt(scale * math.expm1(best / power))
                x = expected.real
                for _, column, place in ordered[bisect(across, x - reach) : bisect(across, x + reach)]:
                    if (apart := abs(place - expected)) < reach:
                        unlike = UNLIKE_COST * abs(track.evidence - detections[column].evidence)
                        options.append((best - power * math.log1p(apart * apart / scale) - unlike, column))
            gains.append(options)
        return gains
