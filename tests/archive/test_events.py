"""Tables of events over many clips."""

import shutil
from collections import Counter
from dataclasses import replace
from datetime import datetime
from unittest import mock

import pytest
from support import archives
from support.aims import film
from support.archives import counted, run
from support.clips import cut_short, write_clip
from support.command import beepi, csv_rows

from beepi.archive.jobs import Count, in_this_process
from beepi.sources.simulated import SimulatedHive

GIVEN = {"bee_length": 20, "entrance": "65,55,255,55"}
TABLES = ("motions", "passages", "tracks")


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    for seed, name in enumerate(["1_2024-06-01_120000", "=2,b_2024-06-01_235959", "untimed"], 1):
        film(SimulatedHive(seconds=4, seed=seed), folder / f"{name}.mp4")
    (folder / "2_2024-06-01_120000.mp4").write_text("not a film")
    return folder


def tables(folder):
    folder.mkdir(exist_ok=True)
    return {table: folder / f"{table}.csv" for table in TABLES}


def assert_they_agree(files, db):
    rows = counted(db)
    motions = Counter(row["clip"] for row in csv_rows(files["motions"]))
    passages = Counter((row["clip"], row["direction"]) for row in csv_rows(files["passages"]))
    assert motions == Counter({row["source"]: row["motions"] or 0 for row in rows}) != Counter()
    stored = {(row["source"], way): row[f"bees_{way}"] or 0 for row in rows for way in ("in", "out")}
    assert passages == Counter(stored) != Counter()


def test_rows_say_whose_they_are_and_come_in_one_order(clips, tmp_path, monkeypatch):
    files = tables(tmp_path / "command")
    options = [f"--{key.replace('_', '-')}={value}" for key, value in (files | GIVEN).items()]
    result = beepi("count", clips, *options, "--timezone", "Asia/Tokyo", "--jobs", 2)
    assert (result.returncode, sorted(files["tracks"].parent.iterdir())) == (1, list(files.values()))
    starts = {"1": "2024-06-01T03:00:00Z", "'=2,b": "2024-06-01T14:59:59Z", "": None}
    for rows in map(csv_rows, files.values()):
        for row in rows:
            if start := starts[row["hive"]]:
                since = datetime.fromisoformat(row["time"]) - datetime.fromisoformat(start)
                assert since.total_seconds() == pytest.approx(int(row["frame"]) / 24, abs=0.001)
            else:
                assert (row["time"], row["clip"]) == ("", str(clips / "untimed.mp4"))
    assert list(dict.fromkeys(row["hive"] for row in rows)) == list(starts)

    monkeypatch.setattr(archives, "in_this_process", lambda jobs, tick: in_this_process([*jobs][::-1], tick))
    backwards = tables(tmp_path / "backwards")
    run(clips, tmp_path / "a.db", timezone="Asia/Tokyo", **GIVEN, **backwards)
    assert backwards["motions"].read_bytes() == files["motions"].read_bytes()
    assert_they_agree(backwards, tmp_path / "a.db")


def test_the_time_follows_the_stamps_across_a_gap(hive, tmp_path):
    with hive.open() as stream:
        images = [frame.to_bgr((320, 240)) for frame in stream.frames]
    ticks = [index + 48 * (index >= 60) for index in range(len(images))]
    clip = write_clip(tmp_path / "1_2024-06-01_120000.mkv", images, ticks=ticks)
    run(clip, None, bee_length=20, motions=tmp_path / "m.csv")
    last = csv_rows(tmp_path / "m.csv")[-1]
    assert float(last["time"][17:-1]) == pytest.approx(2 + int(last["frame"]) / 24, abs=0.01)


def test_copies_give_their_events_once_in_every_run(clips, tmp_path):
    (folder := tmp_path / "clips").mkdir()
    whole = shutil.copy(clips / "1_2024-06-01_120000.mp4", folder / "whole.mp4")
    scrap = cut_short(whole, folder / "1_2024-06-01_120000.mp4")
    files, db = tables(tmp_path), tmp_path / "a.db"
    for copies in (1, 2):
        notices = run(folder, db, **GIVEN, **files).notices
        assert f"left out the events of {copies} of {copies + 1} clips, as another copy counts" in notices
        assert_they_agree(files, db)
        rows = csv_rows(files["motions"])
        assert {(row["hive"], row["time"][:16]) for row in rows} == {("1", "2024-06-01T12:00")}
        shutil.copy(whole, folder / "twin.mp4")
    run(scrap, db, **files)
    assert {row["clip"] for row in csv_rows(files["motions"])} == {str(scrap)}


def test_a_stored_count_that_the_events_contradict_is_replaced(clips, tmp_path):
    def miscount(job, progress, real=Count.run):
        result = real(job, progress)
        return result._replace(measurement=replace(result.measurement, bees_in=99))

    clip, files, db = clips / "1_2024-06-01_120000.mp4", tables(tmp_path), tmp_path / "a.db"
    with mock.patch.object(Count, "run", miscount):
        run(clip, db, **GIVEN)
    assert "replaced 1" in run(clip, db, **files).notices[0]
    assert_they_agree(files, db)


def test_a_stopped_run_leaves_the_earlier_table(clips, tmp_path, monkeypatch):
    def stopping(jobs, progress):
        for job, result in in_this_process(jobs, progress):
            yield job, result
            if isinstance(job, Count) and not job.for_the_entrance:
                raise KeyboardInterrupt

    (table := tmp_path / "m.csv").write_text(earlier := "frame,x,y,length,probability,direction\n")
    monkeypatch.setattr(archives, "in_this_process", stopping)
    with pytest.raises(KeyboardInterrupt):
        run(clips, None, **GIVEN, motions=table)
    assert (list(tmp_path.iterdir()), table.read_text()) == ([table], earlier)
