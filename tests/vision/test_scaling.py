"""Work follows the number of bees, and memory does not follow the length. Lines are counted, not timed."""

import gc
import sys
import tracemalloc
from copy import deepcopy
from itertools import cycle, islice

from hypothesis import given
from hypothesis import strategies as st
from support.scenes import as_columns, count_scripted, filmed, painted, shipped, walk

from beepi.sources.simulated import BEE_LENGTH, ENTRANCE
from beepi.vision.counter import Counter
from beepi.vision.detections import SAME_BEE, Detection, one_per_bee
from beepi.vision.view import Entrance, View

PLACES = st.builds(complex, st.floats(0, 4), st.floats(0, 2))
DETECTIONS = st.builds(Detection, PLACES, st.floats(0.5, 3), st.just(1), st.floats(0, 1))


def lines_run(work):
    lines = 0

    def trace(_frame, event, _argument):
        nonlocal lines
        lines += event == "line"
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(before)
    return lines


def lines_per_sighting(across, seconds=1):
    """For a square of bees that pace to and fro, the top row to the entrance."""
    pace = list(islice(cycle(walk(0j, 0.9j, 0j)), 24 * seconds))
    homes = [complex(1 + 1.2 * x, 1 + 1.2 * y) for x in range(across) for y in range(across)]
    routes = [[home + place for place in pace] for home in homes]
    line = Entrance(0, 40, 800, 40, "top")
    return lines_run(lambda: count_scripted(*routes, entrance=line)) / len(homes) / len(pace)


def test_a_bee_in_a_crowd_costs_about_as_much_as_one_among_few():
    assert lines_per_sighting(15) < 1.5 * lines_per_sighting(4)


def test_a_late_frame_costs_as_much_as_an_early_one():
    assert lines_per_sighting(2, seconds=20) < 1.1 * lines_per_sighting(2, seconds=4)


@given(st.lists(st.tuples(st.integers(0, 2), DETECTIONS), max_size=20))
def test_comparing_only_neighbours_merges_like_comparing_every_pair(found):
    frames = [[], [], []]
    for frame, seen in deepcopy(found):
        kept = frames[frame]
        under = [k for k in kept if abs(seen.place - k.place) < SAME_BEE * max(k.length, seen.length)]
        if under:
            under[0].change = max(under[0].change, seen.change)
        else:
            kept.append(seen)
    columns = as_columns([seen for _, seen in found], [frame for frame, _ in found])
    assert one_per_bee(columns).by_frame(3) == frames


def test_the_counter_holds_no_more_late_in_a_clip_than_early():
    crossing = [painted((20 + 25 * step, 300, 0)) for step in range(24)]
    counter, sizes, objects = Counter(shipped(), View(BEE_LENGTH, ENTRANCE), 24), [], []
    tracemalloc.start()
    try:
        for index, frame in enumerate(filmed(islice(cycle(crossing), 24 * 20))):
            counter.add(frame)
            sizes.append(tracemalloc.get_traced_memory()[0])
            if index % 48 == 0:
                gc.collect()
                objects.append(len(gc.get_objects()))
    finally:
        tracemalloc.stop()
    assert counter.finish().motions > 300
    # The least of a stretch, since frames wait for their run. One frame's pictures take 100 kB.
    assert min(sizes[24 * 15 :]) < min(sizes[24 * 7 : 24 * 12]) + 100_000
    assert min(objects[7:]) < min(objects[2:5]) + 100
