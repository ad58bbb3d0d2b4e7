"""Other people's counts over weeks, sampled for 30 s each quarter hour. The swarms and falls are made up."""

from datetime import UTC, datetime

import numpy as np
import pytest
from support.series import DAY, alerts, quarter_hours, read_series, sampled, scaled

SEEDS = range(20)


@pytest.fixture(scope="module")
def october(shared):
    return quarter_hours(read_series(shared, "october"), 3600)


def test_an_ordinary_october_raises_nothing(october):
    assert [alert for seed in SEEDS for alert in alerts(sampled(october, seed))] == []


def test_a_collapse_raises_one_quiet_on_its_third_recorded_day(shared):
    means = quarter_hours(read_series(shared, "collapse"), 300)
    fall = datetime(2025, 9, 5, 15, tzinfo=UTC).timestamp()
    for seed in SEEDS:
        [alert] = alerts(sampled(means, seed))
        assert (alert.kind, alert.end) == ("quiet", None) and fall < alert.start < fall + 3.375 * DAY


def test_a_swarm_raises_one_surge_on_its_capture(october):
    flying, hits = np.flatnonzero(october[:, 1:].sum(axis=1) > 2), 0
    for seed in range(40):
        means, row = october.copy(), np.random.default_rng(seed).choice(flying)
        means[row, 2] += 10_000 * 30 / 900
        hits += [(one.kind, one.start) for one in alerts(sampled(means, seed))] == [("surge", means[row, 0])]
    assert hits >= 38


def test_a_lasting_fall_to_a_twentieth_raises_one_quiet_within_four_days(october):
    for seed in SEEDS:
        fall = october[0, 0] + np.random.default_rng(seed).uniform(3, 15) * DAY
        [alert] = alerts(sampled(scaled(october, fall, np.inf, 1 / 20), seed))
        assert (alert.kind, alert.end) == ("quiet", None) and fall < alert.start <= fall + 4 * DAY
