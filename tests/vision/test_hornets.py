"""The verdict on whole tracks, with scripted looks; and the shipped network on the one real video."""

import re
import time

import cv2
import numpy as np
import pytest
from support.command import beepi, csv_rows, printed_records
from support.scenes import count, count_scripted, walk
from support.service import Box

from beepi.alerts.evidence import picture_of
from beepi.alerts.monitor import Monitor
from beepi.classifiers import load_classifier
from beepi.config.file import load_config
from beepi.records.reading import read_only
from beepi.sources.video_file import VideoFile
from beepi.vision import hornets
from beepi.vision.detections import UNMEASURED_LENGTH, Detection
from beepi.vision.frame import Frame
from beepi.vision.view import Entrance
from beepi.web.app import create_app

BEE = walk(3 + 3j, 16 + 3j)


def insect(length, *stops, speed=0.15):
    return [Detection(place, length, 1.9) for place in walk(*stops, speed=speed)]


@pytest.fixture
def looks(monkeypatch):
    """Every look gives `looks.evidence`."""

    def look(crops):
        look.made += 1
        return np.full(len(crops), look.evidence)

    look.made, look.evidence = 0, 4.0
    monkeypatch.setattr(hornets, "hornet_evidence", look)
    return look


def test_a_hornet_adds_no_motion_and_no_passage(looks):
    door = {"entrance": Entrance(300, 400, 500, 400)}
    hornet = insect(2, 10 + 17j, 10 + 10j) + [None] * 48
    alone, both = (count_scripted(*routes, ticks=range(110), **door)[0] for routes in ([BEE], [BEE, hornet]))
    assert (alone.hornets, both.hornets) == (0, 1) and both.hornet_picture is not None
    assert (both.motions, both.upward, both.passages) == (alone.motions, alone.upward, [])
    looks.evidence = -4.0
    taken_for_a_bee = count_scripted(BEE, hornet, ticks=range(110), **door)[0]
    assert taken_for_a_bee.motions > alone.motions and len(taken_for_a_bee.passages) == 1


def test_hornets_are_the_most_at_once(looks):
    one, other = insect(2, 3 + 10j, 9 + 10j), insect(2, 3 + 16j, 9 + 16j)
    assert count_scripted(one, other)[0].hornets == 2
    assert count_scripted(one, [None] * 80 + other)[0].hornets == 1


@pytest.mark.parametrize(
    "route",
    [
        pytest.param(insect(1.3, 3 + 10j, 16 + 10j), id="a drone"),
        pytest.param(insect(2.5, 1 + 10j, 19 + 10j, speed=2.5), id="a bee past the lens"),
        pytest.param([Detection(10 + 10j, 2.5, 1.9, change=0)] * 80, id="a heap at rest"),
        pytest.param(
            insect(2, 3 + 10j, 3.75 + 10j) + insect(1, 3.9 + 10j, 16 + 10j), id="two bees that part"
        ),
    ],
)
def test_looking_like_a_hornet_is_not_enough(looks, route):
    counts = count_scripted(BEE, route)[0]
    assert counts.hornets == 0 and not counts.hornet_steps


def test_bees_get_no_second_look_and_a_large_one_only_a_few(looks):
    looks.evidence = -4.0
    assert count_scripted(BEE)[0].hornets == 0 == looks.made
    count_scripted(BEE, insect(2, 3 + 10j, 16 + 10j))
    assert 0 < looks.made <= 4


def test_without_lengths_hornets_are_unknown(looks):
    assert count_scripted(insect(UNMEASURED_LENGTH, 3 + 10j, 16 + 10j))[0].hornets is None


@pytest.fixture
def hawking(shared):
    return shared / "data/hornets/hawking.mp4"


def is_the_hornet(picture):
    """It is black with an orange band, and the board round it is white."""
    hue, saturation, value = cv2.split(cv2.cvtColor(picture, cv2.COLOR_BGR2HSV))
    return ((hue >= 8) & (hue < 25) & (saturation > 170) & (value > 150)).mean() > 0.0005


@pytest.mark.parametrize(("model", "mirrored"), [("scn", True), ("lac", False), ("rrf", False)])
def test_the_real_hornet_is_found(hawking, model, mirrored):
    def turned(frame):
        planes = (np.ascontiguousarray(plane[:, ::-1]) for plane in (frame.y, frame.u, frame.v))
        return Frame(*planes, frame.time, frame.full_range) if mirrored else frame

    with VideoFile(hawking).open() as stream:
        counts = count(map(turned, stream.frames), 25, stream.fps, classifier=load_classifier(model))[0]
    assert counts.hornets == 1 and is_the_hornet(counts.hornet_picture)


def test_the_real_hornet_sways_no_length_and_is_in_no_table(hawking, tmp_path):
    [record] = printed_records(beepi("count", hawking, "--json", "--motions", tmp_path / "motions.csv"))
    assert record["hornets"] == 1 and record["bee_length"] == pytest.approx(25, rel=0.15)
    assert len(csv_rows(tmp_path / "motions.csv")) == record["motions"]


def test_the_service_shows_the_real_hornet_on_the_page(hawking, tmp_path):
    box = Box(tmp_path)
    box.configure(camera={"source": str(hawking), "seconds": 30}, view={"bee_length": 25})
    assert box.start("--captures", 1).wait() == 0 and box.rows()[0]["hornets"] == 1
    client = create_app(box.config).test_client()
    while (answer := client.get("/answer")).status_code == 202:
        pass
    assert "A possible hornet at the entrance" in answer.text
    picture = client.get(re.search(r'src="(/hornets/[^"]+)', answer.text)[1]).data
    assert is_the_hornet(cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR))
    config = load_config(box.config)
    with read_only(config.database) as connection:
        [alert] = Monitor().alerts(connection, time.time())
    assert picture_of(alert, config) is None
    sharing = config.model_copy(update={"alerts": config.alerts.model_copy(update={"pictures": True})})
    assert picture_of(alert, sharing).read_bytes() == picture


@pytest.mark.parametrize("name", ["shadows", "dappled", "rush"])
def test_large_and_crowded_bees_are_no_hornets(shared, name):
    tables = ((table, row) for table in shared.glob("data/*/clips.csv") for row in csv_rows(table))
    table, clip = next((table, row) for table, row in tables if row["name"] == name)
    with VideoFile(table.with_name(clip["file"])).open() as stream:
        assert count(stream.frames, float(clip["bee_length"]), stream.fps)[0].hornets == 0
