import random
from types import SimpleNamespace

import numpy as np
import pytest

from beepi.tools.validation.agreement import compare, student
from beepi.tools.validation.sample import draw

ERRORS = {
    "misses": lambda own, chance: chance.binomial(own, 0.8) + chance.poisson(0.3, len(own)),
    "varies by clip": lambda own, chance: chance.poisson(own * chance.lognormal(-0.2, 0.25, len(own))),
    "misses in crowds": lambda own, chance: chance.poisson(own / (1 + own / 180)),
}


def test_student_matches_the_tables():
    assert [student(n) for n in (1, 2, 4, 29, 1000)] == pytest.approx(
        [12.706, 4.303, 2.776, 2.045, 1.962], 5e-4
    )


def test_the_figures_are_those_of_their_definitions():
    own, beepi = np.array([10, 0, 31, 7]), np.array([8, 1, 22, 7])
    found, spread = compare(own.tolist(), beepi.tolist()), np.std(beepi - own, ddof=1)
    lin = 2 * np.cov(own, beepi, ddof=0)[0, 1] / (own.var() + beepi.var() + 2.5**2)
    keys = ("bias", "ratio", "mae", "rmse", "concordance")
    assert [found[key] for key in keys] == pytest.approx([-2.5, 38 / 48, 3, 21.5**0.5, lin])
    assert found["limits_of_agreement"] == pytest.approx([-2.5 - 1.96 * spread, -2.5 + 1.96 * spread])


def test_what_cannot_be_told_is_null():
    assert [compare([4], [3])[key] for key in ("bias_interval", "ratio_interval", "concordance")] == [
        None
    ] * 3
    assert [compare([0, 0], [0, 0])[key] for key in ("bias", "ratio", "concordance")] == [0, None, None]


def hive(name, error, chance, clips=200, skew=0.7):
    own = chance.poisson(chance.lognormal(3.2, 0.4) * chance.lognormal(0, skew, clips))
    seen = zip(own.tolist(), error(own, chance).tolist(), chance.lognormal(0, 0.4, clips), strict=True)
    return [
        SimpleNamespace(hive=name, own=x, beepi=y, moving_bees=y * other, started_at=f"T{chance.random()}")
        for x, y, other in seen
    ]


def figures(clips):
    return compare([clip.own for clip in clips], [clip.beepi for clip in clips])


def coverage(error, apiaries, skew=0.7):
    """Of the bias and the ratio, overall and in one hive, with 30 clips of six hives."""
    chance, held = np.random.default_rng(0), []
    for apiary in range(apiaries):
        hives = [hive(name, error, chance, skew=skew) for name in range(6)]
        truths = figures([clip for some in hives for clip in some]), figures(hives[0])
        for seed in range(10):
            drawn = draw(hives, 30, random.Random(10 * apiary + seed))
            found = figures(drawn), figures([clip for clip in drawn if clip.hive == 0])
            held.append(
                [
                    some[f"{key}_interval"][0] <= truth[key] <= some[f"{key}_interval"][1]
                    for some, truth in zip(found, truths, strict=True)
                    for key in ("bias", "ratio")
                ]
            )
    return np.mean(held, axis=0)


@pytest.mark.parametrize("error", ERRORS)
def test_about_95_in_100_intervals_hold_the_truth(error):
    assert coverage(ERRORS[error], 30) == pytest.approx([0.945] * 4, abs=0.05)
