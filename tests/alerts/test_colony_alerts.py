"""What is, and what is not, news about the colony. The hives are made up."""

import numpy as np
import pytest
from support.series import DAY, HOUR, JUNE, alerts, sampled, scaled, seen, summer

SEEDS = pytest.mark.parametrize("seed", range(5))


def day(number, hour=0):
    return JUNE + number * DAY + hour * HOUR


def with_weather(means, seed):
    """Each day flies at 40 to 130% of a fair one."""
    factors = np.random.default_rng(seed).uniform(0.4, 1.3, len(means) // 96 + 1)
    return np.column_stack([means[:, 0], means[:, 1:] * factors[np.arange(len(means)) // 96, None]])


def changed(records, start, end, **keys):
    return [seen(one.at, **keys) if start <= one.at < end else one for one in records]


@SEEDS
@pytest.mark.parametrize("hour", [0, 9, 14])
def test_two_days_of_bad_weather_are_no_alert(seed, hour):
    assert not alerts(sampled(scaled(with_weather(summer(20), seed), day(10, hour), day(12, hour), 0), seed))


@SEEDS
@pytest.mark.parametrize("fall", [lambda days: np.exp(-days / 12), lambda days: (1 - days / 50).clip(0)])
def test_autumn_winter_and_spring_are_no_alert(seed, fall):
    means = with_weather(summer(200), seed)
    days = (means[:, 0] - JUNE) / DAY
    cleansing = np.isin(days.astype(int), [90, 91, 120, 150]) * (abs(days % 1 - 0.55) < 0.06) * 1.5
    means[:, 1:] *= (fall(days) + cleansing + ((days - 170) / 10).clip(0, 1))[:, None]
    assert not alerts(sampled(means, seed))


@SEEDS
def test_orientation_flights_are_no_alert(seed):
    means = summer(20)
    for number in (1, 6, 7, 15):
        means = scaled(means, day(number, 14), day(number, 14.6), 5)
    assert not alerts(sampled(means, seed))


def test_a_gap_or_a_blind_camera_is_no_colony_alert():
    records = sampled(summer(24))
    assert not alerts([one for one in records if not day(8, 11) < one.at < day(15, 19)])
    for status in ("blind", "failed", "dark"):
        assert not alerts(changed(records, day(8, 11), day(15), status=status))


def test_bad_days_around_a_gap_do_not_add_up_to_three():
    records = sampled(scaled(summer(20), day(10), day(13), 0))
    assert not alerts([one for one in records if not day(11) <= one.at < day(12)])


@pytest.mark.parametrize("factor", [0.02, 6])
@pytest.mark.parametrize("change", [{"view": "b"}, {"method": "3"}])
def test_a_new_view_or_way_of_counting_is_no_colony_alert(factor, change):
    records = sampled(scaled(summer(20), day(10), np.inf, factor))
    assert not alerts([one._replace(**change) if one.at >= day(10) else one for one in records])


def test_quiet_asks_about_the_weather_and_ends_when_the_bees_fly_again():
    [alert] = alerts(sampled(scaled(summer(25), day(10), day(16), 0.05)))
    assert day(12, 12) < alert.start < day(13, 12) and day(16) < alert.end < day(17)
    assert "fit for flight?" in alert.text and alert.clip


def test_a_view_without_an_entrance_is_judged_by_its_moving_bees():
    records = sampled(scaled(summer(16), day(10), np.inf, 0.05))
    [alert] = alerts([one._replace(bees_in=None, bees_out=None) for one in records])
    assert alert.kind == "quiet"


def test_a_hive_that_goes_quiet_while_the_others_fly_is_told_sooner():
    fallen = scaled(summer(16), day(10), np.inf, 0.05)
    [alone], [beside] = alerts(sampled(fallen)), alerts(sampled(fallen), other=sampled(summer(16), 1))
    assert beside.start < day(11, 6) < alone.start and "other hives are flying" in beside.text
    [together] = alerts(sampled(fallen), other=sampled(fallen, 1))
    assert together.start == alone.start


def test_a_hive_with_other_weather_than_the_rest_is_not_told_twice():
    showers = scaled(scaled(summer(20), day(6), day(7), 0), day(12), day(13), 0)
    assert len(alerts(sampled(showers), other=sampled(summer(20), 1))) == 1


def test_a_swarm_is_reported_as_seen_with_its_clip():
    records = changed(sampled(summer(9)), day(7, 12.25), day(7, 12.6), bees_in=20, bees_out=150)
    [alert] = alerts(records)
    assert (alert.start, alert.end, alert.clip) == (day(7, 12.25), day(7, 14.5), f"{alert.start}.mp4")
    assert alert.text.startswith("6 times the usual departures") and alert.text.endswith("possibly a swarm.")


def test_a_swarm_that_began_without_a_clip_takes_the_next_one():
    records = changed(sampled(summer(9)), day(7, 12.25), day(7, 13), bees_out=150)
    [alert] = alerts([one._replace(clip=None) if one.at < day(7, 12.5) else one for one in records])
    assert (alert.start, alert.clip) == (day(7, 12.25), f"{day(7, 12.5)}.mp4")


def test_one_hornet_alert_covers_a_day_of_visits():
    visits = [day(1, 7), day(1, 12), day(1, 19), day(2, 8)]
    records = [one._replace(hornets=int(one.at in visits)) for one in sampled(summer(4))]
    first, second = alerts(records, ["hornet"])
    assert (first.start, first.end, second.start) == (day(1, 7), day(1, 22), day(2, 8))
    assert first.text.startswith("A possible hornet")


def test_lasting_heavy_traffic_both_ways_may_be_robbing():
    [alert] = alerts(sampled(scaled(summer(9), day(7, 11), day(7, 15), 6)))
    assert alert.start == day(7, 11.75) and "robbing" in alert.text
