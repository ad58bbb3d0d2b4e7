"""Find the hive's openings from where bees appear and vanish."""

import json
from dataclasses import dataclass
from typing import Self

from beepi.vision.view import Entrance

MOST_ENDS = 1000


@dataclass(frozen=True)
class EntranceEvidence:
    """The latest places where bees appeared or vanished, in source pixels. Add the newer to the older."""

    ends: tuple[tuple[int, ...], ...] = ()

    def __add__(self, newer: "EntranceEvidence") -> Self:
        return type(self)((self.ends + newer.ends)[-MOST_ENDS:])

    def shifted(self, dx: float, dy: float) -> Self:
        return type(self)(tuple((round(x + dx), round(y + dy), *rest) for x, y, *rest in self.ends))

    def as_json(self) -> str:
        return json.dumps(self.ends, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(tuple(map(tuple, json.loads(text))))

    def openings(self, bee_length: float, size: tuple[int, int]) -> list[Entrance]:
        """Busiest first; empty until it is sure."""
        return []
