import json
import os
import shutil
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.command import a_record, beepi
from support.sysfs import write_files

from beepi.config.file import Config, load_config
from beepi.service.camera_turn import service_turn
from beepi.service.locks import ServiceLock
from beepi.service.record_writer import RecordWriter
from beepi.system import clock
from beepi.tools.doctor import box, camera, examination

FAKE_CAMERA = Path(__file__).parents[1] / "support/fake_camera"
CHECKS = [
    "config",
    "camera",
    "light",
    "focus",
    "bees",
    "models",
    "disk",
    "database",
    "clock",
    "broker",
    "alerts",
    "power",
]


def configured(folder, text=""):
    (folder / "beepi.toml").write_text(f'data_dir = "data"\n{text}')
    return folder / "beepi.toml"


def settings(folder, **sections):
    return Config.model_validate({"data_dir": folder, **sections})


def verdicts(result):
    lines = result.stdout.splitlines()
    for index, line in enumerate(lines):
        assert not line.startswith("FAIL") or lines[index + 1].split()[0] == "fix"
    return {line.split()[1]: line.split()[0] for line in lines if not line.startswith(" ")}


def preview(folder, monkeypatch, fault):
    monkeypatch.setenv("PYTHONPATH", str(FAKE_CAMERA))
    monkeypatch.setenv("FAKE_CAMERA", fault)
    return camera.check_camera(load_config(configured(folder)))


def test_a_sound_box_passes_and_nothing_is_left_behind(tmp_path, hive_clip, broker):
    path = configured(tmp_path, f'camera.source = "{hive_clip}"\nmqtt.port = {broker.start().port}')
    result = beepi("doctor", "--config", path)
    found = verdicts(result)
    assert list(found) == CHECKS and result.returncode == ("FAIL" in found.values())
    assert {found[name] for name in CHECKS if name not in ("database", "clock", "alerts", "power")} == {"ok"}
    assert not (tmp_path / "data").exists()


def test_each_failure_has_a_fix_and_no_password_is_shown(tmp_path, broker):
    (tmp_path / "password").write_text("hunter2\n")
    text = f"""
        camera.source = "rtsp://admin:hunter2@127.0.0.1:{broker.port}/hive"
        mqtt = {{ port = {broker.port}, username = "bee", password_file = "password" }}
        power.battery_command = "false"
    """
    result = beepi("doctor", "--config", configured(tmp_path, text))
    found = verdicts(result)
    assert [found[name] for name in ("camera", "broker", "power", "models")] == ["FAIL"] * 3 + ["ok"]
    assert result.returncode == 1 and "hunter2" not in result.stdout + result.stderr


def test_the_bug_report_has_the_facts_and_no_secret(tmp_path, broker, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(FAKE_CAMERA))
    text = f"""
        camera.source = "rtsp://admin:hunter2@127.0.0.1:{broker.port}/hunter2"
        mqtt = {{ port = {broker.port}, username = "hunter2", topic = "hunter2/{{hive}}" }}
        power = {{ battery_command = "echo 50 # hunter2", board = "pi5" }}
        schedule = {{ latitude = 51.2345, longitude = 7.6543 }}
    """
    config = load_config(configured(tmp_path, text))
    config.data_dir.mkdir()
    with closing(RecordWriter(config)) as writer:
        writer.add(a_record(hive=config.hive, version="0.1.0", source="admin:hunter2@x", reason="hunter2"))
        writer.add(a_record(hive=config.hive, started_at="2027-01-01T10:00:00Z", dropped_frames=7))
    result = beepi("doctor", "--json", "--config", tmp_path / "beepi.toml")
    report = json.loads(result.stdout)
    assert result.returncode == 1 and list(report["checks"]) == CHECKS
    assert not any(secret in result.stdout + result.stderr for secret in ("hunter2", "51.2345", "7.6543"))
    assert report["packages"]["numpy"] == np.__version__ and report["camera_stack"]["cameras"]
    assert (report["settings"]["camera"]["source"], report["settings"]["power"]["board"]) == ("rtsp", "pi5")
    assert [capture["dropped_frames"] for capture in report["service"]["captures"]] == [7]


def test_records_that_wait_for_a_broker_that_answers_are_a_failure(tmp_path, broker):
    config = settings(tmp_path, mqtt={"port": broker.start().port})
    with closing(ServiceLock(tmp_path)), closing(RecordWriter(config)) as writer:
        assert box.check_broker(config).verdict == "ok"
        for _ in range(3):
            writer.add(a_record())
        assert "3 records wait" in box.check_broker(config).detail


@pytest.mark.parametrize("text", ["hvie = 1", 'camera.source = ["rtsp://admin:hunter2@127.0.0.1/hive"]'])
def test_a_mistake_in_the_configuration_is_a_failure(tmp_path, text):
    [(name, finding)] = examination.examine(configured(tmp_path, text))
    assert (name, finding.verdict) == ("config", "FAIL") and "hunter2" not in str(finding)


@pytest.mark.parametrize("fault", ["absent", "busy"])
def test_a_pi_camera_that_does_not_open_fails(tmp_path, monkeypatch, fault):
    found = preview(tmp_path, monkeypatch, fault)
    assert list(found) == ["camera"] and "cable" in found["camera"].fix


def test_a_pi_camera_in_the_dark_works_but_lacks_light(tmp_path, monkeypatch):
    found = preview(tmp_path, monkeypatch, "dark")
    assert {name: finding.verdict for name, finding in found.items()} == {"camera": "ok", "light": "FAIL"}


def test_a_stuck_camera_is_given_up_on(tmp_path, monkeypatch):
    monkeypatch.setattr(camera, "PATIENCE_SECONDS", 2)
    assert "no answer within 2 s" in preview(tmp_path, monkeypatch, "hang")["camera"].detail


def test_the_camera_is_not_taken_from_a_capture(tmp_path, monkeypatch):
    monkeypatch.setattr(camera, "QUEUE_SECONDS", 0.1)
    with service_turn(config := settings(tmp_path)):
        assert "in use" in camera.check_camera(config)["camera"].detail


def test_root_leaves_no_file_of_its_own_in_the_data_folder(tmp_path, monkeypatch):
    data = tmp_path / "data"
    data.mkdir()
    if os.geteuid() == 0:
        os.chown(data, 65534, 65534)
        monkeypatch.chdir(data)  # pytest's folders above it are closed to other users
    config = settings(Path() if os.geteuid() == 0 else data)
    monkeypatch.setattr(camera, "preview_in_child", lambda *_: {})
    assert camera.check_camera(config) == {} and box.check_disk(config).verdict == "ok"
    assert {path.stat().st_uid for path in (data, *data.rglob("*"))} == {data.stat().st_uid}

    (data / "beepi.db").touch(0o444)
    assert "chown" in box.check_disk(config).fix


def test_a_full_or_unusable_disk_fails(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    assert "not a directory" in box.check_disk(settings(tmp_path / "file/data")).detail
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5e6))
    assert "only 5 MB" in box.check_disk(settings(tmp_path)).detail


def test_a_missing_model_fails(tmp_path, monkeypatch):
    for key in "model", "tier1":
        assert box.check_models(settings(tmp_path, view={key: "gone"})).fix == f"correct view.{key}"
    monkeypatch.setattr(box, "shipped_names", lambda: ["gone"])
    assert box.check_models(settings(tmp_path)).verdict == "FAIL"


@pytest.mark.parametrize(
    ("synced", "years_behind", "verdict"),
    [(True, 0, "ok"), (False, 0, "FAIL"), (None, 0, "skip"), (None, 30, "FAIL")],
)
def test_the_clock(tmp_path, monkeypatch, synced, years_behind, verdict):
    now = time.time() - years_behind * 365 * 86400
    monkeypatch.setattr(clock, "clock_synced", lambda: synced)
    monkeypatch.setattr(time, "time", lambda: now)
    assert box.check_clock(settings(tmp_path)).verdict == verdict


@pytest.mark.parametrize(
    ("files", "power", "verdict", "words"),
    [
        ({}, {}, "skip", "estimated"),
        ({"hwmon/hwmon0/name": "ina226", "hwmon/hwmon0/power1_input": 2500000}, {}, "ok", "2.50 W"),
        ({}, {"sensor": "ina"}, "FAIL", "INA219"),
        ({"hwmon/hwmon0/name": "rpi_volt", "hwmon/hwmon0/in0_lcrit_alarm": 1}, {}, "FAIL", "voltage"),
        ({"thermal/thermal_zone0/temp": 84000}, {}, "FAIL", "84 C"),
        ({}, {"halt": True}, "FAIL", "wake"),
    ],
)
def test_power(tmp_path, files, power, verdict, words):
    write_files(tmp_path / "class", files)
    finding = box.check_power(settings(tmp_path, power=power), tmp_path)
    assert finding.verdict == verdict and words in finding.detail
