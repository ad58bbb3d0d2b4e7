"""Settings files as people type them and as their editors save them."""

from pathlib import Path

import pytest

from beepi.archive.names import Naming
from beepi.archive.plan import plan_clips
from beepi.config.file import load_config
from beepi.config.hive_settings import HiveSettings
from beepi.config.hives import read_hives
from beepi.config.passwords import find_password
from beepi.config.saving import save_view
from beepi.errors import ConfigError
from beepi.vision.view import View

CONFIG = """[camera]
source = "simulated"
[view]
bee_length = 40
entrance = [0, 9, 50, 9]
hive_side = "top"
model = "lac"
tier1 = "mog2"
[mqtt]
port = 8883
format = "record"
[power]
board = "pi4"
"""
HIVES = """[hives."süd"]
fps = 30
entrance = [0, 9, 50, 9]
hive_side = "top"
timezone = "Asia/Tokyo"
"""
FORMS = pytest.mark.parametrize(
    "form",
    [str.upper, str.title, lambda text: "\ufeff" + text.replace("\n", "\r\n")],
    ids=["capitals", "title case", "Windows"],
)


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file").write_bytes(text.encode())
        return tmp_path / "file"

    return save


@FORMS
def test_the_configuration_reads_and_is_aimed_like_a_clean_one(saved, form):
    assert load_config(saved(form(CONFIG))) == load_config(saved(CONFIG))
    save_view(file := saved(form(CONFIG)), {"bee_length": 55, "entrance": None, "hive_side": None})
    assert load_config(file).view.build() == View(55)


def test_names_paths_and_passwords_keep_their_case(saved):
    text = 'HIVE = "Süd"\n[Camera]\nSource = "RTSP://Me:Pw@Cam/Live"\n[View]\nModel = "/Mine"'
    config = load_config(saved(text))
    assert (config.hive, config.camera.source, config.view.model) == ("Süd", "rtsp://Me:Pw@Cam/Live", "/Mine")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[view]\n[View]", "view is given twice"),
        ("[mqtt]\ntls = True", "line 2.*lower case"),
        ("hive = \u201ca\u201d", "line 1.*straight quotes"),
        ('[MQTT]\nPassword = "s3cret"', "a password does not go in this file"),
        ('[Web]\nPassword = "s3cret"', "a password does not go in this file"),
    ],
)
def test_a_configuration_in_doubt_is_refused_with_the_cause(saved, text, cause):
    with pytest.raises(ConfigError, match=cause) as refusal:
        load_config(saved(text))
    assert "s3cret" not in str(refusal.value)


@FORMS
@pytest.mark.parametrize("hive", ["Süd", "su\u0308d"], ids=["composed", "accent apart"])
def test_settings_by_hive_reach_the_clip(saved, form, hive):
    common, warnings = HiveSettings(View()), []
    hives = read_hives(saved(form(HIVES)), common)
    [clip] = plan_clips([Path(f"{hive}_2024-10-30_145008.mp4")], Naming(), common, hives, warnings.append)
    assert (clip.hive, clip.started_at, warnings) == (hive, "2024-10-30T05:50:08.000Z", [])
    assert (clip.settings.fps, clip.settings.view.entrance.hive_side) == (30, "top")


@pytest.mark.parametrize("text", ["[hives.a]\n[hives.A]", "[hives.a]\nfps = 1\nFPS = 2"])
def test_settings_given_twice_are_refused(saved, text):
    with pytest.raises(ConfigError, match="given twice"):
        read_hives(saved(text), HiveSettings(View()))


def test_a_space_in_a_password_file_is_kept_and_pointed_out(saved, caplog):
    assert [find_password("spaced", saved("honey \r\n")) for _ in range(2)] == ["honey "] * 2
    assert caplog.text.count("ends with a space") == 1 and "honey" not in caplog.text
