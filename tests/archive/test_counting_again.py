import shutil
from datetime import UTC, datetime

import pytest
from support.clips import flat, write_clip
from support.command import a_record, csv_rows, database_rows, printed_records
from support.command import beepi as command

import beepi
from beepi.counting.kept_names import clip_name
from beepi.records.selection import Selection
from beepi.records.store import Store


@pytest.fixture
def db(tmp_path):
    return tmp_path / "counts.db"


def small_clip(path, frames=6):
    path.parent.mkdir(exist_ok=True)
    return write_clip(path, flat(150, frames, (160, 120)))


def counted(db, hive="1"):
    return [row[0] for row in Selection(db, [hive]).rows(["id"])]


def test_other_settings_give_a_new_row_and_the_latest_run_counts(tmp_path, db):
    clip = small_clip(tmp_path / "1_2024-06-01_120000.mp4")
    first = beepi.count(clip, db=db)
    for change in ({"model": "rrf"}, {"bee_length": 20}, {"timezone": "Asia/Tokyo"}):
        assert [beepi.count(clip, db=db, **change).id] == counted(db) != [first.id]
    assert beepi.count(clip, db=db, motions=tmp_path / "m.csv") == first
    assert (counted(db), len(database_rows(db)), csv_rows(tmp_path / "m.csv")) == ([first.id], 4, [])


@pytest.mark.parametrize(("name", "hive"), [("1_2024-06-01_120000.mp4", "1"), ("clip.mp4", None)])
def test_a_moved_clip_is_known_and_a_changed_one_is_counted_again(tmp_path, db, name, hive):
    first = beepi.count(small_clip(tmp_path / "a" / name), db=db)
    moved = (tmp_path / "a").rename(tmp_path / "b") / name
    assert beepi.count(moved, db=db) == first
    changed = beepi.count(small_clip(moved, 9), db=db)
    assert (changed.frames, counted(db, hive)) == (9, [changed.id])


def test_nameless_clips_in_two_folders_are_two_clips(tmp_path, db):
    ids = [beepi.count(small_clip(tmp_path / folder / "clip.mp4"), db=db).id for folder in "ab"]
    assert counted(db, None) == ids


def test_a_recount_stands_for_the_services_row(tmp_path, db):
    clip = small_clip(tmp_path / clip_name("1", datetime(2027, 6, 1, tzinfo=UTC)))
    with Store(db) as store:
        store.add(a_record(hive="1", started_at="2027-06-01T00:00:00.012Z", clip=clip.name, joules=9))
    again = beepi.count(clip, db=db)
    assert (counted(db), again.started_at, again.joules) == ([again.id], "2027-06-01T00:00:00.012Z", 9)


def test_failures_do_not_pile_up_or_hide_a_count_and_copies_count_once(tmp_path, db):
    good = small_clip(tmp_path / "1_2024-06-01_120000.mp4")
    shutil.copy(good, tmp_path / "1_2024-06-01_120000_rotated.mp4")
    (bad := tmp_path / "1_2024-06-01_121500.mp4").write_text("not a film")
    runs = [command("count", tmp_path, "--db", db, "--json") for _ in range(2)]
    first, second = map(printed_records, runs)
    assert [run.returncode for run in runs] == [1, 1]
    assert (len(database_rows(db)), counted(db)) == (3, [first[0]["id"], second[2]["id"]])
    small_clip(bad)
    good.write_text("spoilt")
    command("count", good, bad, "--db", db)
    assert [row[0] for row in Selection(db, ["1"]).rows(["status"])] == ["ok", "ok"]
