"""Tier 1: which regions of a frame are worth showing to the classifier."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np

from beepi.errors import UsageError
from beepi.vision.crops import Scenes, Spots, tall, windows
from beepi.vision.frame import Frame, quantile
from beepi.vision.shrink import CELLS_PER_BEE, Shrinker, Shrunk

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


class Regions(NamedTuple):
    spots: Spots
    strength: np.ndarray
    """How much each one's cell differs from the background, in grey levels."""

    def take(self, chosen: np.ndarray) -> "Regions":
        return Regions(self.spots.take(chosen), self.strength[chosen])


class Tier1(Protocol):
    def glance(self, frame: Frame) -> None:
        """See a source frame while it is at hand; `regions` gets it later."""

    def regions(self, scenes: Scenes, first: int = 0) -> Regions:
        """Of the frames from `first` on, in their order."""


class FastTier1:
    """Bee-sized peaks of the difference from the background."""

    def glance(self, frame: Frame) -> None:
        pass

    def regions(self, scenes: Scenes, first: int = 0) -> Regions:
        frames, height, width, _ = scenes.colour.shape
        coarse = np.zeros((frames, -(-height // 2) + _GAP, -(-width // 2)), np.float32)
        places, heights, least = [], [], 0.0
        for index, behind in enumerate(scenes.behind.tolist()[first:], first):
            difference = _difference(scenes.colour[index], scenes.backgrounds[behind])
            strength = cv2.sepFilter2D(difference, cv2.CV_32F, _BLUR, _BLUR)
            # Most of a picture is at rest, and differs by its noise alone.
            least = least or LEAST_LEVELS + quantile(strength[::4, ::4], 0.5)
            places.append(_peaks(strength, least))
            heights.append(strength.take(places[-1]))
            coarse[index, :-_GAP] = strength[::2, ::2]

        def strong(regions: Regions, factor: float) -> Regions:
            frame, x, y = regions.spots
            brightness = scenes.backgrounds[scenes.behind[frame], y, x, 1]
            return regions.take(regions.strength > factor * (least + CONTRAST * brightness))

        y, x = divmod(np.concatenate(places), width)
        frame = np.arange(first, frames).repeat(list(map(len, places)))
        peaks = strong(Regions(Spots(frame, x, y), np.concatenate(heights)), 1)
        if not len(peaks.strength):
            return peaks
        shoulders = strong(_shoulders(coarse, peaks.spots, SHOULDER_STRENGTH * least), SHOULDER_STRENGTH)
        spots = Spots(*np.concatenate([peaks.spots, shoulders.spots], axis=1))
        both = Regions(spots, np.concatenate([peaks.strength, shoulders.strength]))
        return both.take(spots.frame.argsort(kind="stable"))


def cells_that_differ(shrunk: Shrunk, background: np.ndarray) -> np.ndarray:
    """The fast tier's regions in one frame, as (x, y) rows."""
    return np.column_stack(FastTier1().regions(Scenes.of_one(shrunk, background)).spots[1:])


def measure_change(
    regions: Regions, colour: np.ndarray, others: np.ndarray, frames: np.ndarray
) -> np.ndarray:
    """How much each region differs in its one of the `frames` of `others`, over its strength."""
    spots, strength = regions
    if not len(strength):
        return strength
    # One long row, since OpenCV is slow on many short ones.
    now = windows(colour, spots, len(_BLUR)).reshape(1, -1, 3)
    before = windows(others, spots._replace(frame=frames), len(_BLUR)).reshape(1, -1, 3)
    return _difference(now, before).reshape(len(strength), -1) @ _WEIGHTS / strength


def _peaks(strength: np.ndarray, least: float) -> np.ndarray:
    """Their places in the flattened picture."""
    is_peak = strength == cv2.dilate(strength, _PEAK_WINDOW)
    is_peak &= strength > least
    return is_peak.ravel().nonzero()[0]


def _shoulders(coarse: np.ndarray, peaks: Spots, least: float) -> Regions:
    """Bees that touch make one blob with one peak, so look also at its strong parts away from the peak."""
    (busy,) = np.bincount(peaks.frame).nonzero()
    coarse = coarse[busy]
    near_peak = np.zeros(coarse.shape, np.uint8)
    near_peak[busy.searchsorted(peaks.frame), peaks.y // 2, peaks.x // 2] = 1
    picture = tall(coarse)
    lowest: np.ndarray = cv2.dilate(picture, _SHOULDER_WINDOW)
    lowest *= SHOULDER_HEIGHT
    picture *= (picture > lowest) > cv2.dilate(tall(near_peak), _PEAK_REACH).view(bool)
    places = _peaks(picture, least)
    frame, y, x = np.unravel_index(places, coarse.shape)
    return Regions(Spots(busy[frame], 2 * x, 2 * y), picture.take(places))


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
        self._waiting: dict[float, np.ndarray] = {}
        """By time."""
        self._started = False

    def glance(self, frame: Frame) -> None:
        circles = moving_circles(self._subtractor, frame.to_bgr())
        if not self._started:  # with no history yet, the whole first frame is foreground
            circles, self._started = [], True
        smallest, largest = (radius * min(frame.size) / 1080 for radius in self.RADII_AT_1080P)
        centres = np.array([centre for centre, radius in circles if smallest <= radius <= largest])
        cells = centres.reshape(-1, 2) * self._shrinker.cells / frame.size
        self._waiting[frame.time] = self._merged(cells).astype(np.intp)

    def _merged(self, cells: np.ndarray) -> np.ndarray:
        side = self.CROP_BEES * CELLS_PER_BEE
        boxes = [(x, y, side, side) for x, y in cells.tolist()]
        over_union = self.MERGE_OVERLAP / (2 - self.MERGE_OVERLAP)
        return cells[np.array(cv2.dnn.NMSBoxes(boxes, [1.0] * len(boxes), 0, over_union), np.intp)]

    def regions(self, scenes: Scenes, first: int = 0) -> Regions:
        cells = [self._waiting[shrunk.time] for shrunk in scenes.frames[first:]]
        self._waiting = {time: one for time, one in self._waiting.items() if time > scenes.frames[-1].time}
        frame = np.arange(first, len(scenes.frames)).repeat(list(map(len, cells)))
        return Regions(Spots(frame, *np.concatenate(cells).T), np.ones(len(frame)))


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
