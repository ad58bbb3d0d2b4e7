"""Link detections of the same bee across frames.

Each track is a Kalman filter whose doubt is the same in every direction, and grows with speed and absence.
This runs for every bee in every frame, so it keeps to plain numbers and few calls.
"""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from math import expm1, log, log1p, sqrt

from beepi.vision.assignment import Options, assign
from beepi.vision.detections import Detection

TICK = 1 / 24
"""Speeds are in bee lengths per tick, whatever the frame rate."""

WALKING_SPEED = 0.3
COASTING = 20.0  # the ticks in which a velocity is half forgotten
# Variances, in bee lengths and ticks.
PLACE_NOISE = 0.009  # of a detection of the usual length
UNKNOWN_SPEED = 0.4
WANDER, SWERVE = 0.0015, 0.35  # the second as a share of the squared speed
# Log-odds against a link.
MISSED_COST, NEW_COST, UNLIKE_COST = 0.3, 0.7, 0.2


@dataclass(frozen=True, slots=True)
class Gait:
    patience: float
    """Seconds unseen before a track ends."""
    tail: float
    """Student's degrees of freedom, for where the bee turns up. The fewer, the more often it is far off."""
    odds: float
    """The log-odds of a link where the doubt is one bee length."""
    absence_cost: float
    """For each second unseen."""


WALK = Gait(patience=0.7, tail=12.0, odds=3.8, absence_cost=11.0)
FLIGHT = Gait(patience=0.15, tail=1.0, odds=4.5, absence_cost=3.0)


@dataclass(slots=True)
class Step:
    frame: int
    time: float
    seen: Detection


def velocity_between(start: Step, end: Step) -> complex:
    return 0j if start is end else (end.seen.place - start.seen.place) * TICK / (end.time - start.time)


Estimate = tuple[complex, complex, float, float, float]
"""A place and a velocity; the variance of the place, their covariance, and the variance of the velocity."""


class Track:
    __slots__ = ("_estimate", "evidence", "gait", "hits", "id", "noise", "steps", "sums", "time", "times")

    def __init__(self, id: int, step: Step) -> None:
        seen = step.seen
        self.id, self.time, self.hits, self.gait = id, step.time, 1, FLIGHT
        self.steps, self.times = [step], [step.time]
        """Only the latest: see `Tracker.forget`."""
        self.sums = [0.0, seen.evidence]
        """Of the evidence before each step, and of all."""
        self.evidence = seen.evidence
        """A running mean."""
        self.noise = PLACE_NOISE * max(seen.length, 1.0) ** 2
        self._estimate: Estimate = seen.place, 0j, self.noise, 0.0, UNKNOWN_SPEED

    def forecast(self, time: float) -> Estimate:
        place, velocity, doubt, shared, speed_doubt = self._estimate
        ticks, speed = (time - self.time) / TICK, abs(velocity)
        kept = 1.0 / (1.0 + ticks / COASTING)
        travel = ticks * kept
        speed_doubt += SWERVE * speed * speed * ticks
        carried = shared + travel * speed_doubt
        doubt += travel * (shared + carried) + WANDER * ticks
        return place + velocity * travel, velocity * kept, doubt, kept * carried, kept * kept * speed_doubt

    def extend(self, step: Step, forecast: Estimate) -> None:
        place, velocity, doubt, shared, speed_doubt = forecast
        seen, noise = step.seen, self.noise
        miss, spread = seen.place - place, doubt + noise
        follow, steer = doubt / spread, shared / spread
        velocity += miss * steer
        self._estimate = (
            place + miss * follow,
            velocity,
            follow * noise,
            steer * noise,
            speed_doubt - steer * shared,
        )
        self.hits = hits = self.hits + 1
        self.evidence += (seen.evidence - self.evidence) / (hits if hits < 8 else 8)
        self.gait = WALK if hits > 2 and abs(velocity) < WALKING_SPEED else FLIGHT
        self.steps.append(step)
        self.times.append(step.time)
        self.sums.append(self.sums[-1] + seen.evidence)
        self.time = step.time


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._ids = count()
        self._time = 0.0
        self._latest: dict[complex, Track] = {}
        """The tracks of the last frame, by their places in it."""

    def walkers(self) -> Iterator[complex]:
        """Where the bees on foot were last seen."""
        return (
            track.steps[-1].seen.place for track in self.tracks if track.gait is WALK and track.evidence > 0
        )

    def forget(self, before: float) -> None:
        """The steps before that time, but for each track's last of them."""
        for track in self.tracks:
            past = bisect(track.times, before, 1) - 1
            del track.steps[:past], track.times[:past], track.sums[:past]

    def link(
        self, frame: int, time: float, detections: list[Detection]
    ) -> tuple[list[tuple[Track, Step]], list[Track]]:
        """Also removes and returns the tracks that have now been out of sight for too long."""
        # A verdict that was used again has the very same place, which settles whose it is.
        owners = [self._latest.get(seen.place) for seen in detections]
        unsettled = [column for column, track in enumerate(owners) if not track]
        forecasts: dict[Track, Estimate] = {}
        if unsettled:
            resting = set(owners)
            forecasts = {track: track.forecast(time) for track in self.tracks if track not in resting}
            rows = list(forecasts)
            for column, row in assign(self._odds(forecasts, [detections[i] for i in unsettled])).items():
                owners[unsettled[column]] = rows[row]
        self._time, self._latest = time, {}
        tracks, linked = self.tracks, []
        for track, seen in zip(owners, detections, strict=True):
            step = Step(frame, time, seen)
            if track and track.time < time:
                track.extend(step, forecasts.get(track) or track.forecast(time))
            else:
                tracks.append(track := Track(next(self._ids), step))
            self._latest[seen.place] = track
            linked.append((track, step))
        if ended := [track for track in tracks if time - track.time > track.gait.patience]:
            self.tracks = [track for track in tracks if time - track.time <= track.gait.patience]
        return linked, ended

    def _odds(self, forecasts: dict[Track, Estimate], detections: list[Detection]) -> list[Options]:
        """For each track, the log-odds that each detection in reach is its bee and not a new one.

        Unlike evidence counts against it, so that a bee does not swap with its shadow.
        """
        across = [seen.place.real for seen in detections]
        down = [seen.place.imag for seen in detections]
        order = sorted(range(len(detections)), key=across.__getitem__)
        across.sort()
        rows: list[Options] = []
        for track, (expected, _, doubt, _, _) in forecasts.items():
            gait, spread = track.gait, doubt + track.noise
            best = gait.odds - log(spread) - NEW_COST / track.hits
            if track.time < self._time:
                best -= MISSED_COST + gait.absence_cost * (self._time - track.time)
            options = []
            if best > 0.0:
                scale, power = gait.tail * spread, gait.tail / 2.0 + 1.0
                x, y, reach = expected.real, expected.imag, sqrt(scale * expm1(best / power))
                top, bottom = y - reach, y + reach
                for column in order[bisect(across, x - reach) : bisect(across, x + reach)]:
                    if top < down[column] < bottom:
                        seen = detections[column]
                        apart = abs(seen.place - expected)
                        unlike = UNLIKE_COST * abs(track.evidence - seen.evidence)
                        options.append((best - power * log1p(apart * apart / scale) - unlike, column))
            rows.append(options)
        return rows
