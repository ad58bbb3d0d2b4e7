"""Tier 1: which regions of a frame are worth showing to the classifier."""

from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np

from beepi.errors import UsageError
from beepi.vision.crops import windows
from beepi.vision.frame import Frame
from beepi.vision.shrink import CELLS_PER_BEE, Shrinker

TIER1_NAMES = ("fast", "mog", "mog2", "knn")

# Beyond the noise, a region must differ from the background by this many grey levels of the levelled picture,
# plus this share of its brightness.
LEAST_LEVELS, CONTRAST = 2.5, 0.08
# A shoulder must pass that by this factor, and reach this share of the peak beside it.
SHOULDER_STRENGTH, SHOULDER_HEIGHT = 1.7, 0.6
_SHOULDER_WINDOW = np.ones((9, 9), np.uint8)
_PEAK_REACH = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_PEAK_WINDOW = np.ones((5, 5), np.uint8)
_BLUR = cv2.getGaussianKernel(7, 1.4, cv2.CV_32F)
_WEIGHTS = np.outer(_BLUR, _BLUR).ravel()
_GAP = len(_SHOULDER_WINDOW) // 2  # empty rows, so that frames stacked in one picture do not see each other


Scene = tuple[np.ndarray, np.ndarray]
"""A frame's colour picture, and its background."""


class Region(NamedTuple):
    x: int
    y: int
    strength: float
    """How much its cell differs from the background, in grey levels."""


class Tier1(Protocol):
    def glance(self, frame: Frame) -> None:
        """See a source frame while it is at hand; `regions` gets it later, in order."""

    def regions(self, frames: Sequence[Scene]) -> list[list[Region]]: ...


class FastTier1:
    """Bee-sized peaks of the difference from the background."""

    def glance(self, frame: Frame) -> None:
        pass

    def regions(self, frames: Sequence[Scene]) -> list[list[Region]]:
        found: list[list[Region]] = []
        height, width = (-(-side // 2) for side in frames[0][0].shape[:2])
        coarse = np.zeros((len(frames), height + _GAP, width), np.float32)
        near_peak = np.zeros(coarse.shape, np.uint8)
        for index, (colour, background) in enumerate(frames):
            strength = cv2.sepFilter2D(_difference(colour, background), cv2.CV_32F, _BLUR, _BLUR)
            if not index:  # most of a picture is at rest, and differs by its noise alone
                least = LEAST_LEVELS + float(np.median(strength[::4, ::4]))
            y, x, heights = _peaks(strength, least)
            strong = heights > least + CONTRAST * background[y, x, 1]
            found.append(list(map(Region, *(column[strong].tolist() for column in (x, y, heights)))))
            if found[-1]:
                coarse[index, :height] = strength[::2, ::2]
            for peak in found[-1]:
                near_peak[index, peak.y // 2, peak.x // 2] = 1
        if any(found):
            shoulders = _shoulders(coarse.reshape(-1, width), near_peak.reshape(-1, width), least)
            for row, column, level in zip(*(part.tolist() for part in shoulders), strict=True):
                index, row = divmod(row, height + _GAP)
                brightness = frames[index][1].item(2 * row, 2 * column, 1)
                if level > SHOULDER_STRENGTH * (least + CONTRAST * brightness):
                    found[index].append(Region(2 * column, 2 * row, level))
        return found


def cells_that_differ(colour: np.ndarray, background: np.ndarray) -> np.ndarray:
    """The fast tier's regions in one frame, as (x, y) rows."""
    return np.array([region[:2] for region in FastTier1().regions([(colour, background)])[0]], int).reshape(
        -1, 2
    )


def measure_change(regions: Sequence[tuple[np.ndarray, np.ndarray, Region]]) -> list[float]:
    """How much two pictures differ at each region, over its strength."""
    if not regions:
        return []
    now = windows([(colour, x, y) for colour, _, (x, y, _) in regions], len(_BLUR))
    before = windows([(earlier, x, y) for _, earlier, (x, y, _) in regions], len(_BLUR))
    # One long row, since OpenCV is slow on many short ones.
    difference = _difference(now.reshape(1, -1, 3), before.reshape(1, -1, 3)).reshape(len(regions), -1)
    return (difference @ _WEIGHTS / [region.strength for _, _, region in regions]).tolist()


def _peaks(strength: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their rows, columns and heights."""
    is_peak = strength == cv2.dilate(strength, _PEAK_WINDOW)
    is_peak &= strength > least
    places = is_peak.ravel().nonzero()[0]
    y, x = divmod(places, strength.shape[1])
    return y, x, strength.ravel()[places]


def _shoulders(
    coarse: np.ndarray, peaks: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Bees that touch make one blob with one peak, so look also at its strong parts away from the peak."""
    high = coarse > SHOULDER_HEIGHT * cv2.dilate(coarse, _SHOULDER_WINDOW)
    coarse *= high > cv2.dilate(peaks, _PEAK_REACH).view(bool)
    return _peaks(coarse, SHOULDER_STRENGTH * least)


def _difference(colour: np.ndarray, other: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.absdiff(colour, other), cv2.COLOR_BGR2GRAY)


class PublishedTier1:
    """The published method: OpenCV's subtractors on the full colour frame, then small contours."""

    RADII_AT_1080P = 3, 15
    CROP_BEES = 1.5  # the published crop: 150 px for a bee of 100
    MERGE_OVERLAP = 0.7

    def __init__(self, name: str, shrinker: Shrinker) -> None:
        self._subtractor = new_subtractor(name)
        self._shrinker = shrinker
        self._waiting: deque[np.ndarray] = deque()
        self._started = False

    def glance(self, frame: Frame) -> None:
        circles = moving_circles(self._subtractor, frame.to_bgr())
        if not self._started:  # with no history yet, the whole first frame is foreground
            circles, self._started = [], True
        smallest, largest = (radius * min(frame.size) / 1080 for radius in self.RADII_AT_1080P)
        centres = np.array([centre for centre, radius in circles if smallest <= radius <= largest])
        cells = centres.reshape(-1, 2) * self._shrinker.cells / frame.size
        self._waiting.append(self._merged(cells).astype(np.intp))

    def _merged(self, cells: np.ndarray) -> np.ndarray:
        side = self.CROP_BEES * CELLS_PER_BEE
        boxes = [(x, y, side, side) for x, y in cells.tolist()]
        over_union = self.MERGE_OVERLAP / (2 - self.MERGE_OVERLAP)
        return cells[np.array(cv2.dnn.NMSBoxes(boxes, [1.0] * len(boxes), 0, over_union), np.intp)]

    def regions(self, frames: Sequence[Scene]) -> list[list[Region]]:
        return [[Region(x, y, 1.0) for x, y in self._waiting.popleft().tolist()] for _ in frames]


def check_tier1(name: str) -> None:
    if name not in TIER1_NAMES:
        raise UsageError(f"unknown tier 1 {name!r}: use {', '.join(TIER1_NAMES)}")
    if name == "mog" and not hasattr(cv2, "bgsegm"):
        raise UsageError(
            "tier 1 'mog' needs OpenCV's contrib build: "
            "pip uninstall opencv-python-headless, then pip install opencv-contrib-python-headless"
        )


def moving_circles(subtractor: Any, image: np.ndarray) -> list[tuple[Sequence[float], float]]:
    """The centre and radius of each patch of foreground."""
    contours = cv2.findContours(subtractor.apply(image), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [cv2.minEnclosingCircle(contour) for contour in contours]


def new_subtractor(name: str) -> Any:
    if name == "knn":  # it draws from OpenCV's generator, so a count would hang on the clips before it
        cv2.setRNGSeed(0)
    if name == "mog":
        contrib = cv2.bgsegm  # type: ignore[attr-defined]
        return contrib.createBackgroundSubtractorMOG(history=200, nmixtures=5, backgroundRatio=0.7)
    return cv2.createBackgroundSubtractorMOG2() if name == "mog2" else cv2.createBackgroundSubtractorKNN()
