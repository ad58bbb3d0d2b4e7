from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support.scenes import as_columns

from beepi.classifiers import Verdicts
from beepi.counting.spot_check import SpotCheck
from beepi.vision.detections import Detection


def read_off(crops):
    """Here a crop is the best model's own evidence."""
    return Verdicts(1 / (1 + np.exp(-crops[:, None])))


def checked(runs, change=1):
    """Of runs of (cheaper, best) evidence: the check, and the motions that stand over the best model's."""
    check = SpotCheck(SimpleNamespace(name="", sha256="", input=None, classes=("bee",), classify=read_off))
    surplus = 0
    for cheaper, best in runs:
        found = [Detection(0j, 1, evidence, change, crop) for crop, evidence in enumerate(cheaper)]
        if check(best, as_columns(found)):
            break
        surplus += (cheaper > 0).sum() - (best > 0).sum()
    return check, surplus


def runs_of(seed, count, crops, bees, false=0, missed=0):
    random = np.random.default_rng(seed)
    for _ in range(count):
        is_bee = random.random(crops) < bees
        wrong = random.random(crops) < np.where(is_bee, missed, false)
        yield np.where(is_bee ^ wrong, 5.0, -5.0), np.where(is_bee, 5.0, -5.0)


SEEDS, CROPS = st.integers(0, 1 << 32), st.integers(20, 60)


@given(SEEDS, CROPS, st.floats(0, 1))
def test_a_model_that_agrees_is_left_alone_and_few_crops_are_checked(seed, crops, bees):
    check, _ = checked(runs_of(seed, 60, crops, bees))
    assert not check.parted and 0 < check.best.crops < 0.16 * 60 * crops


@given(SEEDS, CROPS, st.floats(0.05, 1), st.integers(0, 30))
def test_rain_on_a_quiet_scene_leaves_at_most_three_false_motions(seed, crops, false, dry):
    check, surplus = checked([*runs_of(seed, dry, crops, 0), *runs_of(seed, 30, crops, 0, false=false)])
    assert check.parted and surplus <= 3


@given(SEEDS, CROPS, st.sampled_from([{"false": 0.5}, {"missed": 0.5}]), st.integers(0, 20))
def test_rain_or_dusk_among_bees_is_caught_within_the_capture(seed, crops, fault, before):
    runs = [*runs_of(seed, before, crops, 0.5), *runs_of(seed, 60 - before, crops, 0.5, **fault)]
    check, surplus = checked(runs)
    # A sample shows a gap a little after it has passed the 10% that are allowed.
    assert check.parted and abs(surplus) <= 0.2 * sum((best > 0).sum() for _, best in runs)


def test_what_rests_is_no_motion_and_is_not_checked():
    check, _ = checked(runs_of(0, 20, 30, 0.5, missed=1), change=0)
    assert (check.parted, check.best.crops) == (False, 0)
