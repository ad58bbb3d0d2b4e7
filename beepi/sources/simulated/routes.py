"""Where the slot is, in pixels, and where each simulated bee goes, and when."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from beepi.vision.view import Entrance

WIDTH, HEIGHT = 640, 480
BEE_LENGTH = 40
SLOT_LEFT, SLOT_RIGHT, SLOT_TOP, SLOT_BOTTOM = 130, 510, 84, 110
ENTRANCE = Entrance(SLOT_LEFT, SLOT_BOTTOM, SLOT_RIGHT, SLOT_BOTTOM, "top")

Point = tuple[float, float]

FORAGERS_PER_SECOND = 0.9
WALKERS, RESTERS = 2, 3
_WALKING_SPEED = (3.2 * BEE_LENGTH, 4.2 * BEE_LENGTH)  # a motion starts at 2.4 lengths a second
_FLYING_SPEED = (9 * BEE_LENGTH, 14 * BEE_LENGTH)
_LEAD_IN_SECONDS = 3  # some bees are already under way in the first frame


class Pose(NamedTuple):
    x: float
    y: float
    heading: float
    """Radians clockwise from pointing right."""
    altitude: float
    """0 on the board, 1 in full flight."""


@dataclass(frozen=True)
class Route:
    """Straight legs between timed poses."""

    times: np.ndarray
    poses: np.ndarray
    scale: float

    def at(self, time: float) -> Pose | None:
        if not self.times[0] <= time <= self.times[-1]:
            return None
        return Pose(*(float(np.interp(time, self.times, column)) for column in self.poses.T))


def plan_routes(seconds: float, rng: np.random.Generator) -> list[Route]:
    routes = [_rester(place, seconds, rng) for place in range(RESTERS)]
    routes += [_walker(seconds, rng) for _ in range(WALKERS)]
    time = -float(_LEAD_IN_SECONDS)
    while time < seconds:
        routes.append(_forager(time, rng))
        time += rng.uniform(0.4, 1.6) / FORAGERS_PER_SECOND
    return routes


class _RouteBuilder:
    def __init__(self, time: float, start: Point, altitude: float, rng: np.random.Generator) -> None:
        self._rng = rng
        self.times = [time]
        self.poses = [Pose(*start, rng.uniform(-math.pi, math.pi), altitude)]

    def go(self, target: Point, altitude: float = 0) -> None:
        here = self.poses[-1]
        speed = self._rng.uniform(*(_FLYING_SPEED if altitude or here.altitude else _WALKING_SPEED))
        bearing = math.atan2(target[1] - here.y, target[0] - here.x)
        heading = here.heading + math.remainder(bearing - here.heading, math.tau)
        start, duration = self.times[-1], math.dist(here[:2], target) / speed
        end = np.array(Pose(*target, heading, altitude))
        # The turn is over a fifth of the way along, so that bees do not slide sideways.
        turned = Pose(*(0.8 * np.array(here) + 0.2 * end))._replace(heading=heading)
        self.times += [start + 0.2 * duration, start + duration]
        self.poses += [turned, Pose(*end)]

    def wait(self, seconds: float) -> None:
        self.times.append(self.times[-1] + seconds)
        self.poses.append(self.poses[-1])

    def build(self) -> Route:
        return Route(np.array(self.times), np.array(self.poses), self._rng.uniform(0.92, 1.08))


def _rester(place: int, seconds: float, rng: np.random.Generator) -> Route:
    spot = (WIDTH * (place + rng.uniform(0.2, 0.8)) / RESTERS, rng.uniform(250, HEIGHT - 50))
    route = _RouteBuilder(-_LEAD_IN_SECONDS, spot, 0, rng)
    route.wait(_LEAD_IN_SECONDS + seconds)
    return route.build()


def _walker(seconds: float, rng: np.random.Generator) -> Route:
    def spot() -> Point:
        return rng.uniform(40, WIDTH - 40), rng.uniform(SLOT_BOTTOM + 2 * BEE_LENGTH, HEIGHT - 40)

    route = _RouteBuilder(-_LEAD_IN_SECONDS, spot(), 0, rng)
    while route.times[-1] < seconds:
        route.go(spot())
        route.wait(rng.uniform(0.5, 2.5))
    return route.build()


def _forager(time: float, rng: np.random.Generator) -> Route:
    """Flies in, lands and walks into the slot, or does the same backwards."""
    door = rng.uniform(SLOT_LEFT + BEE_LENGTH, SLOT_RIGHT - BEE_LENGTH)
    landing = (door + rng.uniform(-40, 40), SLOT_BOTTOM + rng.uniform(1.5, 3) * BEE_LENGTH)
    stops = [
        ((rng.uniform(0, WIDTH), HEIGHT + 2 * BEE_LENGTH), 1.0),
        ((landing[0] + rng.uniform(-90, 90), landing[1] + rng.uniform(90, 150)), 0.6),
        (landing, 0.0),
        ((door, SLOT_BOTTOM - BEE_LENGTH), 0.0),
    ]
    if rng.random() < 0.5:
        stops.reverse()
    route = _RouteBuilder(time, *stops[0], rng)
    for stop in stops[1:]:
        route.go(*stop)
    return route.build()
