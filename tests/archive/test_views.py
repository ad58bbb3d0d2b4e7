import shutil
import subprocess
from unittest import mock

import pytest
from support import archives
from support.aims import film
from support.archives import counted, recording, run
from support.clips import flat, write_clip

from beepi.archive import survey
from beepi.archive.jobs import Count, Look, in_this_process

NEAR = {"zoom": 1.5, "shift": (0, 100)}


@pytest.fixture(scope="module")
def season(hive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("season")
    for day, aim in {1: {}, 2: {"shift": (0, 30)}, 4: NEAR, 5: NEAR}.items():
        film(hive, folder / f"1_2024-06-0{day}_120000.mp4", **aim)
    write_clip(folder / "1_2024-06-03_000000.mp4", flat(0, size=(320, 240)))
    return folder


def outcome(db):
    return [(row["view"], row["camera_shift"], row["bee_length"], row["motions"]) for row in counted(db)]


@pytest.fixture(scope="module")
def expected(season, tmp_path_factory):
    run(season, db := tmp_path_factory.mktemp("whole") / "counts.db")
    return outcome(db)


def test_each_view_has_its_own_length(expected):
    far, nudged, night, near, later = expected
    assert far[0] == nudged[0] == night[0] != near[0] == later[0]
    assert (far[1], nudged[1], night[1], near[1]) == ("0,0", "0,30", "0,30", "0,0")
    assert far[2] == nudged[2]
    assert near[2] == later[2] == pytest.approx(3 * far[2], rel=0.25)


def test_neither_the_order_of_results_nor_stops_matter(season, expected, tmp_path, monkeypatch):
    db, done, stops = tmp_path / "counts.db", [], {(Look, 3), (Count, 2)}

    def stopping(jobs, progress):
        for job, result in in_this_process(jobs, progress):
            if (stop := (type(job), sum(type(one) is type(job) for one in done))) in stops:
                stops.remove(stop)
                raise KeyboardInterrupt
            done.append(job)
            yield job, result

    monkeypatch.setattr(survey, "_PLACED_AT_ONCE", 2)
    monkeypatch.setattr(archives, "in_this_process", stopping)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            run(season, db)
    run(season, db)
    assert (outcome(db), sum(isinstance(job, Look) for job in done)) == (expected, 6)
    done.clear()
    run(season, db)
    assert done == []

    monkeypatch.setattr(archives, "in_this_process", lambda jobs, tick: in_this_process([*jobs][::-1], tick))
    run(season, tmp_path / "backwards.db")
    assert outcome(tmp_path / "backwards.db") == expected


def test_clips_added_later_and_recounts_keep_the_views(season, expected, tmp_path):
    db, folder = tmp_path / "counts.db", shutil.copytree(season, tmp_path / "clips")
    late = (folder / "1_2024-06-03_000000.mp4").rename(tmp_path / "1_2024-06-03_000000.mp4")
    run(folder, db)
    late.rename(folder / late.name)
    assert run(folder, db).decoded == [late.name]
    with mock.patch.object(Look, "run", side_effect=AssertionError):
        assert len(run(folder, db, bee_length=30).decoded) == 5
    assert [row[1] for row in outcome(db)] == [row[1] for row in expected]
    far, nudged, night, near, later = (row[0] for row in outcome(db))
    assert far == nudged == night != near == later


def test_a_recount_takes_the_time_tag_that_an_earlier_count_lacked(tmp_path):
    db, clip = tmp_path / "counts.db", tmp_path / "clips" / "IMG_4711.MOV"
    clip.parent.mkdir()
    tagging = ["-c", "copy", "-metadata", "creation_time=2026-06-10T12:30:00Z"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", recording(tmp_path / "a.mp4"), *tagging, clip], check=True)
    with mock.patch("beepi.archive.run.VideoFile.tagged_time", return_value=None):  # as 0.1.0
        run(clip.parent, db)
    run(clip.parent, db, bee_length=20)
    assert [row["started_at"] for row in counted(db)] == ["2026-06-10T12:30:00.000Z"]


def test_a_line_follows_from_the_first_clip_that_it_is_given_for(season, tmp_path):
    db, folder, settings = tmp_path / "counts.db", tmp_path / "clips", tmp_path / "hives.toml"
    folder.mkdir()
    for clip in sorted(season.iterdir())[:2]:
        shutil.copy(clip, folder)
        assert run(folder, db, entrance="65,55,255,55", bee_length=20).decoded == [clip.name]

    def lines():
        return [(row["entrance"], row["entrance_from"]) for row in counted(db)]

    assert lines() == [("65,55,255,55", "given"), ("65,85,255,85", "followed")]
    assert run(folder, db).decoded == []
    settings.write_text("[hives.1.from.2024-06-02]\nentrance = [65, 86, 255, 86]")
    run(folder, db, settings=settings)
    assert lines() == [("65,55,255,55", "given"), ("65,86,255,86", "given")]
