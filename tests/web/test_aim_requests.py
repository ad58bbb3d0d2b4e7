import base64
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest
from support.aims import aimed, front
from support.broker import wait_until
from support.clips import noise, write_clip
from support.command import a_record
from support.service import FAKE_CAMERA, Box

from beepi.config.file import load_config
from beepi.counting.bearings import Anchors
from beepi.counting.settling import SettlingEntrance
from beepi.counting.views import KnownView
from beepi.records.store import Store
from beepi.service.camera_turn import service_turn
from beepi.service.locks import ServiceLock
from beepi.service.orders import VIEWS_KEY
from beepi.web import aim
from beepi.web.app import create_app

NOTHING = {"bee_length": None, "entrance": None, "mask": []}
LINE = NOTHING | {"bee_length": 20, "entrance": [[10, 20], [80, 20]]}
LIVE = {"source": "picamera", "width": 320}


@pytest.fixture
def box(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(FAKE_CAMERA))
    monkeypatch.setenv("FAKE_CAMERA", str(tmp_path / "camera"))
    box = Box(tmp_path)
    yield box
    box.kill()


@pytest.fixture
def post(box):
    app = create_app(box.config)

    def post(action, body=NOTHING):
        client = app.test_client()
        token = re.search(r'csrf-token" content="(.+)"', client.get("/aim").text)[1]
        return client.post(f"/aim/{action}", json=body, headers={"X-CSRF-Token": token})

    return post


def previews(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    children = [Path("/proc", child) for task in tasks for child in task.read_text().split()]
    return [child for child in children if b"system.child" in (child / "cmdline").read_bytes()]


def test_a_running_service_counts_with_what_was_saved(box, post):
    box.configure(schedule={"every_seconds": 0.5})
    box.start()
    wait_until(lambda: box.logged("motions"))
    assert post("picture").json["size"] == [96, 64] and post("save", LINE).status_code == 200
    wait_until(lambda: any(row["entrance"] for row in box.rows("ok")))
    last = box.rows("ok")[-1]
    assert (last["entrance"], last["bee_length"]) == ("10,20,80,20", 20)


def test_only_geometry_that_fits_the_picture_is_saved(box, post):
    before = box.config.read_bytes()
    assert "picture first" in post("save", LINE).json["error"]
    post("picture")
    for wrong, words in [
        ({"model": "other"}, "model"),
        ({"power": {"battery_command": "true"}}, "power"),
        ({"entrance": '1"\n[power]'}, "entrance"),
        ({"bee_length": 65}, "does not fit"),
        ({"bee_length": float("nan")}, "bee_length"),
        ({"entrance": [[10, 20], [97, 20]]}, "outside the 96x64"),
        ({"mask": [[[0, 0], [5, 5], [9, 9]]]}, "enclose an area"),
        ({"mask": [[[0, 0], [5, 0], [9, 9]]] * 21}, "at most 20"),
    ]:
        response = post("save", LINE | wrong)
        assert response.status_code == 400 and words in response.json["error"]
    assert box.config.read_bytes() == before
    box.configure(camera=LIVE)
    assert "picture first" in post("save", LINE).json["error"]


def test_a_test_on_a_pi_camera_counts_with_the_unsaved_settings(box, post):
    box.configure(camera={"source": "picamera", "width": 640})
    left = NOTHING | {"bee_length": 40, "mask": [[[0, 0], [320, 0], [320, 480], [0, 480]]]}
    seen = post("test", left).json
    moving = [x for frame in seen["frames"] for x, _, _, state in frame["marks"] if state == "moving"]
    assert moving and max(moving) <= 321 and seen["count"]["bees_in"] is None


def test_the_noisiest_footage_stays_small(box, post):
    write_clip(box.clip, noise(12, (640, 480)), fps=3)
    response = post("test", LINE)
    assert len(response.json["frames"]) == 12 and len(response.data) < 400_000


@pytest.mark.parametrize(("fault", "words"), [("absent", "no camera found"), ("busy", "busy")])
def test_a_camera_that_does_not_open_is_explained(box, post, fault, words):
    box.configure(camera=LIVE)
    box.set_camera(fault)
    assert words in post("picture").json["error"]


def test_darkness_gives_no_count(box, post):
    box.configure(camera=LIVE)
    box.set_camera("dark")
    seen = post("test").json
    assert "too dark" in seen["unseen"] and "count" not in seen


def test_no_password_reaches_the_page(box, post, broker):
    box.configure(camera={"source": f"rtsp://admin:hunter2@127.0.0.1:{broker.port}/hive"})
    text = post("picture").text + create_app(box.config).test_client().get("/aim").text
    assert "cannot open the camera" in text and "hunter2" not in text


def test_a_stuck_look_is_ended(box, post, monkeypatch):
    monkeypatch.setattr(aim, "PATIENCE_SECONDS", 1)
    box.configure(camera=LIVE)
    box.set_camera("hang")
    assert "no answer within 1 s" in post("test").json["error"] and not previews(os.getpid())


def test_a_look_gives_way_to_a_capture(box, post):
    box.configure(camera=LIVE)
    box.set_camera("hang")
    with closing(ServiceLock(box.data)) as service, ThreadPoolExecutor() as pool:
        with service_turn(load_config(box.config)):
            assert post("picture").status_code == 409
        stuck = pool.submit(post, "test")
        wait_until(lambda: previews(os.getpid()))
        assert "another picture" in post("picture").json["error"]
        service.post(time.time())
        assert "a capture starts" in stuck.result().json["error"] and not previews(os.getpid())
        assert post("picture").json["busy"]


def test_a_look_dies_with_a_server_that_loaded_nothing_heavy(box):
    box.configure(camera=LIVE)
    box.set_camera("hang")
    program = f"""if True:
        from pathlib import Path
        from beepi.web.app import create_app
        client = create_app(Path({str(box.config)!r})).test_client()
        with client.session_transaction() as session:
            session["csrf"] = "token"
        client.post("/aim/test", json={NOTHING!r}, headers={{"X-CSRF-Token": "token"}})
    """
    with subprocess.Popen([sys.executable, "-c", program]) as server:
        try:
            wait_until(
                lambda: any("cv2" in (preview / "maps").read_text() for preview in previews(server.pid))
            )
            [preview] = previews(server.pid)
            assert not re.search("numpy|cv2", Path(f"/proc/{server.pid}/maps").read_text())
        finally:
            server.kill()
    wait_until(lambda: not (preview / "exe").exists())


def service_knows(box, lines="", shift="0,0", anchors=None):
    view = KnownView("a", (96, 64), entrance=SettlingEntrance(lines=lines), anchors=Anchors(anchors or {}))
    config = load_config(box.config)
    config.data_dir.mkdir(exist_ok=True)
    with Store(config.database) as store:
        store.remember(VIEWS_KEY, {"views": [view.as_json()], "shift": shift})


def test_an_area_that_leaves_out_the_entrance_is_refused(box, post):
    post("picture")
    below = {"mask": [[[0, 30], [96, 30], [96, 64], [0, 64]]]}
    assert "leaves out the entrance" in post("save", LINE | below).json["error"]
    service_knows(box, lines="10,20,80,20")
    assert "leaves out the entrance" in post("save", below).json["error"]
    assert not load_config(box.config).view.mask
    service_knows(box, lines="10,20,80,20", shift="0,15")
    assert post("save", below).status_code == 200
    assert post("save", {"entrance": [[10, 64], [80, 64]]}).status_code == 200


def test_saving_changes_only_what_was_sent_and_leaves_a_followed_line_alone(box, post):
    box.configure(view={"entrance": [10, 20, 80, 20], "hive_side": "top"})
    post("picture")
    service_knows(box, shift="0,9", anchors={"10,20,80,20": (0, 0)})
    assert post("save", {"bee_length": 30}).json["entrance"] == [[10, 29], [80, 29]]
    view = load_config(box.config).view
    assert (view.entrance, view.hive_side, view.bee_length) == ([10, 20, 80, 20], "top", 30)
    assert post("save", {"entrance": [[10, 5], [10, 60]]}).status_code == 200  # which has no top side
    assert load_config(box.config).view.hive_side is None


def test_the_picture_is_taken_once_the_exposure_has_settled(box, post):
    scene = aimed(front(), size=(320, 240))
    fading = [(scene + max(0, 150 - 7 * n)).clip(0, 255).astype(np.uint8) for n in range(40)]
    write_clip(box.clip, [cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) for frame in fading], fps=10)
    picture = np.frombuffer(base64.b64decode(post("picture").json["picture"]), np.uint8)
    assert cv2.imdecode(picture, cv2.IMREAD_GRAYSCALE).mean() == pytest.approx(scene.mean(), abs=5)


@pytest.mark.parametrize(
    ("every", "last", "words"),
    [
        (20, {}, "leaves 10 s between captures"),
        (31, {}, "leaves 21 s between captures"),
        (32, {}, "may be stuck"),
        (60, {"status": "failed", "reason": "no frame for 20 s"}, "failed: no frame for 20 s"),
        (60, {}, "may be stuck"),
    ],
)
def test_a_camera_that_does_not_come_free_has_a_cause(box, post, every, last, words):
    box.configure(camera=LIVE | {"seconds": 10}, schedule={"every_seconds": every})
    with closing(ServiceLock(box.data)) as service, Store(box.database) as store:
        store.add(a_record(hive="garden", **last))
        service.post(time.time())
        answer = post("test").json
    assert words in answer["cause"] and answer["patience"] == 40
