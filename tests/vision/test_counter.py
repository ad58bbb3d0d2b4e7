"""The whole counter, with the shipped model, on painted scenes."""

import gc
import math
import tracemalloc
from dataclasses import replace
from itertools import cycle, islice

import cv2
import numpy as np
import pytest
from support.clips import noise
from support.models import constant_model
from support.scenes import as_columns, count, filmed, painted, shipped

from beepi.classifiers import InputSpec
from beepi.classifiers.onnx_model import OnnxClassifier
from beepi.errors import UsageError
from beepi.sources.simulated import ENTRANCE, SimulatedHive
from beepi.vision.counter import Counter
from beepi.vision.detections import Detection
from beepi.vision.finder import Finder
from beepi.vision.frame import Frame
from beepi.vision.local_prior import LocalPrior
from beepi.vision.view import View

RESTING = (150, 300, 0.5), (330, 200, 2), (500, 410, 4)
X, Y = np.meshgrid(np.arange(640, dtype=np.float32), np.arange(480, dtype=np.float32))


def walker(frames=48, y=300):
    return [painted((100 + 7 * index, y, 0)) for index in range(frames)]


def exposure_steps(image, index):
    return cv2.convertScaleAbs(image, alpha=(1, 0.6, 1.2)[index // 16])


def cloud(image, index):
    shade = 1 - 0.45 * np.exp(-(((X + 0.3 * Y + 200 - 25 * index) / 220) ** 2))
    return (image * shade[..., None]).astype(np.uint8)


def flicker(image, index):
    return cv2.convertScaleAbs(image, alpha=1 + 0.12 * math.sin(2.2 * index))


def shake(image, index):
    shift = np.column_stack([np.eye(2), np.random.default_rng(index).uniform(-2.5, 2.5, 2)])
    return cv2.warpAffine(image, shift, (640, 480), borderMode=cv2.BORDER_REPLICATE)


def rain(image, index):
    wet = image.copy()
    for x, y in np.random.default_rng(index).integers(0, (640, 480), (25, 2)).tolist():
        cv2.line(wet, (x, y), (x + 8, y + 50), (235, 235, 235), 2, cv2.LINE_AA)
    return cv2.addWeighted(wet, 0.6, image, 0.4, 0)


@pytest.fixture(scope="module")
def hive_frames(hive):
    with hive.open() as stream:
        return list(islice(stream.frames, 72))


def test_resting_bees_give_no_motions():
    assert count(filmed([painted(*RESTING)] * 48))[0].motions == 0


def test_a_bee_that_stops_gives_no_more_motions_and_nor_does_the_spot_it_left():
    path = [100] * 24 + list(range(100, 268, 7)) + [268] * 48
    _, motions = count(filmed(painted((x, 300, 0)) for x in path))
    assert sum(map(len, motions[25:49])) == pytest.approx(24, abs=5)
    assert not any(motions[1:22] + motions[52:])
    assert all(abs(motion.x - x) < 25 for x, frame in zip(path, motions, strict=True) for motion in frame)


@pytest.mark.parametrize(
    ("heading", "direction"), [(0, "lateral"), (math.pi / 2, "downward"), (-math.pi / 2, "upward")]
)
def test_a_walker_gives_one_motion_a_frame_in_its_direction(heading, direction):
    path = [(320 + d * math.cos(heading), 300 + d * math.sin(heading), heading) for d in range(-126, 126, 7)]
    counts, motions = count(filmed(map(painted, path)))
    assert max(map(len, motions)) == 1
    assert getattr(counts, direction) >= 0.8 * len(path)


@pytest.mark.parametrize("times", [1.5, 2, 2.5, 3])
def test_a_bee_larger_than_usual_gives_one_motion_a_frame(times):
    _, motions = count(filmed(walker()), bee_length=40 / times)
    assert sum(len(frame) == 1 for frame in motions) >= 0.8 * len(motions)


@pytest.mark.parametrize("disturb", [exposure_steps, cloud, flicker, shake, rain])
def test_light_and_weather_give_no_motions_among_resting_bees(disturb):
    scene = painted(*RESTING)
    assert count(filmed(disturb(scene, index) for index in range(48)))[0].motions <= 1


@pytest.mark.parametrize("disturb", [exposure_steps, cloud, flicker, shake, rain])
def test_light_and_weather_do_not_hide_a_walker(disturb):
    counts, _ = count(filmed(disturb(image, index) for index, image in enumerate(walker())))
    assert counts.motions == pytest.approx(48, rel=0.2)


def haze(image, _):
    return cv2.convertScaleAbs(image, alpha=0.35, beta=120)


def grey_haze(image, index):
    return haze(cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR), index)


def tinted_shade(image, _):
    return (image * [0.36, 0.58, 0.6]).astype(np.uint8)


def dusk(image, index):
    return (0.3 * image + np.random.default_rng(index).normal(0, 3, image.shape)).clip(0).astype(np.uint8)


@pytest.mark.parametrize("change", [haze, grey_haze, tinted_shade, dusk, shake])
def test_the_count_stays_when_only_the_picture_changes(hive_frames, change):
    changed = filmed(change(frame.to_bgr(), index) for index, frame in enumerate(hive_frames))
    assert count(changed)[0].motions == pytest.approx(count(hive_frames)[0].motions, rel=0.1)


def test_levels_follow_the_light_through_a_clip(hive_frames):
    images = [frame.to_bgr() for frame in hive_frames * 3]
    dimming = [
        cv2.convertScaleAbs(image, alpha=max(1 - index / 150, 0.35)) for index, image in enumerate(images)
    ]
    assert count(filmed(dimming))[0].motions == pytest.approx(count(filmed(images))[0].motions, rel=0.1)


def test_a_still_picture_with_a_running_clock_gives_no_motions():
    def stamped(index):
        return cv2.putText(painted(), f"12:00:{index * 41.7:06.0f}", (60, 300), 0, 1.3, (255, 255, 255), 3)

    assert count(filmed(map(stamped, range(96))))[0].motions == 0


def test_noise_at_dusk_gives_no_motions():
    assert count(filmed(dusk(painted(), index) for index in range(72)))[0].motions == 0


def test_the_prior_settles_a_doubt_and_never_overrules_good_evidence():
    leaves = [Detection(complex(x % 10, x // 10), 1, -4) for x in range(100)]
    found = as_columns([*leaves * 11, Detection(5 + 5j, 1, 0.5), Detection(4 + 4j, 1, 2.5)])
    LocalPrior(10 + 10j, 24).weigh(found, 12)
    doubtful, good = found.evidence[-2:]
    assert doubtful < 0 and good > 1


def test_dropped_frames_do_not_read_as_a_fast_bee():
    ticks = [tick for tick in range(144) if tick % 12 < 6]
    counts, _ = count(Frame.from_bgr(painted((100 + tick, 300, 0)), tick / 24) for tick in ticks)
    assert counts.dropped_frames == 66
    assert counts.motions <= 3


def test_timestamps_that_stand_still_count_like_regular_ones():
    frames = list(filmed(walker()))
    counts, _ = count(replace(frame, time=0) for frame in frames)
    assert (counts.motions, counts.dropped_frames) == (pytest.approx(count(frames)[0].motions, abs=2), 0)


def test_the_finder_alone_bears_a_repeated_timestamp():
    frames = [Frame.from_bgr(image, index // 2 / 12) for index, image in enumerate(walker(24))]
    runs = Finder(shipped(), View(40), (640, 480), 24).find_in(frames)
    assert [bool(seen) for run in runs for seen in run.detections.by_frame(len(run.frames))] == [True] * 24


def test_moving_bees_do_not_depend_on_the_frame_rate():
    def moving_bees(fps):
        with SimulatedHive(seconds=3, fps=fps, seed=1).open() as stream:
            counts, _ = count(stream.frames, fps=fps)
        return counts.motions / counts.frames

    assert moving_bees(90) == pytest.approx(moving_bees(24), rel=0.1)


def test_half_the_size_gives_the_same_count(hive_frames):
    halves = (cv2.resize(frame.to_bgr(), (320, 240), interpolation=cv2.INTER_AREA) for frame in hive_frames)
    whole = count(hive_frames)[0].motions
    assert whole > 100
    assert count(filmed(halves), bee_length=20)[0].motions == pytest.approx(whole, rel=0.1)


def test_a_mask_keeps_the_motions_inside_it_and_no_others():
    _, motions = count(filmed(walker()), mask=(((0, 0), (264, 0), (264, 480), (0, 480)),))
    assert sum(map(len, motions[:22])) >= 17
    assert not any(motions[26:])


@pytest.mark.parametrize("dark", [slice(0, 12), slice(18, 30), slice(36, 48)])
def test_dark_frames_are_tallied_and_counting_goes_on_around_them(dark):
    images = walker()
    images[dark] = [np.full_like(images[0], 4)] * 12
    counts, motions = count(filmed(images))
    assert (counts.frames, counts.dark_frames, any(motions[dark])) == (48, 12, False)
    assert counts.motions == pytest.approx(36, abs=7)


def test_a_burnt_in_clock_does_not_make_the_night_countable():
    night = cv2.putText(np.zeros((480, 640, 3), np.uint8), "03:15:00", (10, 30), 0, 1, (255, 255, 255), 2)
    assert count(filmed([night] * 6))[0].dark_frames == 6


@pytest.mark.parametrize("tier1", ["fast", "mog2", "knn"])
@pytest.mark.parametrize("frames", [0, 1, 2, 20])
@pytest.mark.parametrize(
    ("size", "bee_length"), [((8, 8), 8), ((9, 201), 9), ((161, 11), 8), ((97, 63), 8), ((97, 63), 63)]
)
def test_tiny_odd_and_short_clips_are_counted_to_the_end(size, bee_length, frames, tier1):
    counts, motions = count(filmed(noise(frames, size)), bee_length, tier1=tier1)
    assert counts.frames == len(motions) == frames
    assert all(0 <= motion.x < size[0] and 0 <= motion.y < size[1] for frame in motions for motion in frame)


def test_a_bee_eight_pixels_long_is_counted():
    small = (cv2.resize(image, (128, 96), interpolation=cv2.INTER_AREA) for image in walker())
    assert count(filmed(small), bee_length=8)[0].motions == pytest.approx(48, rel=0.3)


def test_a_bee_larger_than_the_picture_is_refused():
    with pytest.raises(UsageError, match="does not fit in the 96x64 picture"):
        count(filmed(noise()), bee_length=65)


def test_memory_does_not_grow_with_the_clip(hive_frames):
    counter = Counter(shipped(), View(40, ENTRANCE), 24, on_frame=lambda *_: None)
    frames = (replace(frame, time=index / 24) for index, frame in enumerate(cycle(hive_frames[:65])))

    def held_after(more):
        for frame in islice(frames, more):
            counter.add(frame)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        early, late = held_after(260), held_after(780)
    finally:
        tracemalloc.stop()
    assert late - early < 250_000


@pytest.mark.parametrize("tier1", ["mog2", "knn"])
def test_the_published_subtractors_count_too(hive_frames, tier1):
    counts, motions = count(hive_frames, tier1=tier1)
    assert (counts.frames, counts.motions > 0, motions[0]) == (72, True, [])
    assert count(hive_frames, tier1=tier1)[1] == motions


def test_mog_without_the_contrib_build_says_how_to_get_it(monkeypatch):
    monkeypatch.delattr(cv2, "bgsegm", raising=False)
    with pytest.raises(UsageError, match="pip install opencv-contrib-python-headless"):
        count([], tier1="mog")


@pytest.mark.parametrize("spec", [InputSpec("rgb", 64, 1.5), InputSpec("grey", 15, 1)], ids=str)
def test_a_model_of_plain_pictures_without_places_counts(spec):
    counts, _ = count(filmed(walker()), classifier=OnnxClassifier("any", constant_model(spec)))
    assert counts.motions == pytest.approx(48, rel=0.25)
