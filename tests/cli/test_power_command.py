import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.command import beepi, database_rows

from beepi.power.ladder import BEST_FIRST
from beepi.records.store import Store
from beepi.web.app import create_app

ROOT = Path(__file__).parents[2]


@pytest.fixture
def configure(tmp_path):
    def configure(power):
        text = 'data_dir = "."\n[camera]\nsource = "simulated"\nseconds = 1\n[view]\nbee_length = 40\n'
        (tmp_path / "beepi.toml").write_text(f'{text}[power]\nboard = "pi4"\nsensor = "none"\n{power}')
        return tmp_path / "beepi.toml"

    return configure


def test_a_falling_budget_lengthens_the_interval_only_while_that_saves_a_real_share(configure, tmp_path):
    # At 37.5 W and 96 captures, each CPU second per capture is 1 Wh a day, above 72 Wh of idling.
    given = {"crop_rate": 1000, "seconds_per_crop": dict.fromkeys(BEST_FIRST, 0.048), "captures": 5}
    for budget in (120.1, 119.9, 95.9, 50):
        with Store(tmp_path / "beepi.db") as store:
            store.remember("power", (store.recall("power") or {}) | {"costs": given})
        config = configure(f"cpu_watts = 37.5\ncamera_watts = 0\nbudget_wh_per_day = {budget}")
        result = beepi("run", "--config", config, "--captures", 1)
        assert result.returncode == 0
    rows = database_rows(tmp_path / "beepi.db")
    assert [row["every_seconds"] for row in rows] == [900, 1800, 3600, 14400]
    assert all(row["status"] == "ok" and row["joules"] > 0 and "budget" in row["plan_reason"] for row in rows)
    assert "cannot be met" in rows[-1]["plan_reason"] and "75 Wh" in result.stderr


def test_on_a_fresh_box_it_measures_and_leaves_nothing(configure, tmp_path):
    report = json.loads(beepi("power", "--config", configure("budget_wh_per_day = 80"), "--json").stdout)
    assert (report["budget_buys"], report["plan"]["idle_wh"]) == ("scn every 900 s", 72)
    assert report["captures_measured"] == 0 and min(report["cpu_seconds_per_capture"].values()) > 0
    assert [path.name for path in tmp_path.iterdir()] == ["beepi.toml"]
    manual = (ROOT / "docs/power.md").read_text()
    assert [key for key in [*report, *report["plan"]] if f"`{key}`" not in manual] == []


def test_it_uses_what_the_service_measured_and_says_what_would_meet_the_budget(configure, tmp_path):
    config = configure("budget_wh_per_day = 20")
    beepi("run", "--config", config, "--captures", 1)
    (row,) = database_rows(tmp_path / "beepi.db")
    shown = beepi("power", "--config", config).stdout
    expected = [f"{row['crops']:,} crops", "cannot be met", "72.1 Wh", "zero2w", "power.halt"]
    assert row["crops"] and [words for words in expected if words not in shown] == []
    report = json.loads(beepi("power", "--config", config, "--json").stdout)
    assert list(report["skipped"]) == ["lac", "rrf", "longer intervals"] and len(report["rungs"]) == 1
    assert all(words in shown for words in [*report["skipped"].values(), *report["savings"]])
    assert "halt" in report["savings"][0]
    page = create_app(config).test_client().get("/health").text
    assert "rrf skipped: " in page and "longer intervals skipped: they would save at most 0.0%" in page


def test_it_needs_no_configuration_but_one_that_is_named_must_exist(tmp_path):
    assert "no power limits" in beepi("power").stdout
    assert beepi("power", "--config", tmp_path / "gone.toml").returncode == 78


def test_the_solar_simulation_meets_its_claim(tmp_path):
    script = [sys.executable, ROOT / "scripts/bench_solar.py", "--out", tmp_path / "solar.png"]
    subprocess.run(script, check=True, capture_output=True)
    assert (tmp_path / "solar.png").read_bytes().startswith(b"\x89PNG")
