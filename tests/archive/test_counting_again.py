import shutil
from datetime import UTC, datetime

import pytest
from support.archives import recording
from support.command import a_record, csv_rows, database_rows, printed_records
from support.command import beepi as command

import beepi
from beepi.counting.kept_names import clip_name
from beepi.records.selection import Selection
from beepi.records.store import Store


@pytest.fixture
def db(tmp_path):
    return tmp_path / "counts.db"


def counted(db, hive="1"):
    return [row[0] for row in Selection(db, [hive]).rows(["id"])]


def test_other_settings_give_a_new_row_and_the_latest_run_counts(tmp_path, db):
    clip = recording(tmp_path / "1_2024-06-01_120000.mp4")
    first = beepi.count(clip, db=db)
    for change in ({"model": "rrf"}, {"bee_length": 20}, {"fps": 12}):
        with pytest.warns(UserWarning, match="replaced 1 earlier count"):
            assert [beepi.count(clip, db=db, **change).id] == counted(db) != [first.id]
    with pytest.warns(UserWarning, match="another model and frame rate and bee length"):
        assert beepi.count(clip, db=db, forget=True, motions=tmp_path / "m.csv") == first
    assert (counted(db), len(database_rows(db))) == ([first.id], 4)
    assert len(csv_rows(tmp_path / "m.csv")) == first.motions


@pytest.mark.parametrize(("name", "hive"), [("1_2024-06-01_120000.mp4", "1"), ("clip.mp4", None)])
@pytest.mark.filterwarnings("ignore:.*both count")
def test_a_moved_clip_is_known_and_another_in_its_place_counts_too(tmp_path, db, name, hive):
    first = beepi.count(recording(tmp_path / "a" / name), db=db)
    moved = (tmp_path / "a").rename(tmp_path / "b") / name
    assert beepi.count(moved, db=db) == first
    changed = beepi.count(recording(moved, 1), db=db)
    assert counted(db, hive) == [first.id, changed.id]


def test_a_recount_stands_for_the_services_row(tmp_path, db):
    clip = recording(tmp_path / clip_name("1", datetime(2027, 6, 1, tzinfo=UTC)))
    with Store(db) as store:
        store.add(a_record(hive="1", started_at="2027-06-01T00:00:00.012Z", clip=clip.name, joules=9))
    again = beepi.count(clip, db=db)
    assert (counted(db), again.started_at, again.joules) == ([again.id], "2027-06-01T00:00:00.012Z", 9)


def test_failures_do_not_pile_up_or_hide_a_count_and_copies_count_once(tmp_path, db):
    good = recording(tmp_path / "1_2024-06-01_120000.mp4")
    shutil.copy(good, tmp_path / "1_2024-06-01_120000_rotated.mp4")
    (bad := tmp_path / "1_2024-06-01_121500.mp4").write_text("not a film")
    runs = [command("count", tmp_path, "--db", db, "--json") for _ in range(2)]
    first, second = map(printed_records, runs)
    assert [run.returncode for run in runs] == [1, 1]
    assert (len(database_rows(db)), counted(db)) == (3, [first[0]["id"], second[2]["id"]])
    recording(bad, 1)
    good.write_text("spoilt")
    command("count", good, bad, "--db", db)
    assert [row[0] for row in Selection(db, ["1"]).rows(["status"])] == ["ok", "ok"]
