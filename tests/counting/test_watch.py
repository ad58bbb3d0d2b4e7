"""One counter runs on through many windows, and their sums are the count of the whole."""

import random
from dataclasses import replace

import pytest

from beepi.classifiers import load_classifier
from beepi.sources.simulated import BEE_LENGTH, ENTRANCE, SimulatedHive
from beepi.vision import counter as counter_module
from beepi.vision.counter import Counter
from beepi.vision.journeys import Logbook
from beepi.vision.view import View

VIEW = View(bee_length=BEE_LENGTH, entrance=ENTRANCE)
FPS = 24
SUMMED = "frames", "dropped_frames", "motions", "upward", "downward", "lateral"


def windows_of(frames, *lengths):
    counters = [Counter(load_classifier("scn"), VIEW, FPS, window_seconds=seconds) for seconds in lengths]
    taken, opened = [[] for _ in lengths], [0] * len(lengths)
    for frame in frames:
        for index, counter in enumerate(counters):
            opened[index] += counter.opens_window(frame)
            counter.add(frame)
            while counter.has_settled:
                taken[index].append(counter.take(None))
    for counter, windows, number in zip(counters, taken, opened, strict=True):
        counter.flush()
        windows += [counter.take(None) for _ in range(number - len(windows))]
    return taken


def passages(windows):
    return sorted((one.frame, one.direction) for counts in windows for one in counts.passages or [])


@pytest.mark.parametrize("seed", range(3))
def test_the_windows_add_up_to_the_whole(seed):
    chance = random.Random(seed)
    with SimulatedHive(20, seed=seed).open() as stream:
        frames = (frame for frame in stream.frames if chance.random() > 0.01)
        [whole], windows = windows_of(frames, float("inf"), chance.uniform(2, 6))
    assert len(windows) > 3 and len(whole.passages) > 10
    for key in SUMMED:
        assert sum(getattr(counts, key) for counts in windows) == getattr(whole, key)
    assert passages(windows) == passages([whole])


def test_what_is_long_past_is_forgotten(monkeypatch):
    kept = []

    class Measured(Logbook):
        def legs(self, since):
            kept.append(legs := super().legs(since))
            return legs

    monkeypatch.setattr(counter_module, "Logbook", Measured)
    with SimulatedHive(2).open() as stream:
        scene = list(stream.frames)
    frames = (replace(frame, time=frame.time + 30 * turn) for turn in range(8) for frame in scene)
    windows_of(frames, 30)
    assert len(kept) == 8 and all(leg.piece.last.time > 160 for leg in kept[-1]) and kept[-1]
