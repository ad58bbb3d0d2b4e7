"""One video frame, as the YUV planes that cameras and decoders deliver."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

_WARPS_FASTER = int(cv2.__version__.split(".")[0]) >= 5  # the same sums as resizing, in half the time


@dataclass(frozen=True, slots=True)
class Frame:
    """Upright 8-bit planes. They may be strided views, and chroma may have any subsampling."""

    y: np.ndarray
    u: np.ndarray
    v: np.ndarray
    time: float = 0.0
    """Seconds since the first frame. A gap shows that frames were dropped."""
    full_range: bool = False
    """Luma spans 0-255, as in JPEG, and not video's 16-235."""

    @property
    def size(self) -> tuple[int, int]:
        return self.y.shape[1], self.y.shape[0]

    @classmethod
    def from_bgr(cls, image: np.ndarray, time: float = 0.0) -> "Frame":
        y, v, u = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb))
        return cls(y, u, v, time, full_range=True)

    def to_bgr(self, size: tuple[int, int] | None = None) -> np.ndarray:
        size = size or self.size
        image = cv2.merge([resize(plane, size) for plane in (self.y, self.v, self.u)])
        if not self.full_range:
            image = cv2.LUT(image, _TO_FULL_RANGE)
        return cv2.cvtColor(image, cv2.COLOR_YCrCb2BGR)

    def to_bgr_within(self, side: int) -> np.ndarray:
        scale = min(1, side / max(self.size))
        width, height = (max(1, round(length * scale)) for length in self.size)
        return self.to_bgr((width, height))


def resize(plane: np.ndarray, size: tuple[int, int], sampling: int = 7) -> np.ndarray:
    """Always a new array.

    Reading the plane is the main cost, and sampling reads only some rows. Past a factor of `sampling` it
    would miss too much, so exact halving, OpenCV's one fast way to average, comes first.
    """
    while plane.shape[1] > sampling * size[0] and plane.shape[0] > sampling * size[1]:
        height, width = plane.shape[0] // 2, plane.shape[1] // 2
        plane = cv2.resize(plane[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    if _WARPS_FASTER and plane.shape[1] != 2 * size[0]:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(plane, _enlargement(plane.shape, size), size, None, flags, cv2.BORDER_REPLICATE)
    return cv2.resize(plane, size, interpolation=cv2.INTER_LINEAR)


@lru_cache
def _enlargement(shape: tuple[int, ...], size: tuple[int, int]) -> np.ndarray:
    across, down = shape[1] / size[0], shape[0] / size[1]
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2]])


def quantile(values: np.ndarray, share: float) -> float:
    """Without the interpolation that makes numpy's slow."""
    place = int(share * values.size)
    return float(np.partition(values, place, axis=None)[place])


def _stretch(zero: int, span: int, new_zero: int) -> np.ndarray:
    return np.clip(np.rint((np.arange(256) - zero) * 255 / span + new_zero), 0, 255).astype(np.uint8)


LUMA_TO_FULL_RANGE = _stretch(16, 219, 0)
CHROMA_TO_FULL_RANGE = _stretch(128, 224, 128)
_TO_FULL_RANGE = np.dstack([LUMA_TO_FULL_RANGE, CHROMA_TO_FULL_RANGE, CHROMA_TO_FULL_RANGE])
