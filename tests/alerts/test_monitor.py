"""A service that follows its database, and a command that reads it whole, must agree."""

import json

import numpy as np
import pytest
from support.command import a_record, beepi
from support.series import DAY, HOUR, JUNE, sampled, scaled, summer

from beepi.alerts.monitor import Monitor
from beepi.records.reading import read_only
from beepi.records.store import Store
from beepi.system.clock import utc_text


def eventful(hive, days, seed, every=4):
    """Hourly records with falls, swarms, blind spells and gaps at random."""
    rng, means = np.random.default_rng(seed), summer(days)[::every]
    for factor in (0.03, 0.03, 8):
        start = JUNE + rng.uniform(0, days) * DAY
        means = scaled(means, start, start + rng.uniform(0.2, 40 if factor < 1 else 0.3) * DAY, factor)
    blind, gap = (JUNE + rng.uniform(0, days) * DAY + np.array([0, rng.exponential(n) * DAY]) for n in (9, 2))
    return [
        a_record(
            hive=hive,
            started_at=utc_text(one.at),
            source="picamera",
            **{"status": "blind"}
            if blind[0] < one.at < blind[1]
            else {key: getattr(one, key) for key in ("seconds", "bees_in", "bees_out", "moving_bees")},
        )
        for one in sampled(means, seed)
        if not gap[0] < one.at < gap[1]
    ]


def read(path, now, monitor=None):
    with read_only(path) as connection:
        return (monitor or Monitor()).alerts(connection, now)


@pytest.mark.parametrize("seed", range(8))
def test_following_restarting_and_reading_whole_agree(tmp_path, seed):
    path, rng, following = tmp_path / "beepi.db", np.random.default_rng(seed), Monitor(DAY)
    records = sorted(
        eventful("a", 150, seed) + eventful("b", 150, seed + 100), key=lambda one: one.started_at
    )
    causes = set()
    with Store(path) as store:
        for end in sorted(rng.uniform(1, 150, 12)):
            now = JUNE + end * DAY
            due = [one for one in records if one.started_at <= utc_text(now)]
            store.add_all(due)
            records = records[len(due) :]
            whole = read(path, now)
            causes |= {alert.cause for alert in whole}
            for monitor in (following, Monitor(DAY)):
                found = read(path, now, monitor)
                assert set(found) <= set(whole)
                assert [one for one in found if not one.end] == [one for one in whole if not one.end]
    assert len(causes) >= 2


def test_a_backlog_a_clock_that_ran_ahead_and_a_new_database_are_all_followed(tmp_path):
    path, monitor, records, now = tmp_path / "beepi.db", Monitor(), eventful("a", 40, 1), JUNE + 40 * DAY
    with Store(path) as store:
        store.add_all(records[:200] + records[500:])
        assert read(path, now - 5 * DAY, monitor) == read(path, now - 5 * DAY)
        assert read(path, now, monitor) == read(path, now)
        store.add_all(records[200:500])
        assert read(path, now, monitor) == read(path, now) != []
    with Store(path := tmp_path / "new.db") as store:
        store.add_all(eventful("b", 50, 2))
    assert read(path, now, monitor) == read(path, now)


def test_a_camera_that_has_been_blind_for_months_keeps_its_first_day(tmp_path):
    with Store(path := tmp_path / "beepi.db") as store:
        times = (utc_text(JUNE + hour * HOUR) for hour in range(200 * 24))
        store.add_all(a_record(hive="a", started_at=at, status="blind") for at in times)
    [alert] = read(path, JUNE + 200 * DAY, Monitor(DAY))
    assert alert.start == JUNE + 2 * HOUR


def test_the_command_prints_one_object_a_line(tmp_path):
    with Store(path := tmp_path / "beepi.db") as store:
        assert beepi("alerts", "--db", path).stdout == "No alerts.\n"
        for hour, status in enumerate(["blind"] * 3 + ["ok"]):
            at = utc_text(JUNE + hour * HOUR)
            store.add(
                a_record(hive="a\x1b", started_at=at, status=status, source="/clips/a.mp4", reason="misted")
            )
    alert = json.loads(beepi("alerts", "--db", path, "--json").stdout)
    assert list(alert)[:5] == ["hive", "kind", "started_at", "ended_at", "text"]
    assert (alert["kind"], alert["started_at"], alert["ended_at"]) == (
        "camera",
        utc_text(JUNE + 2 * HOUR),
        at,
    )
    assert "misted" in (text := beepi("alerts", "--db", path).stdout) and "\x1b" not in text
    assert "no such file" in beepi("alerts", "--db", tmp_path / "none.db").stderr


def test_the_command_reads_earlier_years_only_when_asked(tmp_path):
    with Store(path := tmp_path / "beepi.db") as store:
        for hour, status in {0: "blind", 1: "blind", 2: "blind", 3: "ok", 200 * 24: "ok"}.items():
            at = utc_text(JUNE - 400 * DAY + hour * HOUR)
            store.add(a_record(hive="a", started_at=at, status=status, source="/clips/a.mp4"))
    latest, ever = beepi("alerts", "--db", path), beepi("alerts", "--db", path, "--all")
    assert latest.stdout == "No alerts.\n" and "--all" in latest.stderr
    assert "blind" in ever.stdout and not ever.stderr
