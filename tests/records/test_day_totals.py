from datetime import UTC

import numpy as np
import pytest
from support.command import a_record
from support.series import DAY, HOUR, JUNE, quarter_hours, read_series, summer

from beepi.records.day_totals import day_totals
from beepi.records.periods import period_around
from beepi.records.store import Store
from beepi.system.clock import utc_text

MEANS = summer(2)
TRUTH = MEANS[:96, 1].sum() * 30


@pytest.fixture
def totals(tmp_path):
    """Of a day, from rows of time, bees in and bees out. `outcome` gives a status by the hour, or None."""
    with Store(tmp_path / "beepi.db") as store:
        store.db.execute("PRAGMA synchronous=OFF")

        def of(rows, outcome=lambda hour: "ok", days=(JUNE,), until=None, **more):
            store.db.execute("DELETE FROM counts")
            records = []
            for at, came, went in np.asarray(rows).tolist():
                if status := outcome(at % DAY / HOUR):
                    counts = {"bees_in": round(came), "bees_out": round(went)} if status == "ok" else {}
                    values = {"seconds": 30, **counts, **more}
                    records.append(a_record(started_at=utc_text(at), status=status, **values))
            store.add_all(records)
            found = [day_totals(store.db.conn, None, int(day), int(day) + DAY, until) for day in days]
            return found if len(days) > 1 else found[0]

        yield of


def by_light(hour):
    return "ok" if 5 <= hour < 21 else "dark"


def width(estimate):
    return estimate.high - estimate.low


@pytest.mark.parametrize(("name", "row_seconds"), [("october", 3600), ("collapse", 300)])
def test_intervals_hold_the_true_totals_of_real_series(shared, totals, name, row_seconds):
    series = read_series(shared, name)
    means, days = quarter_hours(series, row_seconds), series[:, 0] // DAY * DAY
    # A day that the series all but covers has a true total, at its rows' mean rate.
    truths = {
        day: own.mean(0) * DAY / row_seconds
        for day in np.unique(days)
        if len(own := series[days == day, 1:]) * row_seconds > 0.9 * DAY
    }
    held, widths = [], []
    for seed in range(20):
        counts = np.random.default_rng(seed).poisson(means[:, 1:])
        found = totals(np.column_stack([means[:, 0], counts]), days=list(truths))
        for day, truth in zip(found, truths.values(), strict=True):
            for (total, low, high), true in zip(day[:2], truth, strict=True):
                held.append(low <= true <= high)
                widths += [max(high - total, total - low) / total] * int(true > 8000)
    assert 0.9 <= np.mean(held) <= 0.99 and max(widths) <= 0.25


def test_the_night_is_no_flight_whether_it_is_dark_slept_through_or_failed(totals):
    for night in ("dark", None):
        day = totals(MEANS, lambda hour, night=night: "ok" if 5 <= hour < 21 else night)
        assert day.bees_in.total == pytest.approx(TRUTH, rel=0.01) and day.unknown_share == 0
    assert totals(MEANS, lambda hour: "failed" if hour < 3 else by_light(hour)) == totals(MEANS, by_light)


def test_a_day_that_starts_at_noon_has_the_same_total(totals):
    day = totals(MEANS, lambda hour: "ok" if 5 <= hour < 21 else None, days=[JUNE + 12 * HOUR])
    assert day.bees_in.total == pytest.approx(TRUTH, rel=0.01)


@pytest.mark.parametrize("fault", ["failed", "blind", None])
def test_an_unknown_stretch_is_not_zero_and_widens_the_interval_until_the_day_is_null(totals, fault):
    whole, short, long = (
        totals(MEANS, lambda hour, hours=hours: fault if 10 <= hour < 10 + hours else by_light(hour))
        for hours in (0, 3, 8)
    )
    assert short.bees_in.total == pytest.approx(TRUTH, rel=0.03)
    assert width(short.bees_in) > 1.5 * width(whole.bees_in)
    assert long[:2] == (None, None) and long.unknown_share > 0.4 > short.unknown_share > 0.1


@pytest.mark.parametrize(
    "outcome",
    [
        lambda hour: "dark",
        lambda hour: "dark" if not 6 <= hour < 20 else None,
        lambda hour: by_light(hour) if not 6 <= hour < 20 else None,
        lambda hour: "ok" if 5 <= hour < 7 or 19 <= hour < 21 else None,
        lambda hour: "ok" if 10 <= hour < 16 else None,
        lambda hour: by_light(hour) if hour < 9 else None,
        lambda hour: "partial",
        lambda hour: None,
    ],
    ids=["covered", "only dark", "down by day", "only twilight", "midday", "died", "no entrance", "nothing"],
)
def test_a_day_that_was_hardly_seen_is_null(totals, outcome):
    assert totals(MEANS, outcome)[:2] == (None, None)


def test_flight_before_the_first_clip_is_allowed_for(totals):
    day = totals(MEANS, lambda hour: "ok" if 8 <= hour < 21 else None)
    assert day.bees_in.total == pytest.approx(TRUTH, rel=0.03) and day.unknown_share > 0.05


def test_a_slower_plan_changes_only_the_interval(totals):
    usual, slow = totals(MEANS, by_light), totals(MEANS[::8], by_light, every_seconds=7200)
    assert slow.bees_in.total == pytest.approx(TRUTH, rel=0.03) and slow.unknown_share == 0
    assert width(slow.bees_in) > 2 * width(usual.bees_in)


def test_a_day_watched_without_a_pause_is_its_count(totals):
    rows = np.column_stack([MEANS[:96, 0], np.arange(96) % 7, np.zeros(96)])
    assert totals(rows, seconds=900)[:2] == ((rows[:, 1].sum(),) * 3, (0, 0, 0))


def test_samples_without_a_bee_leave_room_for_some(totals):
    total, low, high = totals(MEANS * [1, 0, 0], by_light).bees_in
    assert total == low == 0 and 60 < high < 150


def test_today_counts_only_what_has_passed(totals):
    today = period_around(int(JUNE + DAY), "day", UTC)[0]
    night, noon = (totals(MEANS, by_light, days=[today], until=today + h * HOUR + 30) for h in (3, 13))
    assert night.bees_in == (0, 0, 0) and noon.bees_in.total == pytest.approx(TRUTH / 2, rel=0.04)


def test_a_day_is_read_from_the_index_alone(tmp_path):
    """A fleet's rows lie mixed, so a season of one hive would read a page of the table for each capture."""
    with Store(tmp_path / "beepi.db") as store:
        connection, queries = store.db.conn, []
        connection.set_trace_callback(queries.append)
        day_totals(connection, "garden-1", JUNE, JUNE + DAY)
        (step,) = connection.execute(f"EXPLAIN QUERY PLAN {queries[0]}").fetchall()
    assert "COVERING INDEX" in step[-1]
