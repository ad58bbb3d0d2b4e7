import json

import pytest

from beepi.service import settled_length
from beepi.service.settled_length import SettledLength
from beepi.vision.bee_length import Estimate


@pytest.fixture
def capture():
    """Each call is a fresh start from the state that the last one left."""
    saved = ["null"]

    def capture(length, bees=100, size=(640, 480), source="camera"):
        def estimate():
            assert length != "must not be estimated"
            return size, Estimate(length, bees, length or 27)

        lengths = SettledLength(json.loads(saved[-1]))
        chosen = lengths.choose(source, estimate)
        saved.append(json.dumps(lengths.state))
        return chosen

    return capture


def test_it_settles_on_the_median_of_captures_with_enough_bees(capture):
    assert capture(None, bees=0) == (27, "unknown")
    assert capture(90, bees=6) == (90, "estimated")
    assert [capture(length).origin for length in (40, 70, 41, 39)] == ["estimated"] * 4
    assert capture(None, bees=0) == (40.5, "estimated")
    assert capture(42) == (41, "settled")
    assert capture("must not be estimated") == (41, "settled")


def test_another_source_or_frame_size_starts_again(capture):
    assert [capture(40) for _ in range(5)][-1] == (40, "settled")
    assert capture(60, source="other") == (60, "estimated")
    assert capture(80, source="other", size=(1280, 960)) == (80, "estimated")


@pytest.mark.parametrize(("later", "expected"), [(44, 40), (60, 60)])
def test_a_check_moves_it_only_for_a_real_change(capture, monkeypatch, later, expected):
    monkeypatch.setattr(settled_length, "CAPTURES_BETWEEN_CHECKS", 2)
    lengths = [capture(length).pixels for length in [40] * 5 + [later] * 7]
    assert lengths == [40] * 11 + [expected]
