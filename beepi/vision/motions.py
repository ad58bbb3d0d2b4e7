"""Judge one step of a track, with a little hindsight: is it a bee, and is it moving?"""

from collections import deque
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from beepi.vision.detections import UNMEASURED_LENGTH, Detection
from beepi.vision.results import Direction, State
from beepi.vision.tracks import TICK, Step, Track, velocity_between

HINDSIGHT_SECONDS = 0.25
OWN_WEIGHT = 0.5
LONE_EVIDENCE = 1.0  # asked of a detection that no track bears out; less of one that has company
# Flow reads low, since the ground round a bee stands still, so this is below the tenth that defines a motion.
MOVING_FLOW = 0.05
WALK, WALK_CHANGE = 0.1, 0.3
LEAP = 0.2  # a step too long for flow, which the track measures well
LEAP_CHANGE = 0.4  # unless the pixels changed this much, the track has only hopped to a neighbour
MEASURING_EVIDENCE = 2.0
FEWEST_LENGTHS, MOST_LENGTHS = 10, 1000
MEASURED_SHARE = 0.6  # of a wrong scale: a model's measures lean towards the length that it was given
MOST_CORRECTION = 1.4


class Judgement(NamedTuple):
    state: State
    evidence: float
    direction: Direction | None = None


class UsualLength:
    """How long the model measures the bees here, in given lengths. So the given one need only be near."""

    def __init__(self) -> None:
        self._lengths = deque([1.0] * FEWEST_LENGTHS, MOST_LENGTHS)
        self.length = 1.0

    @property
    def measured(self) -> float:
        """As the model gives lengths."""
        return self.length**MEASURED_SHARE

    def learn(self, detections: Iterable[Detection]) -> None:
        sure = (seen.length for seen in detections if seen.evidence > MEASURING_EVIDENCE)
        self._lengths.extend(length for length in sure if length != UNMEASURED_LENGTH)
        length = median(self._lengths) ** (1 / MEASURED_SHARE)
        self.length = min(max(length, 1 / MOST_CORRECTION), MOST_CORRECTION)


def judge(track: Track, step: Step, usual_length: float, fps: float) -> Judgement:
    start, end = step.time - HINDSIGHT_SECONDS, step.time + HINDSIGHT_SECONDS
    near = [other.seen.evidence for other in track.steps if start <= other.time <= end]
    mean = sum(near) / len(near)
    evidence = OWN_WEIGHT * step.seen.evidence + (1 - OWN_WEIGHT) * mean
    if evidence < LONE_EVIDENCE * fps * TICK / len(near):
        return Judgement("rejected", evidence)
    before, after = a_tick_away(track, step)
    seen = step.seen
    leapt = seen.change > LEAP_CHANGE and (
        before is step or abs(velocity_between(before, step)) > LEAP * usual_length
    )
    velocity = velocity_between(before, after)
    # Stripes that move by their own spacing look still to flow.
    walked = (
        seen.change > WALK_CHANGE
        and min(abs(velocity), abs(velocity_between(before, step))) > WALK * usual_length
    )
    if leapt or walked or seen.flow >= MOVING_FLOW * usual_length:
        return Judgement("moving", evidence, _direction(velocity))
    return Judgement("still", evidence)


def a_tick_away(track: Track, step: Step) -> tuple[Step, Step]:
    """The steps a tick before and after, or the furthest there are. At 90 fps neighbours are too close."""
    before, after = track.steps[0], track.steps[-1]
    earlier, later = step.time - 0.75 * TICK, step.time + 0.75 * TICK
    for other in track.steps:
        if other.time <= earlier:
            before = other
        elif other.time >= later:
            after = other
            break
    return before, after


def _direction(velocity: complex) -> Direction | None:
    if not velocity:
        return None
    if abs(velocity.real) > abs(velocity.imag):
        return "lateral"
    return "upward" if velocity.imag < 0 else "downward"
