from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from beepi.archive.names import Naming
from beepi.archive.plan import plan_clips
from beepi.config.hive_settings import HiveSettings
from beepi.config.hives import read_hives
from beepi.counting.kept_names import clip_name
from beepi.errors import ConfigError, UsageError
from beepi.vision.view import View


def planned(name, pattern=None, zone=None):
    warnings = []
    (clip,) = plan_clips(
        [Path(name)], Naming(pattern), HiveSettings(View(), timezone=zone), {}, warnings.append
    )
    return clip.hive, clip.started_at, "".join(warnings)


@pytest.mark.parametrize(
    ("name", "pattern", "hive", "time"),
    [
        ("192_168_4_5-2018-07-08_14-40-10.mp4", None, "192_168_4_5", "2018-07-08T20:40:10.000Z"),
        ("AppMAIS3LB@2023-01-26@11-55-00.h264", None, "AppMAIS3LB", "2023-01-26T18:55:00.000Z"),
        ("1_2024-10-30_145008_with_audio.MP4", None, "1", "2024-10-30T20:50:08.000Z"),
        ("clip.mp4", None, None, None),
        ("VID_20260610_143000.mp4", None, None, "2026-06-10T20:30:00.000Z"),
        ("VID20260610143000.mp4", None, None, "2026-06-10T20:30:00.000Z"),
        ("20260610_143000 (1).mp4", None, None, "2026-06-10T20:30:00.000Z"),
        ("PXL_20260610_143000123.mp4", None, None, None),
        ("a/Улей (1)/240601/c2_0930.avi", "{hive}/%y%m%d/c*_%H%M", "Улей (1)", "2024-06-01T15:30:00.000Z"),
        ("a/west/clip.mp4", "{hive}/*", "west", None),
    ],
)
def test_hive_and_time_come_from_the_name(name, pattern, hive, time):
    assert planned(name, pattern, "America/Denver") == (hive, time, "")


@given(st.text(min_size=1, max_size=12), st.datetimes(datetime(2000, 1, 1), datetime(2099, 1, 1)))
def test_the_services_names_are_utc_in_any_zone(hive, at):
    name = clip_name(hive, at.replace(tzinfo=UTC))
    assert planned(name, zone="Asia/Tokyo") == (hive, f"{at:%Y-%m-%dT%H:%M:%S}.000Z", "")


@pytest.mark.parametrize(
    ("time", "words"),
    [
        ("2023-11-05_013000", "ambiguous"),
        ("2023-03-12_023000", "does not exist"),
        ("2023-02-30_120000", "no real"),
    ],
)
def test_a_doubtful_time_is_null_and_reported(time, words):
    hive, started_at, warning = planned(f"1_{time}.mp4", zone="America/Denver")
    assert (hive, started_at, words in warning) == ("1", None, True)


@pytest.mark.parametrize("pattern", ["", "%Y%m%d", "{hive}_%q", "{box}", "{hive}%"])
def test_a_pattern_that_cannot_work_is_refused(pattern):
    with pytest.raises(UsageError):
        Naming(pattern)


def test_a_hives_settings_override_the_options_key_by_key(tmp_path):
    (tmp_path / "s.toml").write_bytes('\ufeff[hives."é"]\r\nfps = 30\r\nmask = [[0, 0, 9, 9]]\r\n'.encode())
    hive = read_hives(tmp_path / "s.toml", HiveSettings(View(40), 24, "Asia/Tokyo"))["é"]
    assert (hive.fps, hive.view.bee_length, hive.timezone, len(hive.view.mask)) == (30, 40, "Asia/Tokyo", 1)


@pytest.mark.parametrize(
    "line", ["fps = 0", "fsp = 1", "fps = '1'", "timezone = '../x'", "mask = [1]", "[x]", "="]
)
def test_bad_settings_are_refused(tmp_path, line):
    (tmp_path / "s.toml").write_text(f"[hives.a]\n{line}")
    with pytest.raises(ConfigError, match=r"s\.toml"):
        read_hives(tmp_path / "s.toml", HiveSettings(View()))
