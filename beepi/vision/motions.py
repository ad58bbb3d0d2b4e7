"""Judge one step of a track, with a little hindsight: is it a bee, and is it moving?"""

from typing import NamedTuple

from beepi.vision.results import Direction, State
from beepi.vision.tracks import TICK, Step, Track

HINDSIGHT_SECONDS = 0.25
OWN_WEIGHT = 0.5
LONE_EVIDENCE = 1.0  # asked of a detection that no track bears out; less of one that has company
# Flow reads low, since the ground round a bee stands still, so this is below the tenth that defines a motion.
MOVING_FLOW = 0.05
WALK, WALK_CHANGE = 0.1, 0.3
LEAP = 0.2  # a step too long for flow, which the track measures well
LEAP_CHANGE = 0.4  # unless the pixels changed this much, the track has only hopped to a neighbour


class Judgement(NamedTuple):
    state: State
    evidence: float
    direction: Direction | None = None


def judge(track: Track, step: Step) -> Judgement:
    start, end = step.time - HINDSIGHT_SECONDS, step.time + HINDSIGHT_SECONDS
    near = [other.seen.evidence for other in track.steps if start <= other.time <= end]
    mean = sum(near) / len(near)
    evidence = OWN_WEIGHT * step.seen.evidence + (1 - OWN_WEIGHT) * mean
    if evidence < LONE_EVIDENCE / len(near):
        return Judgement("rejected", evidence)
    before, after = _a_tick_away(track, step)
    seen = step.seen
    leapt = seen.change > LEAP_CHANGE and (before is step or abs(_velocity(before, step)) > LEAP)
    velocity = _velocity(before, after)
    # Stripes that move by their own spacing look still to flow.
    walked = seen.change > WALK_CHANGE and min(abs(velocity), abs(_velocity(before, step))) > WALK
    if leapt or walked or seen.flow >= MOVING_FLOW:
        return Judgement("moving", evidence, _direction(velocity))
    return Judgement("still", evidence)


def _a_tick_away(track: Track, step: Step) -> tuple[Step, Step]:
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


def _velocity(start: Step, end: Step) -> complex:
    return 0j if start is end else (end.seen.place - start.seen.place) * TICK / (end.time - start.time)


def _direction(velocity: complex) -> Direction | None:
    if not velocity:
        return None
    if abs(velocity.real) > abs(velocity.imag):
        return "lateral"
    return "upward" if velocity.imag < 0 else "downward"
