import json
import shutil

import cv2
import numpy as np
import pytest
from support.clips import noise, write_clip
from support.command import beepi
from support.scenes import painted

from beepi.classifiers import InputSpec, load_classifier
from beepi.errors import DataError
from beepi.training.datasets.source import DataSource
from beepi.training.interface import TrainingSettings
from beepi.training.scenes.dataset import staged_dataset
from beepi.training.stills import read_stills

HEADER = "file,label,x0,y0,x1,y1\n"
TABLE = f"{HEADER}é.png,bee,10,20,50,44\né.png,hornet,60,60,120,100\né.png,bees,0,0,90,90\n"
SAVED_AS = {
    "plain": TABLE,
    "Excel": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "semicolons": TABLE.replace(",", ";"),
    "tabs": TABLE.replace(",", "\t"),
    "typed": "\n" + TABLE.replace(",", " , ").replace("bee ", "Drone").replace("file", "File").strip(),
    "empty cells around": TABLE.replace("\n", ",,\n") + ",,,,,,,\n",
    "quoted decimals": TABLE.replace("é.png", '"é.png"').replace("10,", '"10.2",'),
    "decimal commas": TABLE.replace(",", ";").replace("10;", "10,2;"),
    "a title": "Boxes, June\n\n" + TABLE,
    "a separator line": "sep=;\n" + TABLE.replace(",", ";"),
    "capitals": TABLE.replace("bee,", "honey bee,").upper(),
    "accents apart": TABLE.replace("é", "e\u0301"),
    "other columns": "x0,x1,y0,y1,note,label,file\n10,50,20,44,a;b,bee,é.png\n60,120,60,100,,wasp,é.png\n",
}


def one_still(folder, table):
    (folder / "é.png").write_bytes(cv2.imencode(".png", noise(1, (160, 120))[0])[1])
    (folder / "boxes.csv").write_bytes(table.encode() if isinstance(table, str) else table)
    return folder


@pytest.fixture(scope="module")
def stills(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("stills"), np.random.default_rng(0)
    for source in ("garden", "roof"):
        (folder / source).mkdir()
        table = HEADER
        for index in range(4):
            bees = [(x, 300 + rng.integers(-20, 20), rng.uniform(0, 6)) for x in (100, 250, 400, 550)]
            cv2.imwrite(str(folder / source / f"{index}.png"), painted(*bees))
            table += "".join(f"{index}.png,bee,{x - 22},{y - 22},{x + 22},{y + 22}\n" for x, y, _ in bees)
        (folder / source / "boxes.csv").write_text(table)
    (folder / "backgrounds").mkdir()
    write_clip(folder / "backgrounds" / "wind.mp4", noise())
    return folder


@pytest.mark.parametrize("form", SAVED_AS)
def test_boxes_are_read_however_they_were_saved(tmp_path, form):
    [still] = read_stills(one_still(tmp_path, SAVED_AS[form]))
    assert (still.bees.tolist(), still.others.tolist()) == ([[10, 20, 50, 44]], [[60, 60, 120, 100]])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("", "must name the columns"),
        (TABLE.replace("label", "class"), "must name the columns"),
        (TABLE.encode("cp1252"), "save it as CSV in UTF-8"),
        (TABLE.encode("utf-16"), "save it as CSV in UTF-8"),
        (TABLE.replace("120", "nan"), "line 3"),
        (TABLE.replace(",44", ""), "line 2"),
        (TABLE.replace("10,", "10,5,"), "line 2"),
        (TABLE.replace("120", '"1,200"'), "line 3: .*1,200"),
        (HEADER, "no readable picture has a box labelled bee"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused_with_the_cause(tmp_path, table, cause):
    with pytest.raises(DataError, match=cause):
        read_stills(one_still(tmp_path, table))


def test_boxes_are_cut_to_the_picture_and_missing_pictures_are_named(tmp_path, caplog):
    table = f"{HEADER}é.png,bee,-5,90,30,130\né.png,bee,5,5,5,5\ngone.png,bee,0,0,40,40\n"
    [still] = read_stills(one_still(tmp_path, table))
    assert (still.bees.tolist(), "gone.png" in caplog.text) == ([[0, 90, 30, 120]], True)


def test_holding_out_an_unknown_source_lists_the_known_ones(stills):
    with pytest.raises(DataError, match=r"no stills named attic .* garden, roof"):
        staged_dataset(stills, InputSpec(), TrainingSettings(stills, hold_out=("attic",)))


def test_stills_train_a_model_and_the_same_seed_trains_it_again(stills, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    for out in ("a", "b"):
        options = "--crops", 300, "--epochs", 1, "--hold-out", "roof"
        result = beepi("train", "scn", "--data", stills, "--out", tmp_path / out, *options)
        assert result.returncode == 0, result.stderr
    model = load_classifier(tmp_path / "a")
    assert model.sha256 == load_classifier(tmp_path / "b").sha256
    assert model.classify(np.zeros((1, *InputSpec().shape), np.uint8)).places.shape == (1, 3)
    assert "the stills of roof" in json.loads((tmp_path / "a" / "report.json").read_text())["origin"]


def test_stills_in_an_archive_give_the_crops_of_their_folder(stills, tmp_path):
    archive = tmp_path / shutil.make_archive(tmp_path / "stills", "zip", stills.parent, stills.name)
    packed, plain = (
        DataSource(TrainingSettings(data, crops=100)).dataset(InputSpec()) for data in (archive, stills)
    )
    assert packed.checksum == plain.checksum


@pytest.mark.parametrize(("separator", "number"), [(";", "1.150"), ("\t", "1.150"), (",", '"1,150"')])
def test_a_number_that_could_be_a_thousand_is_refused_with_its_line(tmp_path, separator, number):
    row = separator.join(["é.png", "bee", "10", "20", number, "44"])
    with pytest.raises(DataError, match=r"line 2: 1.150 could be 1150"):
        read_stills(one_still(tmp_path, HEADER.replace(",", separator) + row))
