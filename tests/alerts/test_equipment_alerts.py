import pytest
from support.series import DAY, HOUR, JUNE, alerts, seen

from beepi.alerts.apiary import alerts_of


def hours(*stretches):
    """Captures each quarter hour: pairs of a length in hours and the records' keys, or None for a gap."""
    records, at = [], JUNE
    for length, keys in stretches:
        if keys is not None:
            records += [seen(at + step * 900, **{"bees_in": 5} | keys) for step in range(int(length * 4))]
        at += length * HOUR
    return records


def spans(records, now=None):
    found = alerts_of({"own": records}, now or records[-1].at)
    return [(a.cause, (a.start - JUNE) / HOUR, a.end and (a.end - JUNE) / HOUR) for a in found]


OK, DARK, FAILED = {}, {"status": "dark"}, {"status": "failed", "reason": "no frame"}
BLIND = {"status": "blind", "reason": "the lens is misted; wipe it"}


def test_a_blind_camera_is_one_alert_through_the_nights():
    records = hours((2, OK), (8, BLIND), (10, DARK), (14, BLIND), (10, DARK), (1, OK))
    assert spans(records) == [("picture", 3, 44)]
    assert alerts(records, ["camera"])[0].text.endswith("the lens is misted; wipe it")


def test_dew_and_single_failures_are_no_alert():
    assert (
        spans(hours((10, DARK), (1, BLIND), (3, OK), (0.5, FAILED), (3, OK), (0.25, FAILED), (1, OK))) == []
    )


def test_a_failing_camera_is_well_again_when_it_shows_the_night():
    assert spans(hours((1, OK), (3, FAILED), (5, DARK))) == [("picture", 2, 4)]


def test_a_whole_day_of_darkness_is_a_covered_lens_but_two_nights_are_not():
    assert spans(hours((1, OK), (30, DARK), (1, OK))) == [("dark", 25, 31)]
    assert spans(hours((9, DARK), (15, None), (9, DARK))) == []


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"aim": "mask"}, {"aim": "mask"}, [("moved", 2, 5)]),
        ({}, {"bees_in": None}, [("moved", 2, 5)]),
        ({}, {}, []),
        ({"aim": "mask", "live": False}, {"aim": "mask", "live": False}, []),
    ],
)
def test_a_new_view_needs_aiming_only_where_it_cannot_mend_itself(before, after, expected):
    records = hours((2, OK), (3, {"view": "b"}), (1, {"view": "b", "aim": "another"}))
    records = [
        one._replace(**(before if i < 8 else after if i < 20 else {})) for i, one in enumerate(records)
    ]
    assert spans(records) == expected


def test_a_battery_that_rises_a_little_each_day_is_one_alert():
    levels = [(12, {"battery_percent": level}) for level in (40, 14, 30, 10, 35, 60)]
    assert spans(hours(*levels)) == [("battery", 12, 60)]


def test_a_full_disk_and_a_lost_broker():
    away = {"broker_fault": "refused"}
    records = hours(
        (1, {"disk_free_mb": 50}), (1, {"disk_free_mb": 900}), (0.5, away), (1, OK), (3, away), (1, OK)
    )
    assert spans(records) == [("disk", 0, 1), ("broker", 4.5, 6.5)]


def test_silence_is_noticed_after_the_box_s_own_night():
    always, by_day = hours((72, OK)), hours(*[(14, OK), (10, None)] * 4)
    assert spans(always, JUNE + 80 * HOUR) == [("silent", 74, None)]
    assert spans(by_day, JUNE + 4 * DAY + HOUR) == []
    assert spans(by_day, JUNE + 5 * DAY) == [("silent", 98, None)]
    assert spans(hours((72, OK), (10, None), (1, OK))) == [("silent", 74, 82)]


def test_an_archive_is_never_silent():
    assert spans(hours((72, {"live": False}), (99, None), (1, {"live": False})), JUNE + 99 * DAY) == []
