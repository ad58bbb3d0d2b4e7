import csv
import io
from datetime import date

import pytest
from support.command import a_record, beepi
from support.series import summer

from beepi import BeepiError
from beepi.config.hive_settings import HiveSettings
from beepi.config.hives import read_hives
from beepi.records.api import read
from beepi.records.labels import save_labels
from beepi.records.store import Store
from beepi.system.clock import utc_text
from beepi.vision.view import View


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    """Hive a's camera is moved at noon on its second day."""
    with Store(tmp_path_factory.mktemp("read") / "beepi.db") as store:
        for hive in "ab":
            for n, (at, rate, _) in enumerate(summer(4).tolist()):
                made = {"view": "v2", "bee_length": 55} if hive == "a" and n >= 144 else {"view": "v1"}
                counts = {"motions": 1, "bees_in": round(rate), "bees_out": round(rate / 2), "seconds": 30}
                values = {"bee_length": 40, "fps_guessed": False, **counts, **made}
                store.add(a_record(hive=hive, started_at=utc_text(at), **values))
        save_labels(store, {"a": {"group": "=treated", "dose": 2}})
    return store.path


def test_days_have_estimates_and_say_what_made_them_and_where_that_changed(database):
    days = read(database, by="day", hive="a")
    assert [day["changed"] for day in days] == [None, "views,bee_lengths", None, None]
    assert [day["views"] for day in days] == ["v1", "v1,v2", "v2", "v2"]
    assert (days[0]["bee_lengths"], days[0]["model_sha256s"]) == ("40.0", "0" * 64) and days[0]["versions"]
    for day in days:
        assert day["estimated_in_low"] < day["estimated_in"] == 30 * day["bees_in"] < day["estimated_in_high"]
        assert day["estimated_out"] == 30 * day["bees_out"]
    assert "estimated_in" not in read(database, by="hour")[0]


@pytest.mark.parametrize("by", [None, "hour", "day"])
def test_python_and_export_give_the_same_table_with_the_hives_own_keys(database, tmp_path, by):
    rows = read(database, by=by, first="2026-06-02", last=date(2026, 6, 3), timezone="Asia/Tokyo")
    options = ["--from", "2026-06-02", "--to", "2026-06-03", "--timezone", "Asia/Tokyo"]
    for _ in range(2):  # it knows its own file again
        result = beepi(
            "export", "--db", database, *options, "--out", tmp_path / "a.csv", *(["--by", by] * bool(by))
        )
        assert result.returncode == 0, result.stderr
    table = list(csv.DictReader(io.StringIO((tmp_path / "a.csv").read_text())))
    assert len(table) == len(rows) and list(table[0]) == list(rows[0])
    assert (rows[0]["group"], table[0]["group"], rows[0]["dose"]) == ("=treated", "'=treated", 2)
    assert (rows[-1]["hive"], rows[-1]["group"]) == ("b", None)


@pytest.mark.parametrize("bad", [{"by": "week"}, {"first": "June"}, {"hive": "c"}, {"timezone": "Mars"}])
def test_a_bad_argument_is_refused(database, bad):
    with pytest.raises(BeepiError):
        read(database, **bad)


def hive_with(tmp_path, lines):
    (tmp_path / "hives.toml").write_text(f"[hives.a]\n{lines}\n")
    return read_hives(tmp_path / "hives.toml", HiveSettings(View()))["a"]


def test_extra_keys_hold_at_every_date_and_are_no_settings(tmp_path):
    extra = 'Group = "treated"\nsite = "roof"\nframes_of_brood = 6\nqueen = 2025-05-01\nfed = true'
    hive = hive_with(tmp_path, f"{extra}\n[hives.a.from.2026-06-15]\nfps = 30")
    labels = {"group": "treated", "site": "roof", "frames_of_brood": 6, "queen": "2025-05-01", "fed": True}
    assert hive.labels == hive.at((2026, 7, 1)).labels == labels and hive.given() == {}


@pytest.mark.parametrize(
    ("key", "setting"),
    [
        *[(key, "bee_length") for key in ("bee_lenght", "beelength", "bee-length", "bee_size", "length")],
        *[(key, "fps") for key in ("fsp", "fp", "fpss", "framerate")],
        *[(key, "timezone") for key in ("time_zone", "tz")],
        *[("entrace", "entrance"), ("hiveside", "hive_side"), ("maks", "mask"), ("modle", "model")],
    ],
)
def test_a_mistyped_setting_is_still_caught(tmp_path, key, setting):
    with pytest.raises(BeepiError, match=f"{key}: unknown key .the nearest is {setting}"):
        hive_with(tmp_path, f"{key} = 1")


@pytest.mark.parametrize("line", ["tier1 = 'mog'", "status = 1", "start = 1", "line = [1, 2]", "dose = nan"])
def test_a_key_that_cannot_be_a_column_is_refused(tmp_path, line):
    with pytest.raises(BeepiError, match=line.split()[0]):
        hive_with(tmp_path, line)
