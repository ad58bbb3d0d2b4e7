"""Scenes for the counter: painted, to test all of it, or scripted, to test what follows detection."""

from functools import cache
from unittest import mock

import numpy as np

from beepi.classifiers import InputSpec, load_classifier
from beepi.sources.simulated import BEE_LENGTH
from beepi.sources.simulated.painting import paint_bee, paint_board, paint_shadow
from beepi.sources.simulated.routes import Pose
from beepi.vision.counter import Counter
from beepi.vision.detections import Detection, Detections
from beepi.vision.finder import Found
from beepi.vision.frame import Frame
from beepi.vision.shrink import Shrinker
from beepi.vision.view import View

SCRIPTED_SIDE = 20  # bee lengths


@cache
def shipped():
    return load_classifier("scn")


@cache
def _board():
    return paint_board(np.random.default_rng(0))


def painted(*bees):
    """The simulated board with a bee at each (x, y, heading)."""
    image = _board().copy()
    for paint in (paint_shadow, paint_bee):
        for bee in bees:
            paint(image, Pose(*bee, 0), 1)
    return image


def filmed(images, fps=24):
    return (Frame.from_bgr(image, index / fps) for index, image in enumerate(images))


def count(frames, bee_length=BEE_LENGTH, fps=24, tier1="fast", classifier=None, known=None, **view):
    """The counts, and each frame's motions."""
    motions = []

    def keep(frame, sightings):
        assert frame == len(motions)
        motions.append([sighting for sighting in sightings if sighting.state == "moving"])

    counter = Counter(classifier or shipped(), View(bee_length, **view), fps, tier1, keep, known=known)
    for frame in frames:
        counter.add(frame)
    return counter.finish(), motions


def walk(*stops, speed=0.15):
    """One place a frame along straight legs. Places are x + iy, in bee lengths."""
    places = [stops[0]]
    for stop in stops[1:]:
        places += np.linspace(places[-1], stop, round(abs(stop - places[-1]) / speed) + 1)[1:].tolist()
    return places


def as_columns(detections, frames=None):
    """All in one frame, unless each one's is given."""
    kinds = {"place": complex, "length": float, "evidence": float, "change": float, "crop": int}
    columns = (np.array([getattr(seen, name) for seen in detections], kind) for name, kind in kinds.items())
    return Detections(np.array(frames or [0] * len(detections), int), *columns)


def count_scripted(*routes, ticks=None, fps=24, **view):
    """Count with a finder that sees each route's bee at its place, and nothing at None or past its end.

    In place of a place, a route may give a whole detection.
    """
    size = (SCRIPTED_SIDE * BEE_LENGTH,) * 2

    class ScriptedFinder:
        shrinker = Shrinker(size, BEE_LENGTH, InputSpec())

        def add(self, frame):
            index = round(frame.time * fps)
            seen = [route[index] for route in routes if index < len(route) and route[index] is not None]
            found = [one if isinstance(one, Detection) else Detection(one, 1, 5, 1) for one in seen]
            return [Found([self.shrinker(frame)], False, as_columns(found), None, lambda slots, _: 0 * slots)]

        def flush(self):
            return []

    plane = np.zeros(size, np.uint8)
    frames = (Frame(plane, plane, plane, tick / fps) for tick in ticks or range(max(map(len, routes))))
    with mock.patch("beepi.vision.counter.Finder", lambda *_: ScriptedFinder()):
        return count(frames, fps=fps, **view)
