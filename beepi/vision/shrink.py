"""Bring a frame to the scale at which all the work is done, set by the length of a bee."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from beepi.classifiers import InputSpec
from beepi.vision.frame import Frame, resize
from beepi.vision.levels import Levels, darkest_patch

CELLS_PER_BEE = 8
"""A cell is one pixel of the colour picture, and 2x2 of the luma."""
PIXELS_PER_BEE = 2 * CELLS_PER_BEE
DIM_LEVEL = 130
_AS_FILMED = Levels()


@dataclass
class Shrunk:
    time: float
    luma: np.ndarray
    """In the source's own range: only crops of it are levelled."""
    chroma: list[np.ndarray]
    full_range: bool
    picture: np.ndarray | None
    """BGR at the model's own scale, for models that take plain pictures."""
    levels: Levels = _AS_FILMED
    """Those of `colour` and of its crops."""

    @cached_property
    def grey(self) -> np.ndarray:
        """Made late, for a whole run of frames: just after decoding, every call finds the cache cold."""
        return cv2.resize(self.luma, self.chroma[0].shape[::-1])

    @cached_property
    def colour(self) -> np.ndarray:
        return self.levels.colour(self.grey, self.chroma)

    def as_frame(self) -> Frame:
        return Frame(self.luma, self.chroma[1], self.chroma[0], self.time, self.full_range)

    def shift(self, by: complex) -> None:
        """In pixels of the luma. Call it before `colour` is asked for."""

        def shifted(plane: np.ndarray, by: complex) -> np.ndarray:
            warp = np.array([[1, 0, by.real], [0, 1, by.imag]])
            return cv2.warpAffine(plane, warp, plane.shape[::-1], None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)

        if by:
            self.luma, self.chroma = shifted(self.luma, by), [shifted(plane, by / 2) for plane in self.chroma]
            vars(self).pop("grey", None)

    def level(self, levels: Levels) -> None:
        if levels is not self.levels:
            self.levels = levels
            vars(self).pop("colour", None)


def level_together(frames: Sequence[Shrunk]) -> Levels:
    """Give them all the levels that they have between them."""
    middle = frames[len(frames) // 2]
    levels = Levels.of(
        middle.grey,
        middle.chroma,
        darkest_patch([shrunk.grey for shrunk in frames[:: 1 + len(frames) // 24]]),
    )
    for shrunk in frames:
        shrunk.level(levels)
    return levels


class Shrinker:
    def __init__(self, source_size: tuple[int, int], bee_length: float, spec: InputSpec) -> None:
        self.source_size = source_size
        self.cells = self._scaled(CELLS_PER_BEE / bee_length)
        self.pixels_per_cell = complex(source_size[0] / self.cells[0], source_size[1] / self.cells[1])
        plain = spec.layout != "scene"
        self._picture_size = self._scaled(spec.size / spec.span / bee_length) if plain else None
        pixels = self._picture_size[0] * self._picture_size[1] if self._picture_size else 0
        self._next_glance, self._is_dim = 0.0, False
        self.frame_bytes = 10 * self.cells[0] * self.cells[1] + 3 * pixels

    def _scaled(self, factor: float) -> tuple[int, int]:
        return max(1, round(self.source_size[0] * factor)), max(1, round(self.source_size[1] * factor))

    def __call__(self, frame: Frame, shaking: bool = False) -> Shrunk:
        width, height = self.cells
        if frame.time >= self._next_glance:
            self._next_glance = frame.time + 1
            self._is_dim = cv2.resize(frame.y, (16, 12), interpolation=cv2.INTER_NEAREST).max() < DIM_LEVEL
        # Levelling amplifies a dim picture's noise, and shake makes fine patterns flicker.
        if self._is_dim or shaking:
            luma = resize(frame.y, (2 * width, 2 * height), sampling=2)
            chroma = [resize(plane, self.cells, sampling=2) for plane in (frame.v, frame.u)]
        else:
            luma = resize(frame.y, (2 * width, 2 * height))
            chroma = [
                cv2.resize(plane, self.cells, interpolation=cv2.INTER_NEAREST_EXACT)
                for plane in (frame.v, frame.u)
            ]
        picture = self._picture_size and frame.to_bgr(self._picture_size)
        return Shrunk(frame.time, luma, chroma, frame.full_range, picture)

    def to_source(self, place: complex) -> tuple[float, float]:
        """A place is x + iy in bee lengths from the top left corner."""
        scale = self.pixels_per_cell * CELLS_PER_BEE
        width, height = self.source_size
        x, y = place.real * scale.real, place.imag * scale.imag
        return min(max(x, 0.0), width - 1.0), min(max(y, 0.0), height - 1.0)


def cell_places(cells: np.ndarray) -> np.ndarray:
    """The places of the middles of (x, y) cells."""
    return (cells[:, 0] + 0.5 + 1j * (cells[:, 1] + 0.5)) / CELLS_PER_BEE
