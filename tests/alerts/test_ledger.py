"""Each start and end is told once, whatever becomes of the records or the process."""

from dataclasses import replace

import pytest

from beepi.alerts.alert import DAY, Alert
from beepi.alerts.ledger import BROKER, Ledger

NOW = 1000 * DAY
BLIND = Alert("a", "camera", "picture", NOW + 10, "Blind.")


@pytest.fixture
def tell(tmp_path):
    """Each call is a restart."""

    def tell(*found, now=NOW + 100):
        ledger = Ledger(tmp_path / "alerts.json", NOW)
        return ledger.update(found, now, lambda *_: {BROKER})

    return tell


def test_a_start_that_moves_is_the_same_alert_and_ends_as_it_was_told(tell):
    assert tell(BLIND) == [BLIND]
    earlier = replace(BLIND, start=NOW + 5, text="Blind for longer.")
    assert tell(BLIND) == tell(earlier) == []
    assert tell(replace(earlier, end=NOW + 50)) == [replace(BLIND, end=NOW + 50)]
    assert tell(replace(earlier, end=NOW + 50)) == tell(replace(earlier, end=NOW + 60)) == []


def test_one_that_a_backlog_disproves_ends(tell):
    tell(BLIND)
    assert tell() == [replace(BLIND, end=NOW + 100)]
    assert tell() == []


def test_what_came_and_went_unseen_is_told_in_order(tell):
    tell(BLIND)
    first, second = replace(BLIND, end=NOW + 20), replace(BLIND, start=NOW + 30, end=NOW + 40)
    third = replace(BLIND, start=NOW + 50)
    assert tell(first, second, third) == [first, replace(second, end=None), second, third]
    assert tell(first, second, third) == []


def test_a_first_start_tells_what_is_open_and_no_history(tell):
    past, lasting = replace(BLIND, start=NOW - 90, end=NOW - 60), replace(BLIND, start=NOW - 30)
    assert tell(past, lasting) == [lasting]


def test_a_notice_is_given_up_after_a_week(tell, tmp_path):
    tell(BLIND)
    for days, left in ((6, 1), (8, 0)):
        tell(BLIND, now=NOW + days * DAY)
        assert len(Ledger(tmp_path / "alerts.json", NOW).waiting(BROKER)) == left


def test_a_scrambled_file_starts_afresh(tell, tmp_path):
    (tmp_path / "alerts.json").write_bytes(b"\0\xff{")
    assert (tell(BLIND), tell(BLIND)) == ([BLIND], [])
