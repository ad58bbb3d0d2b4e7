from beepi.counting.settling import SettlingLength
from beepi.vision.bee_length import Estimate


def test_it_settles_on_the_median_of_footage_with_enough_bees():
    length, steps = SettlingLength(), []
    estimates = [(None, 0), (90, 6), (40, 99), (70, 99), (41, 99), (39, 99), (None, 0), (42, 99), (80, 99)]
    for number, (pixels, bees) in enumerate(estimates):
        length.learn(str(number), Estimate(pixels, bees, pixels or 27))
        steps.append((length.pixels, length.wanted))
    assert steps == [(None, 5), (90, 5), (40, 4), (55, 3), (41, 2), (40.5, 1), (40.5, 1), (41, 0), (41, 0)]
