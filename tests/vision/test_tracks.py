"""The tracker, its assignment, and the joining of its pieces, on bare points."""

import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beepi.vision.assignment import assign
from beepi.vision.detections import Detection
from beepi.vision.joining import join
from beepi.vision.journeys import Logbook, journeys, track_ids
from beepi.vision.motions import Judgement
from beepi.vision.tracks import Tracker

RATES = [10, 25, 90]


def follow(*bees, fps=25, seconds=2.0, evidence=None, noise=0.03):
    """Each bee is its place at a time, or None while unseen. Gives each one's track ids, and the legs."""
    random, tracker, logbook = np.random.default_rng(0), Tracker(), Logbook()
    ids = [[] for _ in bees]
    for frame in range(round(seconds * fps)):
        places = [bee(frame / fps) for bee in bees]
        seen = [index for index in random.permutation(len(bees)) if places[index] is not None]
        detections = [
            Detection(
                places[index] + complex(*random.normal(0, noise, 2)), 1, evidence[index] if evidence else 3
            )
            for index in seen
        ]
        linked, _ = tracker.link(frame, frame / fps, detections)
        logbook.follow([(track, step, Judgement("moving", 3)) for track, step in linked], fps)
        for index, (track, _) in zip(seen, linked, strict=True):
            ids[index].append(track.id)
    return ids, logbook.legs()


def joined_ids(legs):
    return track_ids(journeys(legs), legs)


def one_each(ids, legs=None):
    bees = joined_ids(legs) if legs else {}
    names = [{bees.get(track, track) for track in tracks} for tracks in ids]
    return all(len(name) == 1 for name in names) and len(set.union(*names)) == len(ids)


def unseen(bee, start, end):
    return lambda time: None if start <= time < end else bee(time)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.dictionaries(st.integers(0, 3), st.integers(-2, 9)), max_size=5))
def test_assignment_is_as_good_as_trying_everything(rows):
    owners = assign([[(gain, column) for column, gain in row.items()] for row in rows])
    assert len(set(owners.values())) == len(owners)
    best = 0
    for columns in itertools.product(*([None, *row] for row in rows)):
        taken = [(row, column) for row, column in zip(rows, columns, strict=True) if column is not None]
        if len({column for _, column in taken}) == len(taken):
            best = max(best, sum(row[column] for row, column in taken))
    assert sum(rows[row][column] for column, row in owners.items()) == best


SCENES = {
    "walkers brush past": [lambda t: 2 * t, lambda t: 4 - 2 * t + 0.4j],
    "a walker stops beside another": [lambda t: 3 * min(t, 1), lambda t: 3.5 + 0j],
    "a flier passes over a sitter": [lambda t: 15 * (t - 1) + 0.3j, lambda t: 0j],
    "fliers cross": [lambda t: 15 * (t - 1.02), lambda t: 15j * (t - 0.98)],
    "a flier circles": [lambda t: 4 * np.exp(3j * t)],
    "one lands": [lambda t: 15 * min(t - 1, 0) ** 2 / 2],
    "one takes off": [lambda t: 30 * max(t - 1, 0) ** 2 / 2],
    "a sitter is hidden by a walker": [unseen(lambda t: 0j, 0.9, 1.2), lambda t: 2 * (t - 1) + 0.3j],
}


@pytest.mark.parametrize("fps", RATES)
@pytest.mark.parametrize("scene", SCENES)
def test_each_bee_has_one_id_of_its_own(scene, fps):
    assert one_each(*follow(*SCENES[scene], fps=fps))


def test_a_bee_that_crosses_the_picture_in_three_frames_is_one():
    assert one_each(*follow(lambda t: 60 * t, seconds=0.12))


def test_a_bee_does_not_swap_with_its_shadow_where_they_meet():
    bee, shadow = (lambda t: 10 * t + 0.1j * abs(t - 1)), (lambda t: 10 * t - 0.1j * abs(t - 1))
    assert one_each(follow(bee, shadow, evidence=[6, -1])[0])


@pytest.mark.parametrize("fps", RATES)
@pytest.mark.parametrize(("speed", "gap"), [(0.3, 0.9), (12, 0.3)])
def test_hindsight_joins_a_bee_that_was_lost(speed, gap, fps):
    bees = [unseen(lambda t, row=row: speed * t + row * 4j, 1, 1 + gap) for row in range(2)]
    ids, legs = follow(*bees, fps=fps, seconds=3, noise=0.01)  # an end's velocity is from one tick
    assert len(legs) == 4
    assert one_each(ids, legs)
    assert len(journeys(legs)) == 2


def test_bees_that_come_and_go_at_one_spot_are_not_joined():
    def at_the_door(time):
        """Every 3 s one comes out and flies off, and another walks in."""
        time %= 3
        return 0.5 + 0.5j + time if time < 1 else 0.5 + 0.5j + 1j * (2.2 - time) if 1.2 < time < 2.2 else None

    _, legs = follow(at_the_door, seconds=30)
    assert len(journeys(legs)) == 20


def test_nothing_joins_to_nothing():
    assert join([]) == {}


def test_a_crowd_keeps_its_tracks_in_flat_memory():
    random, tracker, sizes = np.random.default_rng(0), Tracker(), []
    grid = np.array([complex(x, y) for x in range(20) for y in range(15)])
    tracemalloc.start()
    try:
        for frame in range(60):
            places = grid + 0.05 * frame + random.normal(0, 0.04, (len(grid), 2)) @ [1, 1j]
            linked, _ = tracker.link(frame, frame / 25, [Detection(place, 1, 3) for place in places.tolist()])
            assert [track.id for track, _ in linked] == list(range(len(grid)))
            tracker.forget(frame / 25 - 0.5)
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert sizes[-1] < 1.1 * sizes[29]
