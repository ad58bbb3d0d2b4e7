"""What footage shows of where the hive's openings are. It is small, so that it can gather over captures."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from beepi.vision.view import Entrance

# Loaded where it is used: the service's main process and the page read evidence without it.
if TYPE_CHECKING:
    import numpy as np

MOST_ENDS = 500


@dataclass(frozen=True)
class EntranceEvidence:
    """The latest places where bees appeared or vanished, in source pixels. Add the newer to the older."""

    ends: tuple[tuple[int, int], ...] = ()

    @classmethod
    def of(cls, ends: Iterable[tuple[float, float]]) -> Self:
        return cls(tuple((round(x), round(y)) for x, y in ends)[-MOST_ENDS:])

    def __add__(self, newer: "EntranceEvidence") -> Self:
        return self.of(self.ends + newer.ends)

    def shifted(self, dx: float, dy: float) -> Self:
        return self.of((x + dx, y + dy) for x, y in self.ends)

    def as_json(self) -> str:
        return json.dumps(self.ends, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls.of(json.loads(text))

    def places(self, bee_length: float) -> "np.ndarray":
        """As x + iy, in bee lengths."""
        import numpy as np

        return np.array([complex(*end) for end in self.ends], complex) / bee_length

    def openings(self, bee_length: float, size: tuple[int, int]) -> list[Entrance]:
        """Busiest first; empty until it is sure."""
        from beepi.vision.openings import find_openings

        found = find_openings(self.places(bee_length), complex(*size) / bee_length)
        return [
            Entrance(round(start.real), round(start.imag), round(end.real), round(end.imag))
            for start, end in ((opening.start * bee_length, opening.end * bee_length) for opening in found)
        ]
