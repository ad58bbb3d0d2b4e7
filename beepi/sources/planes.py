"""A decoder's frame as upright, square-pixel, progressive 8-bit planes, copied only where it has to be."""

from typing import Any, SupportsFloat

import av
import cv2
import numpy as np
from av.sidedata.sidedata import Type
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange

from beepi.vision.frame import Frame

_PLANAR_8_BIT = {f"yuv{j}{chroma}p" for j in ("", "j") for chroma in (410, 411, 420, 422, 440, 444)}
_MOST_STRETCH = 4  # beyond it the tag is wrong


def is_full_range(picture: av.VideoFrame) -> bool:
    return picture.color_range == ColorRange.JPEG or picture.format.name.startswith(("yuvj", "gray"))


class PlaneReader:
    """Gives every picture of a clip the size and orientation of the first."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: SupportsFloat | None) -> None:
        self._stored_size = first.width, first.height
        aspect = float(pixel_aspect or 1)
        if not 1.01 < max(aspect, 1 / aspect) <= _MOST_STRETCH:
            aspect = 1
        self._stretch = max(aspect, 1), max(1 / aspect, 1)
        self._transposed, self._flip = _orientation(first)
        self._is_upright = aspect == 1 and not self._transposed and self._flip is None
        width, height = self._stretched(*self._stored_size)
        self.size = (height, width) if self._transposed else (width, height)

    def stored(self, picture: av.VideoFrame) -> Frame:
        layout, full_range = picture.format.name, is_full_range(picture)
        if layout not in _PLANAR_8_BIT or (picture.width, picture.height) != self._stored_size:
            picture = picture.reformat(
                *self._stored_size,
                format="yuv420p",
                src_color_range=ColorRange.JPEG if full_range else ColorRange.MPEG,
                dst_color_range=ColorRange.MPEG,
            )
            full_range = False
        y, u, v = map(_pixels, picture.planes)
        return Frame(y, u, v, full_range=full_range)

    def upright(self, stored: Frame, interlaced: bool, time: float) -> Frame:
        y, u, v = stored.y, stored.u, stored.v
        if interlaced or not self._is_upright:
            y, u, v = (self._upright(plane, interlaced) for plane in (y, u, v))
        return Frame(y, u, v, time, stored.full_range)

    def _upright(self, pixels: np.ndarray, interlaced: bool) -> np.ndarray:
        size = self._stretched(pixels.shape[1], pixels.shape[0])
        if interlaced:  # its two fields are two moments, so each flying bee shows twice
            pixels = pixels[::2]
        if pixels.shape[::-1] != size:
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
        if self._transposed:
            pixels = cv2.transpose(pixels)
        return pixels if self._flip is None else cv2.flip(pixels, self._flip)

    def _stretched(self, width: int, height: int) -> tuple[int, int]:
        return round(width * self._stretch[0]), round(height * self._stretch[1])


def _pixels(plane: VideoPlane) -> np.ndarray:
    shape, strides = (plane.height, plane.width), (plane.line_size, 1)
    return np.ndarray(shape, np.uint8, plane, strides=strides)  # type: ignore[arg-type]


def _orientation(picture: av.VideoFrame) -> tuple[bool, int | None]:
    """Whether to transpose, and then OpenCV's code for the flip. `rotation` takes a mirror for a turn."""
    matrix = picture.side_data.get(Type.DISPLAYMATRIX)
    if matrix is None:
        return False, None
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()  # x, y go to ax + cy, bx + dy
    transposed = abs(b) > abs(a)
    backwards = (c < 0, b < 0) if transposed else (a < 0, d < 0)
    return transposed, {(True, False): 1, (False, True): 0, (True, True): -1}.get(backwards)


# PyAV 19 dropped the option and needs none.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
