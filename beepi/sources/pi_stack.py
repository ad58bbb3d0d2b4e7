"""The system's picamera2 and libcamera: loading them, and what a bug report needs to know of them."""

import logging
import os
import re
from contextlib import suppress
from importlib import metadata
from typing import Any

from beepi.errors import SourceError

OLDEST_PICAMERA2 = "0.3.31"
"""`make test-libcamera` tries this one as well as the newest."""

_UPGRADE = "sudo apt update && sudo apt install --no-install-recommends python3-picamera2"


class StackError(SourceError):
    """The camera's software is at fault, and the camera is not."""

    def __init__(self, cause: str, cure: str) -> None:
        super().__init__(cause, cure)
        self.cause, self.cure = cause, cure

    def __str__(self) -> str:
        return f"{self.cause}; {self.cure}"


def load_picamera2() -> Any:
    """The class `Picamera2`, with both libraries saying only what is wrong."""
    version = _version("picamera2")
    if version and _numbers(version) < _numbers(OLDEST_PICAMERA2):
        raise StackError(
            f"picamera2 {version} is too old: beepi needs {OLDEST_PICAMERA2} or later", f"run: {_UPGRADE}"
        )
    logging.getLogger("picamera2").setLevel(logging.WARNING)
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:WARN")
    try:
        from picamera2 import Picamera2
    except Exception as error:  # compiled parts raise what they like
        raise _explained(error) from error
    return Picamera2


def camera_stack() -> dict[str, object]:
    """Never raises, and claims no camera. It starts libcamera's drivers, which can hang: use a `Child`."""
    facts: dict[str, object] = {
        "picamera2": _version("picamera2"),
        "libcamera": None,
        "cameras": None,
        "error": None,
    }
    try:
        facts["cameras"] = [str(camera.get("Model")) for camera in load_picamera2().global_camera_info()]
    except Exception as error:
        facts["error"] = str(error) or repr(error)
    with suppress(Exception):  # the error above says why
        from libcamera import CameraManager

        facts["libcamera"] = str(CameraManager.singleton().version)
    return facts


def _explained(error: Exception) -> StackError:
    if isinstance(error, ModuleNotFoundError) and error.name == "picamera2":
        return StackError("picamera2 is not installed", f"run: {_UPGRADE}")
    said = " ".join(str(error).split()) or repr(error)
    if "numpy" in said.lower():
        return StackError(
            f"picamera2 was built for another numpy than {_version('numpy')} ({said})",
            "remove any numpy that pip put into the system's Python, and run `sudo scripts/install.sh` "
            "again, which takes apt's",
        )
    return StackError(
        f"picamera2 cannot be loaded ({said})",
        "run `sudo apt update && sudo apt full-upgrade`, and then `sudo scripts/install.sh` again",
    )


def _version(package: str) -> str | None:
    with suppress(Exception):  # absent, or its record is damaged
        return metadata.version(package)
    return None


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
