import json
import os
import pty
import subprocess
import time
from datetime import datetime, timedelta
from urllib.request import urlopen

from support.command import BEEPI, beepi, database_rows

from beepi.config.file import load_config


def test_the_demo_owns_up_leaves_its_files_and_can_run_again(tmp_path):
    folder, sizes = tmp_path / "demo", []
    for _ in range(2):
        result = beepi("demo", "--seconds", 2, cwd=tmp_path)
        assert (result.returncode, "simulated" in result.stdout, "Truth" in result.stdout) == (0, True, True)
        assert "beepi serve --config demo/beepi.toml" in result.stdout
        sizes.append(len(rows := database_rows(folder / "beepi.db")))
    assert {path.name for path in folder.iterdir()} == {
        "annotated.mp4",
        "beepi.db",
        "beepi.toml",
        "clips",
        "unsaved",
        "hive.mp4",
        "latest.jpg",
    }
    assert sizes[1] == sizes[0] + 1
    assert ({row["source"] for row in rows}, len({row["hive"] for row in rows})) == ({"simulated"}, 3)
    *_, capture = (row for row in rows if row["motions"])
    assert (folder / "clips" / capture["clip"]).exists()
    assert load_config(folder / "beepi.toml").view.build().entrance


def test_at_night_the_demo_has_a_daytime_capture_and_its_alerts(tmp_path, monkeypatch):
    east = (2 - time.gmtime().tm_hour + 12) % 24 - 12  # a zone where it is past two at night
    monkeypatch.setenv("TZ", f"NIGHT{-east:+d}")
    assert beepi("demo", "--seconds", 1, cwd=tmp_path).returncode == 0
    rows = database_rows(database := tmp_path / "demo" / "beepi.db")
    assert (times := [row["started_at"] for row in rows]) == sorted(times)
    counted = [datetime.fromisoformat(row["started_at"]) for row in rows if row["moving_bees"] is not None]
    assert {(at + timedelta(hours=east)).hour for at in counted} == set(range(5, 21))
    alerts = list(map(json.loads, beepi("alerts", "--db", database, "--json").stdout.splitlines()))
    assert [(one["hive"], one["kind"]) for one in alerts if not one["ended_at"]] == [
        ("demo-orchard", "quiet")
    ]
    [swarm] = [alert for alert in alerts if alert["kind"] == "surge"]
    assert (database.parent / "clips" / swarm["clip"]).exists()


def test_on_a_terminal_the_demo_serves_its_page(tmp_path):
    ours, theirs = pty.openpty()
    command = [*BEEPI, "demo", "--seconds", "1"]
    with (
        subprocess.Popen(command, cwd=tmp_path, stdin=theirs, stdout=theirs) as demo,
        os.fdopen(ours) as terminal,
    ):
        os.close(theirs)
        try:
            address = next(line for line in terminal if "The page is at" in line).split()[4]
            with urlopen(address) as response:
                assert b"demo-meadow" in response.read()
        finally:
            demo.terminate()
            demo.wait()
    assert demo.returncode == 0
