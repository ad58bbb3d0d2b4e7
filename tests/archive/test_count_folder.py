"""`beepi.count_folder()`, and what a run keeps of a hive besides its counts."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import cv2
import numpy as np
import pytest
from support.archives import counted, recording, run
from support.clips import flat, write_clip

import beepi
from beepi.records.reading import read_only
from beepi.records.view_pictures import picture_of

SCRIPT = """
import json, os, threading, time, beepi
del os.fork
print("started")
threading.Thread(target=time.sleep, args=[600], daemon=True).start()
print(json.dumps(beepi.count_folder("clips", settings="hives.toml", bee_length=20, jobs=2)))
"""


@pytest.fixture
def clips(tmp_path):
    for number, hive in enumerate(["North", "south"]):
        recording(tmp_path / "clips" / f"{hive}_2024-06-01_120000.mp4", number)
    (tmp_path / "hives.toml").write_text('[hives.north]\ngroup = "treated"\n')
    return tmp_path / "clips"


def test_a_script_without_a_guard_and_with_threads_gets_plain_rows(clips, tmp_path):
    (clips / "bad.mp4").write_text("not a film")
    (tmp_path / "script.py").write_text(SCRIPT)
    result = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    _started, printed = result.stdout.splitlines()
    rows = [(row["hive"], row["status"], row["group"]) for row in json.loads(printed)]
    assert rows == [("North", "ok", "treated"), (None, "failed", None), ("south", "ok", None)]
    assert "script.py:6: UserWarning: 1 of 3 clips failed" in result.stderr


@pytest.mark.filterwarnings("ignore:there are settings")
def test_labels_are_remembered_changed_and_forgotten_without_counting(clips, tmp_path):
    db, settings = tmp_path / "a.db", tmp_path / "hives.toml"
    (clips / "copy.mp4").write_bytes((clips / "North_2024-06-01_120000.mp4").read_bytes())
    run(clips, db, settings=settings)
    ids = [row["id"] for row in counted(db)]

    def groups(**options):
        rows = beepi.count_folder([clips], db=db, **options)
        assert [row["id"] for row in rows] == ids
        return [row.get("group") for row in rows]

    assert groups() == ["treated", None]
    settings.write_text("[hives.south]\ngroup = 2\n")
    run(clips / "North_2024-06-01_120000.mp4", db, settings=settings)
    assert groups() == ["treated", 2]
    assert groups(settings=settings, forget=True) == [None, 2]


def test_what_cannot_work_raises_and_makes_no_database(clips, tmp_path):
    (tmp_path / "empty").mkdir()
    for path, options, words in [
        (tmp_path / "typo", {}, "no such file"),
        (tmp_path / "empty", {}, "no video files"),
        (clips, {"jobs": 0}, "1 or more"),
        (clips, {"annotate": tmp_path / "a.mp4"}, "one clip"),
    ]:
        with pytest.raises(beepi.BeepiError, match=words):
            beepi.count_folder(path, db=tmp_path / "a.db", **options)
    with pytest.raises(TypeError, match="bee_lenght"):
        beepi.count_folder(clips, db=tmp_path / "a.db", bee_lenght=20)
    assert not (tmp_path / "a.db").exists()


def test_each_view_gets_a_lit_upright_picture_also_on_a_rerun(tmp_path):
    db, folder = tmp_path / "a.db", tmp_path / "clips"
    recording(folder / "no-hive.mp4")
    chance = np.random.default_rng(0)
    board = chance.integers(0, 120, (10, 150, 1), np.uint8).repeat(8, 0).repeat(8, 1) + np.uint8([0, 30, 90])
    day = [board + chance.integers(0, 20, board.shape, np.uint8) for _ in range(40)]
    write_clip(folder / "1_2024-06-01_120000.mp4", [*flat(0, 30, (1200, 80)), *day], rotation=90)
    write_clip(folder / "2_2024-06-01_000000.mp4", flat(0))
    for decoded in (3, 0):
        assert len(run(folder, db, bee_length=20).decoded) == decoded
        with read_only(db) as connection:
            pictures = {
                row["hive"]: jpeg for row in counted(db) if (jpeg := picture_of(connection, row["id"]))
            }
        picture = cv2.imdecode(np.frombuffer(pictures["1"], np.uint8), cv2.IMREAD_COLOR)
        assert (pictures.keys(), picture.shape) == ({"1", None}, (960, 64, 3))
        assert picture.mean((0, 1)) == pytest.approx([70, 100, 160], abs=10)
        with closing(sqlite3.connect(db)) as connection, connection:
            connection.execute("DELETE FROM view_pictures")
