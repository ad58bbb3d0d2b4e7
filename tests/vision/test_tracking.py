"""Tracks and motions, from scripted detections: these hold for any model."""

import pytest
from support.scenes import count_scripted, walk

from beepi.vision.detections import Detection

MIDDLE = 10 + 10j


def tracks(motions):
    return {motion.track for frame in motions for motion in frame}


@pytest.mark.parametrize("speed", [0.15, 1.2], ids=["walking", "flying"])
@pytest.mark.parametrize(
    ("way", "direction"), [(1 - 6j, "upward"), (1 + 6j, "downward"), (6 + 1j, "lateral"), (-6, "lateral")]
)
def test_each_motion_has_the_direction_of_travel(way, direction, speed):
    route = walk(MIDDLE, MIDDLE + way, speed=speed)
    counts, motions = count_scripted(route)
    assert counts.motions == getattr(counts, direction) == len(route)
    assert counts.upward + counts.downward + counts.lateral == counts.motions
    assert len(tracks(motions)) == 1


def test_a_bee_seen_once_is_a_motion_without_a_direction():
    counts, _ = count_scripted([None, MIDDLE, None])
    assert (counts.motions, counts.upward, counts.downward, counts.lateral) == (1, 0, 0, 0)


def test_fliers_that_cross_keep_their_tracks():
    across, down = walk(2 + 10j, 18 + 10j, speed=0.8), walk(10 + 2j, 10 + 18j, speed=0.8)
    _, motions = count_scripted(across, down)
    away = [motion for frame in motions[:8] + motions[13:] for motion in frame]
    assert len(away) == 32
    assert len({(motion.track, motion.direction) for motion in away}) == len(tracks(motions)) == 2


@pytest.mark.parametrize(("speed", "gap", "expected"), [(0.15, 3, 1), (0.8, 2, 1), (0.15, 24, 2)])
def test_a_track_bridges_only_a_short_gap(speed, gap, expected):
    route = walk(2 + 10j, 18 + 10j, speed=speed)
    route[8 : 8 + gap] = [None] * gap
    assert len(tracks(count_scripted(route)[1])) == expected


def test_a_track_bears_out_a_doubtful_frame_that_would_not_count_alone():
    route = walk(2 + 10j, 8 + 10j)
    route[20] = Detection(route[20], 1, -0.5, 1)
    assert count_scripted(route)[0].motions == len(route)
    assert count_scripted([None, Detection(MIDDLE, 1, -0.5, 1), None])[0].motions == 0


def test_dropped_frames_do_not_make_a_creeping_bee_move():
    route = walk(2 + 10j, 5 + 10j, speed=0.04)
    ticks = [tick for tick in range(len(route)) if tick % 15 < 6]
    counts, motions = count_scripted(route, ticks=ticks)
    assert counts.dropped_frames == ticks[-1] + 1 - len(ticks)
    assert not any(motions[1:])  # in the first frame it has just appeared


def test_the_head_and_tail_of_a_large_bee_are_one_motion():
    route = walk(4 + 10j, 14 + 10j, speed=0.5)
    parts = ([Detection(place + offset, 3, 5, 1) for place in route] for offset in (0, 0.8, -0.8))
    assert [len(frame) for frame in count_scripted(*parts)[1]] == [1] * len(route)
