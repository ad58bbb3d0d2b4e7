"""Judge one step of a track, with a little hindsight: is it a bee, and is it moving?"""

from bisect import bisect, bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from beepi.vision.detections import UNMEASURED_LENGTH, Detections
from beepi.vision.flow import Flow
from beepi.vision.frame import quantile
from beepi.vision.results import Direction, State
from beepi.vision.tracks import TICK, Step, Track, velocity_between

HINDSIGHT_SECONDS = 0.25
OWN_WEIGHT = 0.5
LONE_EVIDENCE = 1.0  # asked of a detection that no track bears out; less of one that has company
# Flow reads low, since the ground round a bee stands still, so this is below the tenth that defines a motion.
MOVING_FLOW = 0.05
CREEP_CHANGE = 0.05  # where the pixels changed less, any flow is noise
WALK, WALK_CHANGE = 0.1, 0.3
LEAP = 0.2  # a step too long for flow, which the track measures well
LEAP_CHANGE = 0.4  # unless the pixels changed this much, the track has only hopped to a neighbour
MEASURING_EVIDENCE = 2.0
FEWEST_LENGTHS, MOST_LENGTHS = 10, 1000
MEASURED_SHARE = 0.6  # of a wrong scale: a model's measures lean towards the length that it was given
MOST_CORRECTION = 1.4


@dataclass(slots=True)
class Judgement:
    state: State
    evidence: float
    direction: Direction | None = None


Judged = tuple[Track, Step, Judgement]


class UsualLength:
    """How long the model measures the bees here, in given lengths. So the given one need only be near."""

    def __init__(self) -> None:
        self._lengths = np.ones(FEWEST_LENGTHS)
        self.length = 1.0
        self.measured = 1.0
        """As the model gives lengths."""

    def learn(self, found: Detections) -> None:
        sure = found.length[(found.evidence > MEASURING_EVIDENCE) & (found.length != UNMEASURED_LENGTH)]
        if len(sure):
            self._lengths = np.concatenate([self._lengths, sure])[-MOST_LENGTHS:]
            length = quantile(self._lengths, 0.5) ** (1 / MEASURED_SHARE)
            self.length = min(max(length, 1 / MOST_CORRECTION), MOST_CORRECTION)
            self.measured = self.length**MEASURED_SHARE


def judge(track: Track, step: Step, usual_length: float, fps: float) -> Judgement:
    """By its track alone. One that is still by that may yet be creeping."""
    times, seen = track.times, step.seen
    start, end = (
        bisect_left(times, step.time - HINDSIGHT_SECONDS),
        bisect(times, step.time + HINDSIGHT_SECONDS),
    )
    mean = (track.sums[end] - track.sums[start]) / (end - start)
    evidence = OWN_WEIGHT * seen.evidence + (1 - OWN_WEIGHT) * mean
    if evidence < LONE_EVIDENCE * fps * TICK / (end - start):
        return Judgement("rejected", evidence)
    if seen.change > WALK_CHANGE:
        before, after = a_tick_away(track, step)
        velocity, arrival = velocity_between(before, after), abs(velocity_between(before, step))
        leapt = seen.change > LEAP_CHANGE and (before is step or arrival > LEAP * usual_length)
        # Stripes that move by their own spacing look still to flow.
        if leapt or min(abs(velocity), arrival) > WALK * usual_length:
            return Judgement("moving", evidence, _direction(velocity))
    return Judgement("still", evidence)


def find_creepers(frames: Sequence[tuple[int, list[Judged]]], flow: Flow, usual_length: float) -> None:
    """Those whose steps are too short for a track to tell. Each frame comes with its slot in the run."""
    still = [
        (slot, one)
        for slot, judged in frames
        for one in judged
        if one[2].state == "still" and one[1].seen.change > CREEP_CHANGE
    ]
    if still:
        flows = flow(np.array([slot for slot, _ in still]), np.array([one[1].seen.place for _, one in still]))
        for index in (flows >= MOVING_FLOW * usual_length).nonzero()[0].tolist():
            track, step, judgement = still[index][1]
            judgement.state, judgement.direction = (
                "moving",
                _direction(velocity_between(*a_tick_away(track, step))),
            )


def a_tick_away(track: Track, step: Step) -> tuple[Step, Step]:
    """The steps a tick before and after, or the furthest there are. At 90 fps neighbours are too close."""
    before = bisect(track.times, step.time - 0.75 * TICK, 1) - 1
    after = bisect_left(track.times, step.time + 0.75 * TICK, before, len(track.times) - 1)
    return track.steps[before], track.steps[after]


def _direction(velocity: complex) -> Direction | None:
    if not velocity:
        return None
    if abs(velocity.real) > abs(velocity.imag):
        return "lateral"
    return "upward" if velocity.imag < 0 else "downward"
