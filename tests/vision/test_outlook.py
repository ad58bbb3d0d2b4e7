import json

import cv2
import numpy as np
import pytest
from support.aims import SIZE, aimed, frame_of, front, outlook

from beepi.counting.views import KnownView, Views
from beepi.vision.outlook import Glance

ROWS, COLUMNS = np.mgrid[: SIZE[1], : SIZE[0]]


def placed(*pictures):
    """With a restart after each."""
    stored, placements = "[]", [None]
    for number, picture in enumerate(pictures):
        views = Views(list(map(KnownView.from_json, json.loads(stored))))
        placements.append(views.place(outlook(picture), str(number), placements[-1]))
        stored = json.dumps([view.as_json() for view in views.known.values()])
    return placements[1:]


def crowded(picture, seed=0):
    picture = picture.copy()
    for x, y, angle in np.random.default_rng(seed).integers(0, (*SIZE, 180), (150, 3)).tolist():
        cv2.ellipse(picture, (x, y), (24, 10), angle, 0, 360, 35, -1)
    return picture


def with_clock(picture):
    return cv2.putText(frame_of(picture).y, "2026-06-10 12:30:00 hive 1", (10, 36), 0, 1.3, 255, 4)


def ribs(scene):
    return scene + 12 * np.sign(np.sin(np.arange(scene.shape[1], dtype=np.float32) * np.pi / 20))


LIGHTS = {
    "shadow": lambda p: p * np.where(COLUMNS + ROWS / 2 < 500, 0.3, 1),
    "dapples": lambda p: p * (0.7 + 0.3 * np.sign(np.sin(COLUMNS / 31 + np.sin(ROWS / 23) * 2))),
    "haze": lambda p: cv2.GaussianBlur(p, (0, 0), 4) * 0.4 + 110,
    "dusk": lambda p: p * 0.2 + np.random.default_rng(0).normal(0, 5, p.shape),
    "snow": lambda p: np.where(ROWS > 260, 240, p),
    "grass": lambda p: np.where(ROWS > 330, aimed(front(7)), p),
    "bees": crowded,
    "mist": lambda p: cv2.GaussianBlur(p, (0, 0), 40),
    "covered": lambda p: np.random.default_rng(0).normal(60, 4, p.shape),
    "black": lambda p: p * 0,
    "bees in glare": lambda p: crowded(p * 0 + 255),
}


@pytest.mark.parametrize("light", LIGHTS)
def test_light_and_season_change_nothing(light):
    picture = aimed(front())
    assert len(set(placed(picture, LIGHTS[light](picture), picture))) == 1


@pytest.mark.parametrize("scene", [front(), ribs(front())], ids=["wood", "ribs"])
@pytest.mark.parametrize("shift", [(0, 90), (-90, 40), (40, 0), (13, -9), (-170, 0)])
def test_a_nudge_is_measured_and_kept_through_the_night(scene, shift):
    nudged = crowded(aimed(scene, shift))
    first, later, night, back = placed(aimed(scene), nudged, nudged * 0, aimed(scene))
    assert (later.view, night, back) == (first.view, later, first)
    assert later.shift == pytest.approx(shift, abs=3)


@pytest.mark.parametrize("scene", [front(), ribs(front())], ids=["wood", "ribs"])
@pytest.mark.parametrize(
    "aim",
    [{"zoom": zoom} for zoom in (0.8, 1.2, 2, 3)]
    + [{"degrees": 10}, {"degrees": 180}, {"shift": (0, 290)}, {"size": (640, 480)}],
    ids=str,
)
def test_another_aim_is_a_new_view_and_the_old_one_is_known_again(scene, aim):
    old, new = with_clock(aimed(scene)), with_clock(aimed(scene, **aim))
    first, moved, stays, back = placed(old, new, new, old)
    assert first.view != moved.view
    assert (moved.shift, stays, back) == ((0, 0), moved, first)


def test_bare_ribs_give_no_false_nudge_or_view():
    bare = aimed(ribs(front() * 0 + 128))
    assert len(set(placed(*(crowded(bare, seed) * 0.05 + bare * 0.95 for seed in range(5))))) == 1


def test_a_view_follows_a_slow_change_without_drifting():
    spring, autumn = front(1), front(2)
    seasons = [(1 - share) * spring + share * autumn for share in np.linspace(0, 1, 40).tolist()]
    *year, nudged = placed(*(crowded(aimed(s), n) for n, s in enumerate(seasons)), aimed(autumn, (30, 20)))
    assert set(year) == {(nudged.view, "0,0")}
    assert nudged.shift == pytest.approx((30, 20), abs=3)


def test_mist_is_never_remembered():
    clear, views = outlook(aimed(front())), Views([])
    misted = outlook(cv2.GaussianBlur(aimed(front()), (0, 0), 20))
    [placement] = {views.place(seen, "clip", None) for seen in (misted, clear, misted, misted)}
    assert np.array_equal(views.known[placement.view].usual.grey, clear.grey)


def test_a_slow_creep_adds_up():
    assert placed(*(aimed(front(), (step, 0)) for step in range(31)))[-1].shift == pytest.approx(
        (30, 0), abs=5
    )


def test_a_glance_waits_for_the_exposure_and_leaves_out_moving_bees():
    picture, glance = aimed(front()), Glance(SIZE)
    for number in range(40):
        glance.add(
            frame_of(
                picture * 0 + 255 if number < 12 else np.where(abs(COLUMNS - 20 * number) < 9, 0, picture),
                number / 10,
            )
        )
    assert glance.is_complete
    assert np.array_equal(glance.outlook().grey, outlook(picture).grey)
    assert len(glance.outlook().as_text()) < 10_000
