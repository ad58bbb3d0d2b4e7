import numpy as np

from beepi.sources.simulated import ENTRANCE, SimulatedHive


def luma(hive):
    with hive.open() as stream:
        return np.array([frame.y for frame in stream.frames])


def test_the_seed_decides_the_frames():
    hive = SimulatedHive(0.5, seed=3)
    assert len(luma(hive)) == hive.truth().frames == 12
    assert np.array_equal(luma(hive), luma(hive))
    assert not np.array_equal(luma(hive), luma(SimulatedHive(0.5, seed=4)))


def test_bees_pass_both_ways_on_the_entrance_line():
    passages = SimulatedHive(20).truth().passages
    assert {passage.direction for passage in passages} == {"in", "out"}
    for passage in passages:
        assert ENTRANCE.x0 <= passage.x <= ENTRANCE.x1
        assert abs(passage.y - ENTRANCE.y0) < 10


def test_true_moving_bees_do_not_depend_on_the_frame_rate():
    slow, fast = (SimulatedHive(20, fps).truth() for fps in (15, 60))
    assert abs(slow.motions / slow.frames / (fast.motions / fast.frames) - 1) < 0.05
