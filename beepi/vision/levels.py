"""The scene's own black, white and colour cast, so that a bee looks alike in haze, dusk or shade."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

BLACK, WHITE = 6.0, 215.0
"""Where a scene's black and white lie once it is levelled."""
DEEPEST_VEIL = 0.7  # of white: in a scene with nothing darker, there is nothing black to go by
LEAST_RANGE = 20.0  # grey levels: stretching less than this would show only noise
STRONGEST_CAST = 0.2
DRIFT = 0.08  # of the range: a smaller change is left to the background's own relighting
_TO_BGR = np.array([[1, 0, 1.773], [1, -0.714, -0.344], [1, 1.403, 0]])  # from Y, Cr and Cb


@dataclass(frozen=True)
class Levels:
    black: float = BLACK
    white: float = WHITE
    cast: tuple[float, float] = (0.0, 0.0)
    """The Cr and Cb of white, as a share of the range."""

    @classmethod
    def of(cls, grey: np.ndarray, chroma: Sequence[np.ndarray], darkest: float) -> "Levels":
        """White is the mean of the lightest eighth of the picture."""
        planes = np.array([plane[::3, ::3].ravel() for plane in (grey, *chroma)])
        start = planes.shape[1] * 7 // 8
        white, *tint = planes[:, np.argpartition(planes[0], start)[start:]].mean(axis=1).tolist()
        black = min(darkest, DEEPEST_VEIL * white, white - LEAST_RANGE)
        red, blue = (
            min(max((part - 128) / (white - black), -STRONGEST_CAST), STRONGEST_CAST) for part in tint
        )
        return cls(black, white, (red, blue))

    def luma(self, luma: np.ndarray) -> np.ndarray:
        return cv2.LUT(luma, self._curve)

    def colour(self, grey: np.ndarray, chroma: Sequence[np.ndarray]) -> np.ndarray:
        """BGR, whose grey is exactly what `luma` gives, since the model compares the two."""
        return cv2.transform(cv2.merge([grey, *chroma]), self._matrix[:3])

    def instead_of(self, old: "Levels", colour: np.ndarray) -> np.ndarray:
        """A picture that `old` has levelled."""
        return cv2.transform(colour, (self._matrix @ np.linalg.inv(old._matrix))[:3])

    def is_near(self, other: "Levels") -> bool:
        apart = max(abs(self.black - other.black), abs(self.white - other.white))
        return apart < DRIFT * (self.white - self.black)

    @cached_property
    def _gain(self) -> float:
        return (WHITE - BLACK) / (self.white - self.black)

    @cached_property
    def _curve(self) -> np.ndarray:
        return ((np.arange(256) - self.black) * self._gain + BLACK).round().clip(0, 255).astype(np.uint8)

    @cached_property
    def _matrix(self) -> np.ndarray:
        mix = self._gain * _TO_BGR @ (np.eye(3) - np.outer([0, *self.cast], [1, 0, 0]))
        return np.vstack([np.column_stack([mix, BLACK - mix @ [self.black, 128, 128]]), [0, 0, 0, 1]])


def darkest_patch(greys: Sequence[np.ndarray]) -> float:
    """As wide as a bee's body, so that noise and thin lettering have no say."""
    return min(cv2.minMaxLoc(cv2.blur(grey, (3, 3)))[0] for grey in greys)
