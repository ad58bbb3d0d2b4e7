import time
from datetime import datetime
from functools import partial
from itertools import count
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from beepi.config.schedule import DAY, HOUR, ScheduleSection
from beepi.service import slots


def at(text):
    return datetime.fromisoformat(text).timestamp()


def captures(schedule, start, seconds=DAY):
    found = [schedule.next_slot(start)]
    while found[-1] < start + seconds:
        found.append(schedule.next_slot(found[-1] + 1))
    return found[:-1]


@pytest.fixture
def berlin(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(("day", "offset"), [("03-27", 1), ("03-28", 2), ("10-30", 2), ("10-31", 1)])
def test_hours_follow_daylight_saving(berlin, day, offset):
    first, *rest = captures(ScheduleSection(hours="6:00-21:00"), at(f"2027-{day}T00:00Z"))
    assert (first, len(rest)) == (at(f"2027-{day}T06:00+0{offset}:00"), 59)


def test_hours_may_cross_midnight_and_a_repeated_hour_is_no_burst(berlin):
    times = captures(ScheduleSection(hours="22:00-04:00"), at("2027-10-30T12:00Z"))
    assert times == [at("2027-10-30T20:00Z") + 900 * n for n in range(7 * 4)]


@pytest.mark.parametrize(
    ("latitude", "longitude", "sunrise", "sunset"),
    [
        (51.51, -0.13, "2027-06-21T04:43+01:00", "2027-06-21T21:21+01:00"),  # London
        (51.51, -0.13, "2027-12-21T08:04+00:00", "2027-12-21T15:53+00:00"),
        (-33.87, 151.21, "2027-12-21T05:41+11:00", "2027-12-21T20:05+11:00"),  # Sydney
    ],
)
def test_daylight_is_from_sunrise_to_sunset(latitude, longitude, sunrise, sunset):
    schedule = ScheduleSection(every_seconds=60, latitude=latitude, longitude=longitude)
    times = captures(schedule, at(sunrise) - 2 * HOUR)
    assert (times[0], times[-1]) == pytest.approx((at(sunrise), at(sunset)), abs=180)


def test_the_midnight_sun_gets_every_capture_and_the_polar_night_an_hour():
    svalbard = ScheduleSection(latitude=78.2, longitude=15.6)
    assert [len(captures(svalbard, at(f"2027-{month}-21T00:00Z"))) for month in ("06", "12")] == [96, 4]


@given(st.floats(-90, 90), st.floats(-180, 180), st.integers(0, 2**32), st.sampled_from([60, 900, 7200, DAY]))
def test_no_silence_is_longer_than_promised(latitude, longitude, now, every):
    schedule = ScheduleSection(every_seconds=every, latitude=latitude, longitude=longitude)
    last = schedule.next_slot(now)
    assert last >= now
    assert 0 < schedule.next_slot(last + 1) - last <= schedule.longest_night + 2 * every + 60


def make_box(monkeypatch):
    """A clock that never waits; `skew` sets its date."""
    box = SimpleNamespace(uptime=0, skew=at("2027-06-01T10:01Z"), gaps=[])
    fake = SimpleNamespace(monotonic=lambda: box.uptime, time=lambda: box.uptime + box.skew)
    monkeypatch.setattr(slots, "time", fake)
    box.slots = slots.Slots(ScheduleSection())

    def capture(work=30, interval=900):
        while True:
            box.gaps += filter(None, [box.slots.check()])
            if not box.slots.seconds_left:
                break
            box.uptime += box.slots.seconds_left
        box.slots.take(interval)
        box.uptime += work
        return fake.time() - work

    box.capture = capture
    return box


def test_an_overrun_is_one_gap_and_a_short_delay_is_none(monkeypatch):
    box = make_box(monkeypatch)
    starts = [box.capture(*plan) for plan in [(30,), (2500,), (910,), (30, 2700), (30,)]]
    assert [start - at("2027-06-01T10:15Z") for start in starts] == [0, 900, 3600, 4510, 7200]
    assert box.gaps == [(at("2027-06-01T10:45Z"), False)]


@given(steps=st.lists(st.integers(-2000, 2000) | st.integers(-(10**8), 10**8), min_size=1, max_size=5))
def test_whatever_the_clock_does_captures_stay_aligned_and_apart(steps):
    with pytest.MonkeyPatch.context() as patch:
        box = make_box(patch)
        box.capture()
        for step in steps:
            before, box.gaps = box.uptime, []
            box.skew += step
            assert box.capture() % 900 == 0
            assert 450 <= box.uptime - before <= 1350
            assert [gap.clock_jumped for gap in box.gaps] == [True] * (step > 990)


@given(st.integers(-2000, 2000) | st.integers(-(10**8), 10**8), st.sampled_from([900, 1800]))
def test_after_a_step_between_any_two_calls_a_capture_comes_within_two_intervals(step, interval):
    for calls_before_the_step in range(40):
        with pytest.MonkeyPatch.context() as patch:
            box, calls = make_box(patch), count()

            def stepping(read, box=box, calls=calls, when=calls_before_the_step):
                box.skew += step * (next(calls) == when)
                return read()

            slots.time.time = partial(stepping, slots.time.time)
            slots.time.monotonic = partial(stepping, slots.time.monotonic)
            for _ in range(6):
                before = box.uptime
                box.capture(interval=interval)
                assert box.uptime - before <= 2 * interval
            assert next(calls) > calls_before_the_step
