import pytest
from hypothesis import given
from hypothesis import strategies as st

from beepi.errors import UsageError
from beepi.vision.view import Entrance, View

PLACES, SIDES = st.integers(-100, 4000), st.integers(1, 2000)


@pytest.mark.parametrize("line", ["1,2,30,4", " 1, 2, 30, 4 ", [1, 2, 30, 4], [(1, 2), (30, 4)]])
def test_an_entrance_can_be_text_numbers_or_points(line):
    assert View.parse(None, line, "top").entrance == Entrance(1, 2, 30, 4, "top")


@pytest.mark.parametrize(
    ("line", "side"),
    [
        ("1,2,3", "top"),
        ("a,b,c,d", "top"),
        ("0,0,nan,0", "top"),
        (5, "top"),
        ("0,0,9,0", "up"),
        (None, "top"),
    ],
)
def test_a_bad_entrance_is_refused(line, side):
    with pytest.raises(UsageError):
        View.parse(None, line, side)


@pytest.mark.parametrize("part", ["", "1,2", "1,2,3,4,5", "1,2,3,4,5,6,7", "left"])
def test_a_bad_mask_is_refused(part):
    with pytest.raises(UsageError, match="mask"):
        View.parse(mask=[part])


def test_a_shifted_view_moves_its_line_and_mask():
    view = View.parse(40, "1,2,30,4", mask="0,0,50,50")
    assert view.shifted(5, -1) == View.parse(40, "6,1,35,3", mask="5,-1,55,49")


@given(PLACES, PLACES, SIDES, SIDES)
def test_a_records_settings_give_the_same_view_again(x, y, width, height):
    mask = [[x, y, x + width, y + height], [(x, y), (x + width, y), (x, y + height + 0.5)]]
    view = View.parse(None, [x, y, x + width, y], "bottom", mask)
    assert View.parse(**view.describe()) == view
