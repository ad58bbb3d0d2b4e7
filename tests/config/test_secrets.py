"""A camera's password or token, however it is mistyped or misplaced, is never shown."""

import json
import random
import traceback
from pathlib import Path

import pytest
from support.command import beepi

from beepi.config.file import Config, load_config
from beepi.config.section import known_keys
from beepi.errors import BeepiError, ConfigError, UsageError
from beepi.power.sensors import SensorError, command_percent
from beepi.service.cameras import make_source
from beepi.service.lookout import Lookout
from beepi.service.orders import capture_settings
from beepi.sources.addresses import refuse_addresses

MARK = "zq7"  # every piece of a secret holds it
ADDRESS = "rtsp://admin:zq7a@127.0.0.1:554/zq7b"


def mistyped(rng):
    password = "zq7a" + rng.choice(["", "", *"/@:#?%= "]) + "zq7b"
    host = rng.choice(["127.0.0.1", "localhost", "[::1]"]) + rng.choice(["", ":554"])
    path = rng.choice(["/s", "/zq7c", "/zq7c/live.mp4", "/s?key=zq7c", "/password=zq7c"])
    parts = [rng.choice(["rtsp", "rtsps", "RTSP", "http", "https", "Http"]), ":", "/", "/"]
    parts = (
        rng.choice([parts, parts, []])
        + rng.choice([["admin", ":", password, "@"], []])
        + [host, "/", path[1:]]
    )
    for _ in range(rng.randrange(3)):
        at, stray = rng.randrange(len(parts)), rng.choice(" ;:/\\@.~'")
        parts[at] = rng.choice(["", stray, parts[at] * 2, stray + parts[at]])
    return "".join(parts)


def load(folder, text):
    (folder / "beepi.toml").write_text(text)
    return load_config(folder / "beepi.toml")


def all_that_is_shown(folder, text):
    """No network camera is opened."""
    shown = []
    try:
        camera = capture_settings(load(folder, text)).camera
        shown += [camera.label, repr(camera)]
        source = make_source(camera)
        shown += [source.name, repr(source)]
    except BeepiError as error:
        shown += traceback.format_exception_only(error)
    return "\n".join(shown)


def test_no_mistyped_address_is_shown(tmp_path):
    rng = random.Random(13)
    for address in (mistyped(rng) for _ in range(1500)):
        line = rng.choice(["source = {}"] * 6 + ["source = [{}]", "{} = 1", "[{0}]\n[{0}]", "fps = {}"])
        text = "[camera]\n" + line.format(rng.choice([json.dumps(address)] * 9 + [address]))
        if " " not in address or line.startswith(("source", "fps")):
            assert MARK not in all_that_is_shown(tmp_path, text), text


def test_an_address_under_the_wrong_key_is_not_quoted(tmp_path):
    quoting = []
    for key in known_keys(Config):
        try:
            load(tmp_path, f'{key} = "{ADDRESS}"')
        except ConfigError as error:
            quoting += [str(error)] * (MARK in str(error))
    assert quoting == []


def test_a_source_that_is_taken_for_a_file_fails_without_its_name(tmp_path):
    load(tmp_path, 'data_dir = "data"\n[camera]\nsource = "camera/zq7c"')
    result = beepi("run", "--config", tmp_path / "beepi.toml", "--captures", 1)
    assert "camera.source: no such file" in result.stderr and MARK not in result.stderr + result.stdout
    stored = b"".join(path.read_bytes() for path in (tmp_path / "data").rglob("*") if path.is_file())
    assert b"no such file" in stored and MARK.encode() not in stored


def test_a_file_keeps_its_name_whatever_it_looks_like(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (clip := tmp_path / "roof@12:00.mp4").touch()
    assert load(tmp_path, f'camera.source = "{clip.name}"').camera.label == str(clip)
    refuse_addresses([Path(clip.name), Path("gone/roof@2026-06-01@11-55-00.mp4")])


@pytest.mark.parametrize("address", [ADDRESS, ADDRESS[7:], "rtsp//camera/zq7", "127.0.0.1/zq7"])
def test_an_address_is_no_clip(address):
    with pytest.raises(UsageError, match=r"^path 2 is no file") as refusal:
        refuse_addresses([Path("a.mp4"), Path(address)])
    assert MARK not in str(refusal.value)


@pytest.mark.parametrize("command", ["zq7 --key", "echo zq7", "echo zq7 >&2; exit 1"])
def test_a_battery_command_is_not_quoted(command):
    with pytest.raises(SensorError) as failure:
        command_percent(command)
    assert MARK not in str(failure.value)


def test_a_length_that_0_1_0_settled_stays_and_its_token_goes():
    old = {"source": "rtsp://127.0.0.1:554/zq7b", "width": 64, "height": 48, "settled": 40}
    state = Lookout(old, "now").state
    assert MARK not in json.dumps(state)
    assert Lookout(state, "later").view.length.pixels == 40
