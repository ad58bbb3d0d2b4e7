import json
import subprocess
from pathlib import Path

import pytest
from support.command import a_record, beepi

from beepi.records.store import Store


@pytest.fixture
def config(tmp_path):
    (tmp_path / "beepi.toml").write_text('hive = "garden"\ndata_dir = "data"')
    return tmp_path / "beepi.toml"


def test_before_the_first_run_it_says_so_and_creates_nothing(config, tmp_path):
    shown = beepi("status", "--config", config).stdout
    assert "not running" in shown and "No captures yet" in shown
    assert list(tmp_path.iterdir()) == [config]


def test_it_shows_the_last_captures_without_write_access(config, tmp_path):
    (data := tmp_path / "data").mkdir()
    with Store(data / "beepi.db") as store:
        for _ in range(20):
            store.add(
                a_record(hive="garden", started_at="2027-06-01T10:15:00.000Z", moving_bees=0.0), publish=True
            )
        store.add(
            last := a_record(
                hive="garden", started_at="1970-01-01T00:00:00.000Z", status="failed", reason="a\x1b[2Jb"
            )
        )
    data.chmod(0o555)
    report = json.loads(beepi("status", "--config", config, "--json").stdout)
    assert (report["unsent"], len(report["captures"]), report["captures"][0]) == (20, 8, last.as_dict())
    failed, counted = (
        line.split()[2:] for line in beepi("status", "--config", config).stdout.splitlines()[5:7]
    )
    assert (failed, counted) == (["failed", "-", "-", "-", r"a\x1b[2Jb"], ["ok", "0.00", "-", "-"])
    assert [path.name for path in data.iterdir()] == ["beepi.db"]
    manual = (Path(__file__).parents[2] / "docs/service.md").read_text()
    assert [key for key in report if f"`{key}`" not in manual] == []


def test_the_captures_of_other_hives_are_named(config, tmp_path):
    (tmp_path / "data").mkdir()
    with Store(tmp_path / "data/beepi.db") as store:
        store.add_all(a_record(hive=hive) for hive in ("garden", None, "orchard"))
    table = beepi("status", "--config", config).stdout.splitlines()[4:]
    assert [line[:9] for line in table] == ["Hive     ", "orchard  ", "-        ", "garden   "]


def test_records_in_the_log_of_a_killed_service_show_without_write_access(config, tmp_path):
    """This is how the page's unit sees the data folder after a power cut."""
    with Store(tmp_path / "beepi.db") as store:
        store.add(record := a_record(hive="garden"))
        (data := tmp_path / "data").mkdir()
        for name in ("beepi.db", "beepi.db-wal", "beepi.db-shm"):
            subprocess.run(["install", "-m", "444", tmp_path / name, data], check=True)
    data.chmod(0o555)
    assert json.loads(beepi("status", "--config", config, "--json").stdout)["captures"] == [record.as_dict()]


def test_it_says_why_moving_bees_have_no_passages(config, tmp_path):
    (tmp_path / "data").mkdir()
    with Store(tmp_path / "data" / "beepi.db") as store:
        store.add(a_record(hive="garden", motions=90))
        store.add(a_record(hive="garden", motions=90, entrance="0,9,90,9", bees_in=1, bees_out=0))
    found, not_found = beepi("status", "--config", config).stdout.splitlines()[5:]
    assert found.endswith(" 0") and not_found.endswith("the entrance is not found yet")
