import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SYSTEMD = Path(__file__).parents[2] / "systemd"
UNITS = [*SYSTEMD.glob("*.service"), *SYSTEMD.glob("*.path")]


def analyze(*arguments):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed; `make test` installs it")
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


def verify(folder, change=lambda text: text):
    """systemd wants the programs to exist, so the copies name this environment's."""
    for unit in UNITS:
        (folder / unit.name).write_text(change(unit.read_text().replace("/opt/beepi/current", sys.prefix)))
    return analyze("verify", "--recursive-errors=no", *(folder / unit.name for unit in UNITS))


def test_systemd_accepts_the_units(tmp_path):
    result = verify(tmp_path)
    assert result.returncode == 0, result.stderr


def test_a_misspelt_key_would_be_caught(tmp_path):
    assert verify(tmp_path, lambda text: text.replace("WatchdogSec", "WatchdogSeconds")).returncode


def settings_of(unit):
    lines = (SYSTEMD / unit).read_text().splitlines()
    return dict(line.split("=", 1) for line in lines if "=" in line and not line.startswith("#"))


@pytest.mark.parametrize("unit", ["beepi.service", "beepi-web.service"])
def test_a_unit_is_well_confined_but_not_shut_out_from_the_camera(unit):
    result = analyze("security", "--offline=yes", "--threshold=25", SYSTEMD / unit)
    assert result.returncode == 0, result.stdout
    settings = settings_of(unit)
    assert not settings.keys() & {"PrivateDevices", "DeviceAllow", "DevicePolicy", "ProtectClock"}
    assert "AF_NETLINK" in settings["RestrictAddressFamilies"] and "video" in settings["SupplementaryGroups"]


def test_the_service_is_watched():
    settings = settings_of("beepi.service")
    assert settings["Type"] == "notify" and "WatchdogSec" in settings


def test_the_signals_of_a_good_halt_are_no_failure():
    assert settings_of("beepi-halt.service")["SuccessExitStatus"] == "SIGTERM"


def test_the_page_gives_way_to_the_service_and_writes_only_the_configuration():
    settings = settings_of("beepi-web.service")
    assert int(settings["Nice"]) > 0 and int(settings["OOMScoreAdjust"]) > 0 and "MemoryMax" in settings
    assert settings["ReadWritePaths"] == "/etc/beepi"
    assert not settings.keys() & {"StateDirectory", "SetCredential"}
