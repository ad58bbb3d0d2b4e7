from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest
from support.clips import write_clip

import beepi
from beepi.sources.simulated import BEE_LENGTH
from beepi.sources.video_file import VideoFile
from beepi.vision.frame import Frame
from beepi.vision.sight import GLANCE_SECONDS, Sight

FPS = 8


def board(contrast=1.0):
    """Planks with a grain, and a slit."""
    grain = cv2.resize(np.random.default_rng(1).normal(0, 8, (80, 20)), (320, 240))
    grain[100:110, 90:230] = -110
    return 150 + contrast * grain


def misted(picture, sigma=10):
    return 80 + 0.4 * cv2.GaussianBlur(picture, (0, 0), sigma)


def live(picture, seconds=5, noise=2):
    rng = np.random.default_rng(0)
    shots = (picture + rng.normal(0, noise, picture.shape) for _ in range(round(seconds * FPS)))
    return [np.clip(shot, 0, 255).astype(np.uint8) for shot in shots]


def with_clock(pictures):
    return [
        cv2.putText(picture.copy(), f"12:00:{index * 0.125:06.3f}", (4, 20), 0, 0.6, 255, 2)
        for index, picture in enumerate(pictures)
    ]


def watch(pictures, earlier=None):
    sight = Sight(
        earlier=None if earlier is None else cv2.resize(earlier, (96, 72), interpolation=cv2.INTER_AREA)
    )
    for index, luma in enumerate(pictures):
        sight.add(Frame(luma, luma, luma, index / FPS, full_range=True))
    return sight


@pytest.mark.parametrize("caption", [list, with_clock])
@pytest.mark.parametrize(
    ("pictures", "cause"),
    [
        (live(board()), None),
        (live(board(0.15)), None),
        (live(0.3 * board(), noise=4), None),
        (live(0.1 * board()), "dark"),
        (live(board(0) - 115, noise=5), "dark"),
        (live(misted(board())), "misted"),
        (live(board(0), noise=6), "covered"),
        (live(board(0) + 200), "white"),
        (live(board())[:1] * 40, "frozen"),
    ],
)
def test_each_cause_is_named(pictures, cause, caption):
    assert watch(caption(pictures)).verdict() == cause


def test_settling_exposure_is_no_fault_but_lasting_glare_is():
    assert not watch(live(board(0) + 200, 1.5) + live(board(), 9)).lost_frames()
    lost = watch(live(board(0) + 200, 4) + live(board(), 9)).lost_frames()
    assert lost["white"] == pytest.approx(4 * FPS, abs=2)


def test_a_picture_in_which_bees_are_made_out_is_not_blind():
    sight = watch(live(misted(board())))
    for index in range(5 * FPS):
        sight.note_bee(index / FPS, 5)
    assert not sight.lost_frames()


def test_a_hives_earlier_picture_says_what_detail_to_expect():
    faint, soft = board(0.02), cv2.GaussianBlur(board(), (0, 0), 2.6)
    assert watch(live(faint, noise=1)).verdict() == "covered"
    assert watch(live(faint, noise=1), earlier=faint).verdict() is None
    assert watch(live(board(0)), earlier=board()).verdict() == "covered"
    assert watch(live(soft)).verdict() is None
    assert watch(live(soft), earlier=soft).verdict() is None
    netted = board() + 200 * (np.indices((240, 320))[1] // 8 % 2 - 0.5)
    assert watch(live(soft), earlier=netted).verdict() == "misted"


def test_an_encoder_that_changes_only_its_key_frames_has_not_frozen():
    assert watch([key for key in live(board(), 0.5) for _ in range(4 * FPS)]).verdict() is None


def test_a_frozen_half_leaves_the_divisor_and_a_misted_clip_has_no_count(hive, tmp_path):
    with hive.open() as stream:
        images = [frame.to_bgr() for frame in islice(stream.frames, 60)]

    def count(name, images):
        return beepi.count(write_clip(tmp_path / f"{name}.mp4", images), bee_length=BEE_LENGTH)

    first, both = count("first", images), count("both", images + images[-1:] * 60)
    assert (first.status, first.blind_frames, both.status) == ("ok", 0, "partial") and "frozen" in both.reason
    assert both.moving_bees == pytest.approx(first.moving_bees, rel=0.1)
    assert both.seconds == pytest.approx(first.seconds, abs=GLANCE_SECONDS)
    mist = count("mist", [misted(image, 0.6 * BEE_LENGTH).astype(np.uint8) for image in images[:12]])
    assert (mist.status, mist.blind_frames, mist.moving_bees) == ("blind", 12, None) and "wipe" in mist.reason


@pytest.mark.parametrize(
    ("name", "bee_length"),
    [("beepi.mp4", 100), ("shadows.mp4", 27), ("gobees5.mp4", 28), ("leaf-shade.mp4", 40), ("grass.mp4", 40)],
)
def test_real_footage_is_clear_until_it_is_misted(shared, name, bee_length):
    with VideoFile(shared / "data/clips" / name).open() as stream:
        frame = next(islice(stream.frames, 30, None))
        for luma, cause in (frame.y, None), (misted(frame.y, 0.5 * bee_length).astype(np.uint8), "misted"):
            sight = Sight(bee_length / max(stream.size))
            sight.add(replace(frame, y=luma))
            assert sight.verdict() == cause
