"""What the user can say about the picture, in pixels of the upright source frame."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self, cast, get_args

from beepi.errors import UsageError

# Loaded where they are used: the service's main process checks settings without them.
if TYPE_CHECKING:
    import numpy as np

HiveSide = Literal["top", "bottom", "left", "right"]
Polygon = tuple[tuple[float, float], ...]
Coordinates = str | Sequence[float] | Sequence[Sequence[float]]
"""`"x0,y0,x1,y1"`, a list of numbers, or a list of points."""

DEFAULT_TIER1 = "fast"
MIN_BEE_LENGTH, MAX_BEE_LENGTH = 8, 2000
_TOWARDS = {"top": (0, -1), "bottom": (0, 1), "left": (-1, 0), "right": (1, 0)}


@dataclass(frozen=True)
class Entrance:
    """The line where bees vanish into the hive and appear from it."""

    x0: float
    y0: float
    x1: float
    y1: float
    hive_side: HiveSide | None = None

    def __post_init__(self) -> None:
        if self.hive_side is not None and self.hive_side not in _TOWARDS:
            raise UsageError(f"the hive side must be one of {', '.join(get_args(HiveSide))}")
        if not 0 < self.length < math.inf:
            raise UsageError("the entrance line needs two different ends")
        if abs(self._facing) < 0.1:
            raise UsageError(f"the entrance line has no {self.hive_side} side: it runs that way")

    @property
    def length(self) -> float:
        return math.hypot(self.x1 - self.x0, self.y1 - self.y0)

    @property
    def _facing(self) -> float:
        if self.hive_side is None:
            return 1.0
        x, y = _TOWARDS[self.hive_side]
        return (x * (self.y1 - self.y0) - y * (self.x1 - self.x0)) / self.length

    def shifted(self, dx: float, dy: float) -> Self:
        return replace(self, x0=self.x0 + dx, y0=self.y0 + dy, x1=self.x1 + dx, y1=self.y1 + dy)


@dataclass(frozen=True)
class View:
    bee_length: float | None = None
    """None until it is given or estimated."""
    entrance: Entrance | None = None
    mask: tuple[Polygon, ...] = ()
    """Bees are counted inside these polygons; with none, everywhere."""

    def __post_init__(self) -> None:
        if self.bee_length is not None and not MIN_BEE_LENGTH <= self.bee_length <= MAX_BEE_LENGTH:
            raise UsageError(f"the bee length must be from {MIN_BEE_LENGTH} to {MAX_BEE_LENGTH} pixels")
        for polygon in self.mask:
            if not 0 < _area(polygon) < math.inf:
                raise UsageError("each part of the mask needs three or more corners that enclose an area")

    @classmethod
    def parse(
        cls,
        bee_length: float | None = None,
        entrance: Coordinates | None = None,
        hive_side: str | None = None,
        mask: str | Iterable[Coordinates] | None = None,
    ) -> Self:
        """From options, a file or the page, as users write them. In text, `;` separates the mask's parts."""
        parts = mask.split(";") if mask and isinstance(mask, str) else mask or ()
        return cls(bee_length, _entrance(entrance, hive_side), tuple(map(_polygon, parts)))

    def shifted(self, dx: float, dy: float) -> Self:
        """The same entrance and mask, after the scene has moved this far across the picture."""
        mask = tuple(tuple((x + dx, y + dy) for x, y in part) for part in self.mask)
        return replace(self, entrance=self.entrance and self.entrance.shifted(dx, dy), mask=mask)

    def describe(self) -> dict[str, Any]:
        """The record's keys for the entrance and mask, in a form that `parse` accepts."""
        line = self.entrance
        return {
            "entrance": _text((line.x0, line.y0, line.x1, line.y1)) if line else None,
            "hive_side": line.hive_side if line else None,
            "mask": ";".join(_text(n for corner in part for n in corner) for part in self.mask) or None,
        }

    def check_fits(self, size: tuple[int, int]) -> None:
        """Refuse settings that were meant for another picture: they would count nothing."""
        import cv2
        import numpy as np

        width, height = size
        picture = f"the {width}x{height} picture"
        if self.bee_length and self.bee_length > min(size):
            raise UsageError(f"a bee {self.bee_length:g} px long does not fit in {picture}")
        if line := self.entrance:
            ends = np.clip([line.x0, line.y0, line.x1, line.y1], -1e6, 1e6).astype(int).tolist()
            if not cv2.clipLine((0, 0, width + 1, height + 1), ends[:2], ends[2:])[0]:
                raise UsageError(f"the entrance line lies outside {picture}")
        if self.mask and not self.draw_mask(size, size).any():
            raise UsageError(f"the mask lies outside {picture}")

    def hides(self, line: Entrance) -> bool:
        """The mask leaves out the whole line."""
        shares = (step / 100 for step in range(101))
        points = ((line.x0 + (line.x1 - line.x0) * t, line.y0 + (line.y1 - line.y0) * t) for t in shares)
        return bool(self.mask) and not any(_holds(part, *point) for point in points for part in self.mask)

    def draw_mask(self, source_size: tuple[int, int], size: tuple[int, int]) -> "np.ndarray":
        """The mask at `size`: 255 where bees are counted."""
        import cv2
        import numpy as np

        canvas = np.full(size[::-1], 0 if self.mask else 255, np.uint8)
        for polygon in self.mask:
            corners = np.clip(np.array(polygon) * size / source_size, -1e6, 1e6)
            cv2.fillPoly(canvas, [corners.astype(np.int32)], (255,))
        return canvas


def _area(polygon: Polygon) -> float:
    edges = zip(polygon, polygon[1:] + polygon[:1], strict=True)
    return abs(sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in edges)) / 2


def _entrance(line: Coordinates | None, hive_side: str | None) -> Entrance | None:
    if line is None:
        if hive_side is not None:
            raise UsageError("a hive side needs an entrance line")
        return None
    numbers = _numbers(line)
    if len(numbers) != 4:
        raise UsageError(f"the entrance must be four numbers, X0,Y0,X1,Y1, not {line!r}")
    x0, y0, x1, y1 = numbers
    return Entrance(x0, y0, x1, y1, cast(HiveSide | None, hive_side))


def _polygon(part: Coordinates) -> Polygon:
    numbers = _numbers(part)
    if len(numbers) == 4:
        x0, y0, x1, y1 = numbers
        return (x0, y0), (x1, y0), (x1, y1), (x0, y1)
    if len(numbers) < 6 or len(numbers) % 2:
        raise UsageError(
            f"each part of the mask must be X0,Y0,X1,Y1 or three or more X,Y corners, not {part!r}"
        )
    return tuple(zip(numbers[::2], numbers[1::2], strict=True))


def _numbers(coordinates: Any) -> list[float]:
    """Empty when anything in it is not a finite number."""
    try:
        items = coordinates.replace(",", " ").split() if isinstance(coordinates, str) else coordinates
        numbers = [float(n) for item in items for n in (item if isinstance(item, list | tuple) else [item])]
    except (TypeError, ValueError):
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def _text(numbers: Iterable[float]) -> str:
    return ",".join(f"{n:.10g}" for n in numbers)


def _holds(polygon: Polygon, x: float, y: float) -> bool:
    """Its edge included, since an entrance at the rim of the picture can only lie on it."""
    inside = False
    for (x0, y0), (x1, y1) in zip(polygon, polygon[1:] + polygon[:1], strict=True):
        turn = (x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)
        if turn == 0 and (x - x0) * (x - x1) + (y - y0) * (y - y1) <= 0:
            return True
        inside ^= (y0 > y) != (y1 > y) and (turn > 0) == (y1 > y0)
    return inside
