"""What the picture would look like now with no bee in it."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import cv2
import numpy as np

from beepi.vision.crops import tall
from beepi.vision.levels import Levels
from beepi.vision.shrink import CELLS_PER_BEE

SAMPLES = 7
SAMPLE_SECONDS = 0.9  # at least: once in each second's run of frames
RELIGHT_SHARE = 0.15
_VECTOR_WIDTH = 32  # on a narrower picture, OpenCV finds medians one by one
_BAND = 96  # rows
_UNIT_GAIN = 64  # gains are bytes, which OpenCV handles several times faster than floats


T = TypeVar("T")


def spread_over(opening: Sequence[T]) -> list[T]:
    """The first samples are far apart, so that the opening's bees are not built in."""
    return [opening[i] for i in np.linspace(0, len(opening) - 1, SAMPLES).round().astype(int)]


class Background:
    """The median of a few recent frames, lit like the frame that it is compared with."""

    def __init__(self, opening: Sequence[np.ndarray]) -> None:
        picks = spread_over(opening)
        self._set_samples([relight(pick, picks[SAMPLES // 2]) for pick in picks])
        self._sampled_at = 0.0

    def _set_samples(self, samples: Iterable[np.ndarray]) -> None:
        self._samples = list(samples)
        self._median = _median(self._samples)
        self._light = _light(self._median[None])[0]

    def relevel(self, new: Levels, old: Levels) -> None:
        self._set_samples(new.instead_of(old, sample) for sample in self._samples)

    def expect(
        self, colour: np.ndarray, time: float, bees: Iterable[complex] = ()
    ) -> tuple[np.ndarray, np.ndarray]:
        """For a stack of frames: their distinct backgrounds, and which one is each frame's.

        `time` is the first frame's, and `bees` are places in it that must not become background.
        """
        lights = _light(colour)
        if time - self._sampled_at >= SAMPLE_SECONDS:
            self._sampled_at = time
            self._sample(colour[0], _gain(_ratio(lights[0], self._light), colour[0]), bees)
        distinct: list[np.ndarray] = []
        behind, lit_as = [], None
        for light in lights:
            ratio = _ratio(light, self._light)
            if lit_as is None or not _same_light(ratio, lit_as):
                distinct.append(_apply(self._median, _gain(lit_as := ratio, self._median)))
            behind.append(len(distinct) - 1)
        return np.array(distinct), np.array(behind)

    def _sample(self, colour: np.ndarray, gain: np.ndarray, bees: Iterable[complex]) -> None:
        sample, expected, reach = colour.copy(), _apply(self._median, gain), CELLS_PER_BEE * 3 // 4
        for bee in bees:
            x, y = round(bee.real * CELLS_PER_BEE), round(bee.imag * CELLS_PER_BEE)
            patch = np.s_[max(y - reach, 0) : max(y + reach, 0), max(x - reach, 0) : max(x + reach, 0)]
            sample[patch] = expected[patch]
        self._set_samples([*(_apply(old, gain) for old in self._samples[1:]), sample])


def relight(background: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """`background` under the exposure, white balance and cloud of `colour`."""
    return _apply(background, _gain(_ratio(*_light(np.array([colour, background]))), colour))


def _light(stack: np.ndarray) -> np.ndarray:
    """About one sample per bee length, lifted so that black does not divide by zero."""
    height, width = (max(1, round(side / CELLS_PER_BEE)) for side in stack.shape[1:3])
    halfway = cv2.resize(tall(stack), (2 * width, 2 * height * len(stack)))
    light = cv2.resize(halfway, (width, height * len(stack)), interpolation=cv2.INTER_AREA)
    return np.maximum(light, 2).reshape(-1, height, width, 3)


def _ratio(light: np.ndarray, background_light: np.ndarray) -> np.ndarray:
    return cv2.divide(light, background_light, scale=_UNIT_GAIN)


def _same_light(ratio: np.ndarray, earlier: np.ndarray) -> bool:
    """Bees change a few samples and the light changes many. Relighting is most of a background's cost."""
    return int(np.count_nonzero(cv2.absdiff(ratio, earlier) > 2)) < RELIGHT_SHARE * ratio.size


def _gain(ratio: np.ndarray, colour: np.ndarray) -> np.ndarray:
    # The median over five bee lengths follows a cloud's shadow and ignores a bee.
    wide = cv2.copyMakeBorder(ratio, 0, 0, 0, _VECTOR_WIDTH, cv2.BORDER_REPLICATE)
    return cv2.resize(cv2.medianBlur(wide, 5)[:, :-_VECTOR_WIDTH], colour.shape[1::-1])


def _apply(colour: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return cv2.multiply(colour, gain, scale=1 / _UNIT_GAIN)


def _median(images: list[np.ndarray]) -> np.ndarray:
    """Bubble the brighter half away: min and max far outrun a sort per pixel. Bands spare memory."""
    median = np.empty_like(images[0])
    for top in range(0, len(median), _BAND):
        bands = [image[top : top + _BAND] for image in images]
        for _ in range(len(bands) - len(bands) // 2):
            brightest = bands.pop()
            for i, band in enumerate(bands):
                bands[i], brightest = np.minimum(band, brightest), np.maximum(band, brightest)
        median[top : top + _BAND] = brightest
    return median
