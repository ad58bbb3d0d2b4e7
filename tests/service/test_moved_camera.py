import json
from unittest import mock

import cv2
import pytest
from support.aims import film
from support.capturing import configured, counting
from support.clips import write_clip

from beepi.service.orders import Order
from beepi.sources.video_file import VideoFile

FAR = {"zoom": 1, "size": (640, 480)}


@pytest.fixture
def camera(tmp_path):
    return tmp_path / "camera.mp4"


def captures(camera, view, state=None):
    """Each after a restart, with how often it opened the camera."""
    config = configured(camera.parent, view, source=str(camera), seconds=5)
    for minute in range(60):
        with mock.patch.object(VideoFile, "open", autospec=True, side_effect=VideoFile.open) as opened:
            made = counting(config).capture(Order("scn", f"2027-06-01T10:{minute:02}:00.000Z", False, state))
        state = json.loads(json.dumps(made.views))
        yield made.measurement, made.moved, opened.call_count


def test_a_camera_moved_nearer_is_measured_again_in_that_very_capture(hive, camera):
    film(hive, camera, **FAR)
    service = captures(camera, {})
    *early, far = (next(service)[0] for _ in range(5))
    assert {(one.bee_length_from, one.view) for one in early} == {("estimated", far.view)}
    assert (far.bee_length_from, far.camera_shift, next(service)[1:]) == ("settled", "0,0", (None, 1))

    film(hive, camera, **FAR | {"zoom": 3, "shift": (0, 200)})
    near, news, _ = next(service)
    assert near.bee_length == pytest.approx(3 * far.bee_length, rel=0.25)
    assert near.view != far.view
    assert near.view in news

    film(hive, camera, shift=(20, 0), **FAR)
    back = next(service)[0]
    assert (back.view, back.bee_length, back.frames) == (far.view, far.bee_length, 120)
    assert json.loads(f"[{back.camera_shift}]") == pytest.approx([20, 0], abs=3)


def test_a_given_length_stays_and_the_move_is_marked(hive, camera):
    service = captures(film(hive, camera), {"bee_length": 20})
    before = next(service)[0]
    film(hive, camera, zoom=1)
    after, news, _ = next(service)
    assert (after.bee_length, after.bee_length_from) == (20, "given")
    assert news
    assert after.view not in (None, before.view)


@pytest.mark.parametrize("state", [7, [], {"views": []}, {"views": [{"id": 1}]}, {"settled": None}])
def test_a_state_that_cannot_be_read_starts_afresh(hive, camera, state):
    measurement, news, _ = next(captures(film(hive, camera), {"bee_length": 20}, state))
    assert (measurement.status, measurement.camera_shift, news) == ("ok", "0,0", None)


def test_lasting_mist_never_becomes_the_usual_picture(hive, camera):
    service = captures(film(hive, camera), {"bee_length": 20})
    assert next(service)[0].status == "ok"
    with VideoFile(camera).open() as stream:
        sharp = next(stream.frames).to_bgr()
    write_clip(camera, [cv2.GaussianBlur(sharp, (0, 0), 0.02 * sharp.shape[1])] * 12)
    assert {next(service)[0].status for _ in range(20)} == {"blind"}


def numbers(text):
    return json.loads(f"[{text}]")


def test_a_line_and_mask_follow_a_nudge_from_where_they_were_given(hive, camera):
    state = None

    def capture(line, **aim):
        nonlocal state
        view = {"bee_length": 20, "entrance": line, "mask": [[20, 20, 280, 200]]}
        config = configured(camera.parent, view, source=str(film(hive, camera, **aim)), seconds=5)
        made = counting(config).capture(Order("scn", "2027-06-01T10:00:00.000Z", False, state))
        state = json.loads(json.dumps(made.views))
        return made.measurement

    line, redrawn = [65, 55, 255, 55], [65, 86, 255, 86]
    first, nudged = capture(line), capture(line, shift=(0, 30))
    assert (first.entrance_from, nudged.entrance_from) == ("given", "followed")
    assert numbers(nudged.entrance) == pytest.approx([65, 85, 255, 85], abs=2)
    assert first.bees_in and nudged.bees_in == pytest.approx(first.bees_in, abs=1)

    afresh = capture(redrawn, shift=(0, 30))
    assert (numbers(afresh.entrance), afresh.entrance_from, afresh.mask) == (redrawn, "given", nudged.mask)
    assert numbers(afresh.mask)[:2] == pytest.approx([20, 50], abs=2)
    assert numbers(capture(redrawn).entrance) == pytest.approx(line, abs=3)
    elsewhere = capture(redrawn, zoom=1)
    assert (numbers(elsewhere.entrance), elsewhere.mask) == (redrawn, first.mask)
