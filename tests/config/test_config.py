from pathlib import Path

import pytest

from beepi.config.file import ConfigFile, load_config
from beepi.errors import ConfigError
from beepi.vision.view import Entrance

SIMULATED = '[camera]\nsource = "simulated"\n'


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "beepi.toml").write_bytes(text.encode(encoding))
    return load_config(tmp_path / "beepi.toml")


def test_defaults(tmp_path):
    config = load(tmp_path, SIMULATED)
    assert (config.camera.seconds, config.schedule.every_seconds, config.mqtt) == (30, 900, None)
    assert (config.database, config.view.bee_length) == (Path("/var/lib/beepi/beepi.db"), None)
    assert load(tmp_path, SIMULATED + "[mqtt]").mqtt.port == 1883


def test_a_file_saved_on_windows(tmp_path):
    assert load(tmp_path, f'hive = "Süd"\n{SIMULATED}'.replace("\n", "\r\n"), "utf-8-sig").hive == "Süd"


def test_relative_paths_start_from_the_file(tmp_path):
    config = load(tmp_path, 'data_dir = "data"\n[camera]\nsource = "a.mp4"')
    assert (config.data_dir, config.camera.source) == (tmp_path / "data", str(tmp_path / "a.mp4"))


def test_the_view(tmp_path):
    text = '[view]\nentrance = [0, 9, 50, 9]\nhive_side = "top"\nmask = ["0,0,9,9", [[0, 0], [5, 0], [0, 5]]]'
    view = load(tmp_path, SIMULATED + text).view.build()
    assert (view.entrance, [len(polygon) for polygon in view.mask]) == (Entrance(0, 9, 50, 9, "top"), [4, 3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('hvie = "a"\n' + SIMULATED, "hvie: unknown key .*hive"),
        ("port = 1\n" + SIMULATED, "port: unknown key .*mqtt.port"),
        ('hive = ""\n' + SIMULATED, "hive: .*not empty"),
        ("mqtt = true\n" + SIMULATED, "mqtt: must be a section"),
        ("data_dir = 3\n" + SIMULATED, "data_dir: must be a path"),
        (SIMULATED + "secnds = 3", "camera.secnds: unknown key .*camera.seconds"),
        (SIMULATED + "seconds = 0", "camera.seconds: must be greater than 0"),
        (SIMULATED + "seconds = nan", "camera.seconds: "),
        (SIMULATED + 'seconds = "30"', "camera.seconds: must be a valid number"),
        (SIMULATED + "seconds =", "not valid TOML.*"),
        (SIMULATED + "[view]\nbee_length = 2", "view.bee_length: "),
        (SIMULATED + "[view]\nentrance = [9, 0, 9, 0]", "view.entrance: .*two different ends"),
        (SIMULATED + "[view]\nmask = [[1, 2]]", "view.mask: "),
        (SIMULATED + "[power]\nbudget_wh = 80", "power.budget_wh: unknown key .*power.budget_wh_per_day"),
        (SIMULATED + "[power]\nbudget_wh_per_day = 0", "power.budget_wh_per_day: must be greater than 0"),
        (SIMULATED + '[power]\nboard = "pi6"', "power.board: must be 'zero2w'"),
        (SIMULATED + '[power]\nbattery = "a"\nbattery_command = "b"', "power: .*not both"),
        ('[schedule]\nhours = "6-21"', "schedule.hours: must be like"),
        ('[schedule]\nhours = "06:00-06:00"', "schedule.hours: must end"),
        ("[schedule]\nlatitude = 52", "schedule: give both"),
        ('[schedule]\nhours = "06:00-21:00"\nlatitude = 52\nlongitude = 0', "schedule: .*not both"),
        (SIMULATED + "[view]\nmask = [[0, 0, 9, 0]]", "view.mask: .*enclose an area"),
        (SIMULATED + "[mqtt]\nport = 70000", "mqtt.port: "),
        (SIMULATED + '[mqtt]\nhost = "localhost:1883"', "mqtt.host: "),
    ],
)
def test_an_error_names_the_key_and_the_cause(tmp_path, text, message):
    with pytest.raises(ConfigError, match=rf"beepi\.toml: {message}"):
        load(tmp_path, text)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(ConfigError, match="save it as UTF-8"):
        load(tmp_path, SIMULATED, "utf-16")


def test_a_changed_data_dir_holds_up_every_edit_and_says_so(tmp_path):
    load(tmp_path, f'data_dir = "old"\n{SIMULATED}')
    file = ConfigFile(tmp_path / "beepi.toml")
    for edit in "", "seconds = 5":
        load(tmp_path, f'data_dir = "newer"\n{SIMULATED}{edit}')
        with pytest.raises(ConfigError, match="nor a later one applies until the service is restarted"):
            file.edited()
        assert file.edited() is None
    load(tmp_path, f'data_dir = "old"\n{SIMULATED}seconds = 5')
    assert file.edited().camera.seconds == 5
