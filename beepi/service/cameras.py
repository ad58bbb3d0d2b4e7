"""From the `[camera]` section to a source. Each is imported when needed, since FFmpeg takes much memory."""

import os
import random
from pathlib import Path

from beepi.errors import SourceError
from beepi.service.orders import Camera
from beepi.sources.addresses import parse_address
from beepi.sources.base import Source
from beepi.sources.live import Reel
from beepi.system.files import os_errors

CAMERA_FPS = 24.0


def make_source(camera: Camera, scale: float = 1, reel: Reel | None = None) -> Source:
    """A Pi camera's frames may be as small as `scale` times the picture. Only a live camera is recorded."""
    fps = camera.fps or CAMERA_FPS
    if camera.kind == "picamera":
        from beepi.sources.pi_camera import PiCamera

        return PiCamera(
            camera.seconds, fps, camera.width, bool(camera.rotation), camera.focus_metres, scale, reel
        )
    if camera.kind == "usb":
        from beepi.sources.usb_camera import UsbCamera

        return UsbCamera(camera.label, camera.seconds, fps, reel, camera.source, camera.width)
    if address := parse_address(camera.source):
        from beepi.sources.http_camera import HttpCamera
        from beepi.sources.rtsp_camera import RtspCamera

        kind = RtspCamera if camera.kind == "rtsp" else HttpCamera
        return kind(camera.label, camera.seconds, camera.fps, reel, address, camera.certificate)
    if camera.kind == "simulated":
        from beepi.sources.simulated import SimulatedHive

        return SimulatedHive(camera.seconds, fps, seed=random.getrandbits(32))
    from beepi.sources.video_file import VideoFile

    with os_errors(camera.label, SourceError):  # a file's errors name it, and this may be no file's name
        os.lstat(camera.source)
    return VideoFile(Path(camera.source), raw_fps=camera.fps, seconds=camera.seconds)
