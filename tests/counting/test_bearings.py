import pytest

from beepi.counting.bearings import Anchors
from beepi.vision.view import View


@pytest.mark.parametrize(("line", "followed"), [("10,5,90,8", "15,0,95,0"), ("50,2,50,9", "50,2,50,9")])
def test_a_line_that_is_nudged_out_of_the_picture_stays_usable(line, followed):
    anchors, given = Anchors(), View.parse(entrance=line)
    anchors.note(given, (0, 0))
    view = anchors.follow(given, (5, -20), (100, 80))
    view.check_fits((100, 80))
    assert view.describe()["entrance"] == followed
