"""What the picture would look like now with no bee in it."""

from collections import deque
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from beepi.vision.levels import Levels
from beepi.vision.shrink import CELLS_PER_BEE

SAMPLES = 7
SAMPLE_SECONDS = 1.0
RELIGHT_SHARE = 0.15
_UNIT_GAIN = 64  # gains are bytes, which OpenCV handles several times faster than floats


class Background:
    """The median of a few recent frames, lit like the frame that it is compared with."""

    def __init__(self, opening: Sequence[np.ndarray]) -> None:
        """Start from colour pictures spread over the opening, so that its bees are not built in."""
        picks = [opening[i] for i in np.linspace(0, len(opening) - 1, SAMPLES).round().astype(int)]
        self._set_samples([relight(pick, picks[SAMPLES // 2]) for pick in picks])
        self._sampled_at = 0.0

    def _set_samples(self, samples: Iterable[np.ndarray]) -> None:
        self._samples = deque(samples, SAMPLES)
        self._median = _median(list(self._samples))
        self._light = _light(self._median)
        self._latest: tuple[np.ndarray, np.ndarray] | None = None

    def relevel(self, new: Levels, old: Levels) -> None:
        self._set_samples(new.instead_of(old, sample) for sample in self._samples)

    def expect(self, colour: np.ndarray, time: float, bees: Iterable[complex] = ()) -> np.ndarray:
        """The background of this frame. `bees` are places that must not become background."""
        due = time - self._sampled_at >= SAMPLE_SECONDS
        ratio = _ratio(colour, self._light)
        if not due and self._latest and _same_light(ratio, self._latest[0]):
            return self._latest[1]
        gain = _gain(ratio, colour)
        expected = _apply(self._median, gain)
        self._latest = ratio, expected
        if due:
            self._sampled_at = time
            sample = colour.copy()
            for bee in bees:
                x, y = round(bee.real * CELLS_PER_BEE), round(bee.imag * CELLS_PER_BEE)
                reach = CELLS_PER_BEE * 3 // 4
                patch = np.s_[max(y - reach, 0) : max(y + reach, 0), max(x - reach, 0) : max(x + reach, 0)]
                sample[patch] = expected[patch]
            self._set_samples([*(_apply(old, gain) for old in self._samples), sample])
        return expected


def relight(background: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """`background` under the exposure, white balance and cloud of `colour`."""
    return _apply(background, _gain(_ratio(colour, _light(background)), colour))


def _light(colour: np.ndarray) -> np.ndarray:
    """About one sample per bee length, lifted so that black does not divide by zero."""
    height, width = colour.shape[:2]
    size = max(1, round(width / CELLS_PER_BEE)), max(1, round(height / CELLS_PER_BEE))
    halfway = cv2.resize(colour, (2 * size[0], 2 * size[1]))
    # Not cv2.max: OpenCV 4 takes a picture of one pixel for a scalar.
    return np.maximum(cv2.resize(halfway, size, interpolation=cv2.INTER_AREA), 2)


def _ratio(colour: np.ndarray, background_light: np.ndarray) -> np.ndarray:
    return cv2.divide(_light(colour), background_light, scale=_UNIT_GAIN)


def _same_light(ratio: np.ndarray, earlier: np.ndarray) -> bool:
    """Bees change a few samples and the light changes many. Relighting is most of a background's cost."""
    return int(np.count_nonzero(cv2.absdiff(ratio, earlier) > 2)) < RELIGHT_SHARE * ratio.size


def _gain(ratio: np.ndarray, colour: np.ndarray) -> np.ndarray:
    # The median over five bee lengths follows a cloud's shadow and ignores a bee.
    return cv2.resize(cv2.medianBlur(ratio, 5), colour.shape[1::-1])


def _apply(colour: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return cv2.multiply(colour, gain, scale=1 / _UNIT_GAIN)


def _median(images: list[np.ndarray]) -> np.ndarray:
    """Bubble the brighter half away: whole-image min and max beat a sort per pixel many times over."""
    for _ in range(len(images) - len(images) // 2):
        brightest = images.pop()
        for i, image in enumerate(images):
            images[i], brightest = np.minimum(image, brightest), np.maximum(image, brightest)
    return brightest
