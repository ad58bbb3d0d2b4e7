"""Borrows the camera, and judges what it shows."""

import time
from dataclasses import replace

from beepi.config.file import Config
from beepi.errors import BeepiError, SourceError
from beepi.service.camera_turn import CameraInUse, camera_turn, preview_in_child
from beepi.service.cameras import make_source
from beepi.service.orders import Camera, capture_settings
from beepi.sources.pi_stack import StackError
from beepi.tools.doctor.finding import REINSTALL, Finding, failed, passed
from beepi.tools.doctor.picture import judge_picture
from beepi.vision.view import View

PREVIEW_SECONDS = 8
PATIENCE_SECONDS = 45
QUEUE_SECONDS = 60  # enough for the service to finish a capture of the usual length
_TURN_SECONDS = 20

_NETWORK_FIX = "check the camera's power and network, and the address and password in camera.source"
_FIXES = {
    "picamera": "stop other programs that use the camera; if `rpicam-hello --list-cameras` shows none, "
    "switch off and reseat both ends of its cable",
    "usb": "plug the camera in again, stop other programs that use it, and look for it in /dev/v4l/by-id",
    "rtsp": _NETWORK_FIX,
    "http": _NETWORK_FIX,
    "file": 'set camera.source to a video that the user beepi can read, or to "picamera"',
}


def check_camera(config: Config) -> dict[str, Finding]:
    """The camera's finding, and the picture's if there was one."""
    camera = replace(capture_settings(config).camera, seconds=PREVIEW_SECONDS)
    deadline = time.monotonic() + QUEUE_SECONDS
    while True:
        try:
            with camera_turn(config, _TURN_SECONDS):
                job = f"{__name__}:judge_camera"
                return preview_in_child(config, PATIENCE_SECONDS, job, camera, config.view.build())
        except CameraInUse as error:
            if time.monotonic() >= deadline:
                return {"camera": failed(str(error), "if it is never free, first: sudo systemctl stop beepi")}
            time.sleep(0.5)
        except StackError as error:
            return {"camera": failed(error.cause, error.cure)}
        except SourceError as error:
            return {"camera": failed(str(error), _fix(camera))}
        except BeepiError as error:
            return {"camera": failed(str(error), "run this with sudo, and check data_dir")}


def judge_camera(camera: Camera, view: View) -> dict[str, Finding]:
    """Runs in the child."""
    with make_source(camera).open() as stream:
        picture = judge_picture(stream, view)
    if stream.faults:
        finding = failed(f"{camera.label}: {'; '.join(stream.faults)}", _fix(camera))
    else:
        finding = passed(f"{camera.label}, {stream.size[0]}x{stream.size[1]} at {stream.fps:.3g} fps")
    return {"camera": finding, **picture}


def _fix(camera: Camera) -> str:
    return _FIXES.get(camera.kind, REINSTALL)
