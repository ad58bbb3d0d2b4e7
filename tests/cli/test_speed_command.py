import json

import pytest
from click.testing import CliRunner
from support.clips import flat, write_clip
from support.command import beepi

from beepi.cli import app
from beepi.tools import speed


def test_it_times_a_clip_at_its_estimated_bee_length(hive_clip):
    figures = json.loads(beepi("speed", hive_clip, "--json").stdout)
    assert (figures["frames"], figures["width"], figures["height"]) == (120, 640, 480)
    assert figures["bee_length"] == pytest.approx(40, rel=0.25)
    assert 0 < figures["analysis_ms"] < figures["process_ms"]
    ratio = figures["published_tier1_ms"] / figures["analysis_ms"]
    assert figures["analysis_ratio"] == pytest.approx(ratio, rel=0.05, abs=0.06)
    assert figures["live_load"] == pytest.approx(0.024 * figures["analysis_ms"], abs=0.001)


@pytest.mark.parametrize(("most_load", "verdict"), [(1000, "keeps up"), (0, "may drop frames")])
def test_without_a_clip_it_times_a_simulated_hive(monkeypatch, most_load, verdict):
    monkeypatch.setattr(speed, "SIMULATED_SECONDS", 0.25)
    monkeypatch.setattr(speed, "MOST_LIVE_LOAD", most_load)
    output = CliRunner().invoke(app, ["speed"], catch_exceptions=False).stdout
    assert "6 frames of 1920x1080, bees of 100 px" in output
    assert f"A live capture at 24 fps {verdict}" in output


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["missing.mp4"], 1, "no such file"),
        (["night.mp4"], 1, "too dark"),
        (["night.mp4", "--bee-length", 500], 2, "does not fit"),
        (["--bee-length", 50], 2, "describe a clip"),
        (["--model", "none"], 2, "no such model"),
    ],
)
def test_what_cannot_be_timed_gets_one_line(tmp_path, arguments, status, cause):
    write_clip(tmp_path / "night.mp4", flat(0))
    result = beepi("speed", *arguments, cwd=tmp_path)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (status, "") and cause in line
