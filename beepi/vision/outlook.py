"""A small picture of what a camera sees, and whether a later one shows the same view.

Pictures are compared by where their edges lie, which light and colour hardly change.
"""

import base64
import math
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from beepi.vision.frame import LUMA_TO_FULL_RANGE, Frame, resize

CELLS = 96 * 72
SAMPLES, SAMPLE_SECONDS = 6, 0.3
NOISE = 0.6  # in levels of 255, once a picture is this small
LEAST_DETAIL = 0.1  # the share of a picture that must show edges
LEAST_MATCH, SURE_MATCH = 0.11, 0.4
FARTHEST_NUDGE = 0.25  # of the longer side
FOLLOWING = 0.1  # the share of each new picture in the remembered one
_OTHER_AIMS = [(0, 1.2), (0, 1 / 1.2), (0, 1.4), (0, 1 / 1.4), (8, 1), (-8, 1), (180, 1)]
"""Degrees and zoom. Long edges still match in part after these, which must not pass for a nudge."""

Size = tuple[int, int]
Shift = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Outlook:
    size: Size
    """Of the source."""
    grey: np.ndarray
    """About `CELLS` bytes of full-range luma."""

    def as_text(self) -> str:
        return base64.b64encode(zlib.compress(self.grey.tobytes())).decode()

    @classmethod
    def from_text(cls, size: Size, text: str) -> "Outlook":
        grey = np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8)
        return cls(size, grey.reshape(_cells(size)[::-1]))

    @property
    def cell(self) -> float:
        """In source pixels."""
        return self.size[0] / self.grey.shape[1]

    @cached_property
    def detail(self) -> float:
        """The share of the picture that shows edges."""
        return float(np.mean(np.abs(_fine(self.grey)) > NOISE))

    def following(self, seen: "Outlook", shift: Shift) -> "Outlook":
        """A little more like `seen`, which is first moved back to where this one stands."""
        back = np.array([[1, 0, -shift[0] / self.cell], [0, 1, -shift[1] / self.cell]])
        moved = self.grey.copy()
        cv2.warpAffine(seen.grey, back, _cells(self.size), moved, borderMode=cv2.BORDER_TRANSPARENT)
        return Outlook(self.size, cv2.addWeighted(self.grey, 1 - FOLLOWING, moved, FOLLOWING, 0))


class Glance:
    """Takes an outlook from the first frames of a source. Their median leaves out the bees that move."""

    def __init__(self, size: Size) -> None:
        self._size, self._due = size, 0.0
        self._samples: list[np.ndarray] = []

    @property
    def is_complete(self) -> bool:
        return len(self._samples) == SAMPLES

    def add(self, frame: Frame) -> None:
        if frame.time >= self._due and not self.is_complete:
            self._due = frame.time + SAMPLE_SECONDS
            width, height = _cells(self._size)
            grey = resize(frame.y, (4 * width, 4 * height))
            grey = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
            self._samples.append(grey if frame.full_range else cv2.LUT(grey, LUMA_TO_FULL_RANGE))

    def outlook(self) -> Outlook:
        """Needs one frame at least."""
        return Outlook(self._size, np.median(self._samples, axis=0).round().astype(np.uint8))


class Match(NamedTuple):
    strength: float
    """Up to 1."""
    shift: Shift
    """How far the scene has moved to the right and down, in source pixels."""


def match(known: Outlook, seen: Outlook) -> Match | None:
    """None unless both show one view, nudged or not."""
    if known.size != seen.size or min(known.detail, seen.detail) < LEAST_DETAIL:
        return None
    spectrum = _spectrum(seen.grey)
    strength, (x, y) = _correlate(_spectrum(known.grey), spectrum)
    if strength < LEAST_MATCH or max(abs(x), abs(y)) > FARTHEST_NUDGE * max(seen.grey.shape):
        return None
    others = (_correlate(_spectrum(_aimed(known.grey, *aim)), spectrum).strength for aim in _OTHER_AIMS)
    if strength < SURE_MATCH and any(other > strength for other in others):
        return None
    return Match(strength, (x * seen.cell, y * seen.size[1] / seen.grey.shape[0]))


def can_tell(known: Outlook, seen: Outlook) -> bool:
    """Whether `seen` is clear enough that no match means a new view, and not dusk, mist or snow."""
    return seen.detail >= max(LEAST_DETAIL, known.detail / 2)


def _cells(size: Size) -> Size:
    scale = math.sqrt(CELLS / (size[0] * size[1]))
    return max(8, round(size[0] * scale)), max(8, round(size[1] * scale))


def _fine(grey: np.ndarray) -> np.ndarray:
    picture = grey.astype(np.float32)
    return cv2.GaussianBlur(picture, (0, 0), 0.6) - cv2.GaussianBlur(picture, (0, 0), 1.2)


def _spectrum(grey: np.ndarray) -> np.ndarray:
    """Of the edges, each part of the picture with an equal say, so that a shadow's edge cannot rule."""
    fine = _fine(grey)
    edges = fine / np.sqrt(cv2.GaussianBlur(fine * fine, (0, 0), 2) + NOISE**2)
    return np.fft.rfft2(edges, [2 * cv2.getOptimalDFTSize(3 * side // 4) for side in grey.shape])


def _aimed(grey: np.ndarray, degrees: float, zoom: float) -> np.ndarray:
    height, width = grey.shape
    warp = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, zoom)
    return cv2.warpAffine(grey, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)


def _correlate(known: np.ndarray, seen: np.ndarray) -> Match:
    """In cells. Evening out the spectrum keeps ribs and long edges from matching in many places."""
    cross = seen * known.conj()
    cross /= np.sqrt(np.abs(cross)) + 1e-6
    scores = np.fft.fftshift(np.fft.irfft2(cross)) / (np.abs(cross).mean() + 1e-6)
    _, strength, _, (x, y) = cv2.minMaxLoc(scores[1:-1, 1:-1])
    across, down = _peak(scores[y + 1, x : x + 3]), _peak(scores[y : y + 3, x + 1])
    return Match(strength, (x + 1 + across - scores.shape[1] // 2, y + 1 + down - scores.shape[0] // 2))


def _peak(three: np.ndarray) -> float:
    before, top, after = map(float, three)
    return (after - before) / (2 * (2 * top - before - after) + 1e-9)
