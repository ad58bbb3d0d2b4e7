"""A rerun changes only what the user changed, and decodes only when it must."""

import pytest
from support.archives import counted, recording, run
from support.clips import write_clip

from beepi.archive import run as batch
from beepi.counting import analyser
from beepi.errors import ConfigError

LINE = {"entrance": "10,30,80,30", "hive_side": "top", "bee_length": 20}


@pytest.fixture
def db(tmp_path):
    return tmp_path / "counts.db"


@pytest.fixture
def clips(tmp_path):
    for month in (6, 7):
        recording(tmp_path / "clips" / str(month) / f"1_2024-0{month}-01_120000.mp4", month)
    return tmp_path / "clips"


def column(db, key):
    return [row[key] for row in counted(db)]


def test_what_is_not_given_again_stays_also_for_new_clips(clips, db):
    run(clips / "6", db, timezone="America/Denver", model="rrf", **LINE)
    told = run(clips, db)
    assert (told.decoded, told.notices) == (["1_2024-07-01_120000.mp4"], [])
    assert column(db, "started_at") == ["2024-06-01T18:00:00.000Z", "2024-07-01T18:00:00.000Z"]
    assert (column(db, "entrance"), column(db, "model")) == ([LINE["entrance"]] * 2, ["rrf"] * 2)
    run(clips, db, forget=True)
    assert (column(db, "entrance"), column(db, "started_at")[0]) == ([None] * 2, "2024-06-01T12:00:00.000Z")


def test_a_zone_or_hive_changes_only_the_labels_and_stays(clips, db):
    run(clips, db, **LINE)
    ids = column(db, "id")
    told = run(clips, db, timezone="Asia/Tokyo", hive="north")
    assert (told.decoded, told.notices) == ([], ["changed the hive or time of 2 earlier counts"])
    assert run(clips.rename(clips.with_name("moved")), db).notices == []
    assert (column(db, "id"), column(db, "hive")) == (ids, ["north"] * 2)
    assert column(db, "started_at")[0] == "2024-06-01T03:00:00.000Z"


def test_a_pattern_stays(tmp_path, db):
    for number, hive in enumerate(["east", "west"]):
        recording(tmp_path / hive / "a.mp4", number)
        run(tmp_path, db, pattern=None if number else "{hive}/*", **LINE)
    assert column(db, "hive") == ["east", "west"]


def test_a_repair_stays_and_a_run_that_undoes_it_says_so(clips, db):
    run(clips, db, **LINE)
    run(clips / "7", db, entrance="10,40,80,40", hive_side="top")
    assert (run(clips, db).notices, column(db, "entrance")) == ([], ["10,30,80,30", "10,40,80,40"])
    told = run(clips, db, **LINE)
    assert (told.decoded, told.notices) == ([], ["replaced 1 earlier count made with another entrance"])
    assert column(db, "entrance") == [LINE["entrance"]] * 2


def test_settings_hold_from_a_date(clips, db, tmp_path):
    file = tmp_path / "hives.toml"
    file.write_text('[hives.1.from."2024-07-01 12:00"]\nmodel = "rrf"\n[hives.1.from.2024-06-15]\nfps = 12')
    run(clips, db, settings=file, **LINE)
    assert (column(db, "model"), column(db, "fps")) == (["scn", "rrf"], [24, 12])
    file.write_text("[hives.1.from.June]\nfps = 12")
    with pytest.raises(ConfigError, match=r"from\.June: must be a date"):
        run(clips, db, settings=file)


def test_an_older_way_of_counting_is_told_and_recounted_when_asked(clips, db, monkeypatch):
    run(clips, db, **LINE)
    newer = analyser.REVISION + 1
    for module in (analyser, batch):
        monkeypatch.setattr(module, "REVISION", newer)
    told = run(clips, db)
    assert (told.decoded, "2 of 2 clips were counted in an older way" in told.notices[0]) == ([], True)
    assert run(clips, db, recount=True).notices == [
        "replaced 2 earlier counts made with another way of counting"
    ]
    assert (column(db, "revision"), column(db, "entrance")) == ([newer] * 2, [LINE["entrance"]] * 2)
    assert run(clips, db, recount=True).decoded == []


def test_the_first_clip_does_not_fix_the_bee_length(hive, tmp_path, db):
    with hive.open() as stream:
        frames = list(stream.frames)
    write_clip(tmp_path / "1_2024-06-01_120000.mp4", [frame.to_bgr((320, 240)) for frame in frames[:72]])
    run(tmp_path, db)
    [first] = column(db, "bee_length")
    for day in range(2, 6):
        later = [frame.to_bgr((320, 240)) for frame in frames[9 * day :][:72]]
        write_clip(tmp_path / f"1_2024-06-0{day}_120000.mp4", later)
    assert run(tmp_path, db).notices == ["replaced 1 earlier count made with another settled bee length"]
    [settled] = set(column(db, "bee_length"))
    assert settled != first
    assert run(tmp_path, db).decoded == []
