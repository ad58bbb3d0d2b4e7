"""beepi in the Trixie root of scripts/trixie-root.sh, with libcamera's virtual camera looking at a hive."""

import ctypes
import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
from support.service import Box

from beepi.sources.pi_stack import OLDEST_PICAMERA2
from beepi.sources.simulated import SimulatedHive

HERE = Path(__file__).parent
PROJECT = HERE.parents[2]
KEPT = PROJECT / ".real/libcamera"
RELEASES = {"oldest": OLDEST_PICAMERA2, "too old": "0.3.23"}  # beside the root's own, the newest
_CLONE_NEWNET = 0x40000000


class Pi(Box):
    def __init__(self, folder):
        super().__init__(folder)
        self.picamera2 = "newest"

    def python(self, *arguments, **environment):
        path = ["/srv", "/srv/tests/real/libcamera/board", f"/mnt/{RELEASES.get(self.picamera2, 'none')}"]
        settings = [
            f"{name}={value}" for name, value in (environment | {"PYTHONPATH": ":".join(path)}).items()
        ]
        command = [HERE / "enter.sh", self.folder, *settings, "python", *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=180)

    def beepi(self, *arguments, **environment):
        return self.python("-m", "beepi", *arguments, "--config", "/tmp/beepi.toml", **environment)


@pytest.fixture(scope="session")
def scene():
    """The footage that the camera shows. Once this has installed all, the tests have only loopback."""
    (KEPT / "scene").mkdir(parents=True, exist_ok=True)
    for release in RELEASES.values():
        if not (KEPT / release).exists():
            options = ["--quiet", "--no-deps", "--target", KEPT / release, f"picamera2=={release}"]
            subprocess.run([sys.executable, "-m", "pip", "install", *options], check=True)
    assert ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET) == 0, os.strerror(ctypes.get_errno())
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    _install_dependencies()
    hive = SimulatedHive(10, seed=1)
    with hive.open() as stream:
        for number, frame in enumerate(stream.frames):
            assert cv2.imwrite(str(KEPT / f"scene/{number:03}.jpg"), frame.to_bgr())
    return hive


@pytest.fixture
def pi(scene, tmp_path):
    return Pi(tmp_path)


def _install_dependencies():
    """From the root's wheels, beside its own numpy. beepi itself is run from the project."""
    done, built = KEPT / "venv/.installed", PROJECT / ".real/trixie/.built"
    if not done.exists() or done.stat().st_mtime < built.stat().st_mtime:
        shutil.rmtree(done.parent, ignore_errors=True)
        steps = "python3 -m venv --system-site-packages /mnt/venv; pip install /srv; pip uninstall -y beepi"
        subprocess.run([HERE / "enter.sh", KEPT, "sh", "-ec", steps], check=True)
        done.touch()
