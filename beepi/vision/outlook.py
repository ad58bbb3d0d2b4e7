"""A small picture of what a camera sees, and whether a later one shows the same view.

Pictures are compared by where their edges lie, which light and colour hardly change.
"""

import base64
import math
import zlib
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from beepi.vision.frame import LUMA_TO_FULL_RANGE, Frame, resize
from beepi.vision.sight import LEAST_SHARPNESS, measure_detail

CELLS = 96 * 72
SAMPLES, SAMPLE_SECONDS = 5, 0.3
LONGEST_GLANCE = 3.0  # seconds that a camera may take to find its exposure
STEADY_LEVELS = 8
BURNT_LEVEL, MOST_BURNT = 250, 0.25
CAPTION = 0.08  # the share of the height, at the top and at the bottom, where cameras write the time
NOISE = 0.6  # in levels of 255, once a picture is this small
LEAST_DETAIL = 0.1  # the share of a picture that must show edges
SOME_MATCH, SURE_MATCH = 0.12, 0.3  # unrelated and zoomed pictures reach 0.11
CLEAR_LEAD, PEAK_CELLS = 0.055, 4  # of a true shift, over any that is 4 cells from it
FARTHEST_NUDGE = 0.25  # of the longer side
FOLLOWING = 0.1  # the share of each new picture in the remembered one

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

    @cached_property
    def is_clear(self) -> bool:
        """Fit to be remembered. A misted picture would teach `Sight` that mist is usual."""
        return self.detail >= LEAST_DETAIL and measure_detail(self.grey).sharpness >= LEAST_SHARPNESS

    @property
    def burnt(self) -> float:
        return float(np.mean(self.grey >= BURNT_LEVEL))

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
        self._samples: deque[np.ndarray] = deque(maxlen=SAMPLES)
        self.is_complete = False

    def add(self, frame: Frame) -> None:
        if frame.time < self._due or self.is_complete:
            return
        self._due = frame.time + SAMPLE_SECONDS
        width, height = _cells(self._size)
        grey = resize(frame.y, (4 * width, 4 * height))
        grey = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
        self._samples.append(grey if frame.full_range else cv2.LUT(grey, LUMA_TO_FULL_RANGE))
        is_steady = np.ptp([sample.mean() for sample in self._samples]) < STEADY_LEVELS
        is_ready = len(self._samples) == SAMPLES and is_steady and self.outlook().detail >= LEAST_DETAIL
        self.is_complete = bool(is_ready) or frame.time >= LONGEST_GLANCE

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
    strength, lead, x, y = _correlate(known, seen)
    is_near = max(abs(x), abs(y)) <= FARTHEST_NUDGE * max(seen.grey.shape)
    if lead < CLEAR_LEAD or not is_near:
        return None
    return Match(strength, (x * seen.cell, y * seen.size[1] / seen.grey.shape[0]))


def can_tell(known: Outlook, seen: Outlook) -> bool:
    """Whether no match means a new view. Not in dusk, mist or glare, nor where ribs match in many places."""
    has_detail = seen.is_clear or seen.detail >= known.detail / 2
    if not has_detail or seen.burnt >= known.burnt + MOST_BURNT:
        return False
    strength, lead, *_ = _correlate(known, seen)
    return strength < SOME_MATCH or lead >= CLEAR_LEAD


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
    caption = math.ceil(CAPTION * len(edges))
    edges[:caption] = edges[-caption:] = 0
    return np.fft.rfft2(edges, [2 * cv2.getOptimalDFTSize(3 * side // 4) for side in grey.shape])


def _correlate(known: Outlook, seen: Outlook) -> tuple[float, float, float, float]:
    """The best shift's strength, its lead over all others, and its x and y in cells."""
    cross = _spectrum(seen.grey) * _spectrum(known.grey).conj()
    power = np.abs(cross) + 1e-6
    ceiling = np.sort(power, axis=None)[power.size * 9 // 10]  # np.quantile loads numpy.ma
    cross *= np.sqrt(np.minimum(power, ceiling)) / power  # or ribs would drown the rest
    scores = np.fft.fftshift(np.fft.irfft2(cross)) / (np.abs(cross).mean() + 1e-6)
    _, strength, _, (x, y) = cv2.minMaxLoc(scores[1:-1, 1:-1])
    x, y = x + 1, y + 1
    across = x + _peak(scores[y, x - 1 : x + 2]) - scores.shape[1] // 2
    down = y + _peak(scores[y - 1 : y + 2, x]) - scores.shape[0] // 2
    rival = cv2.circle(scores, (x, y), PEAK_CELLS, 0, cv2.FILLED).max()
    return strength, strength - float(rival), across, down


def _peak(three: np.ndarray) -> float:
    before, top, after = map(float, three)
    return (after - before) / (2 * (2 * top - before - after) + 1e-9)
