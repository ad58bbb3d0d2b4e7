"""A decoder's frame as upright 8-bit planes, copied only where it has to be."""

from typing import Any

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange

from beepi.vision.frame import Frame

_PLANAR_8_BIT = {f"yuv{j}{chroma}p" for j in ("", "j") for chroma in (410, 411, 420, 422, 440, 444)}
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


def is_full_range(picture: av.VideoFrame) -> bool:
    return picture.color_range == ColorRange.JPEG or picture.format.name.startswith(("yuvj", "gray"))


class PlaneReader:
    """Gives every picture of a clip the size and rotation of the first."""

    def __init__(self, first: av.VideoFrame) -> None:
        self._stored_size = first.width, first.height
        self._quarter_turns = round(first.rotation / 90) % 4
        self.size = (first.height, first.width) if self._quarter_turns % 2 else self._stored_size

    def read(self, picture: av.VideoFrame, time: float) -> Frame:
        layout, full_range = picture.format.name, is_full_range(picture)
        if layout not in _PLANAR_8_BIT or (picture.width, picture.height) != self._stored_size:
            picture = picture.reformat(
                *self._stored_size,
                format="yuv420p",
                src_color_range=ColorRange.JPEG if full_range else ColorRange.MPEG,
                dst_color_range=ColorRange.MPEG,
            )
            full_range = False
        y, u, v = map(self._upright, picture.planes)
        return Frame(y, u, v, time, full_range)

    def _upright(self, plane: VideoPlane) -> np.ndarray:
        padded = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)  # type: ignore[call-overload]
        pixels = padded[: plane.height, : plane.width]
        return cv2.rotate(pixels, _TURNS[self._quarter_turns]) if self._quarter_turns else pixels


# PyAV 19, which Python 3.11 does not get, dropped the option and needs none.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
