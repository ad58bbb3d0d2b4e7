from itertools import islice

import cv2
import pytest
from support.clips import flat, noise
from support.scenes import filmed, painted, shipped

from beepi.sources.simulated import BEE_LENGTH
from beepi.sources.video_file import VideoFile
from beepi.vision.bee_length import estimate_bee_length
from beepi.vision.view import View

WITHOUT_BEES = {
    "an empty board": lambda: [painted()] * 60,
    "noise": lambda: noise(60, (320, 240)),
    "night": lambda: flat(0, 60, (320, 240)),
    "one frame": lambda: [painted((300, 300, 0))],
    "a tiny picture": lambda: noise(60, (9, 8)),
    "a narrow strip": lambda: noise(60, (401, 9)),
}


@pytest.mark.parametrize("zoom", [0.5, 1, 2.5])
def test_the_estimate_follows_the_size_of_the_bees(hive, zoom):
    with hive.open() as stream:
        images = (cv2.resize(frame.to_bgr(), None, fx=zoom, fy=zoom) for frame in stream.frames)
        estimate = estimate_bee_length(filmed(images), shipped(), View())
    assert estimate.usable == estimate.length == pytest.approx(zoom * BEE_LENGTH, rel=0.25)


@pytest.mark.parametrize("scene", WITHOUT_BEES)
def test_without_bees_there_is_no_estimate_but_a_length_that_fits(scene):
    images = WITHOUT_BEES[scene]()
    estimate = estimate_bee_length(filmed(images), shipped(), View())
    assert estimate.length is None
    assert 8 <= estimate.usable <= min(images[0].shape[:2])


def test_bees_outside_the_mask_are_not_measured(hive):
    wall = View(mask=(((0, 0), (640, 0), (640, 60), (0, 60)),))
    with hive.open() as stream:
        assert estimate_bee_length(stream.frames, shipped(), wall).length is None


def test_a_real_clip_gives_about_one_length_wherever_it_starts(shared):
    """Parts of its bees pass for small bees, more or fewer with the frames that are sampled."""
    lengths = []
    for skipped in (0, 4):
        with VideoFile(next(shared.glob("data/clips/AppMAIS13L*.h264"))).open() as stream:
            lengths.append(
                estimate_bee_length(islice(stream.frames, skipped, None), shipped(), View()).length
            )
    assert lengths[1] == pytest.approx(lengths[0], rel=0.1)
