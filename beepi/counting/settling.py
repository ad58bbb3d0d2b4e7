"""One bee length and entrance for all the footage of a view: a wandering estimate makes the counts wander."""

from dataclasses import dataclass, field
from statistics import median
from typing import Any, Self

from beepi.counting.bearings import Shift, describe_lines
from beepi.vision.bee_length import Estimate
from beepi.vision.entrance import EntranceEvidence

ENOUGH_ESTIMATES = 5
ENOUGH_AGREEMENT = 3
NAMES_KEPT = 60


@dataclass
class SettlingLength:
    """It can move until it rests on enough estimates."""

    pixels: float | None = None
    """None until bees have been seen."""
    sure: dict[str, float] | None = field(default_factory=dict)
    """By name, the footage that showed enough bees. None once there is enough of it."""
    doubtful: dict[str, float] = field(default_factory=dict)
    """That which showed a few, and serves while there is no other."""

    @property
    def wanted(self) -> int:
        """How many more sure estimates would settle it."""
        return 0 if self.sure is None else ENOUGH_ESTIMATES - len(self.sure)

    def learn(self, name: str, estimate: Estimate) -> None:
        if self.sure is None:
            return
        if estimate.sure_length:
            self.sure[name] = float(estimate.sure_length)
        elif estimate.length and len(self.doubtful) < ENOUGH_ESTIMATES:  # a change costs an archive a recount
            self.doubtful[name] = float(estimate.length)
        if seen := self.sure or self.doubtful:
            self.pixels = round(median(seen.values()), 1)
        if len(self.sure) >= ENOUGH_ESTIMATES:
            self.sure, self.doubtful = None, {}


@dataclass
class SettlingEntrance:
    """It gathers evidence until it has been sure several times in a row."""

    evidence: EntranceEvidence = field(default_factory=EntranceEvidence)
    """In the position of the view's first picture."""
    names: list[str] = field(default_factory=list)
    """Of the latest footage that it has learnt from."""
    times_sure: int = 0
    found_at: Shift = (0, 0)
    """Where the camera stood when it became sure."""
    lines: str = ""
    """What the evidence says, for the page, which cannot work it out."""

    @property
    def wanted(self) -> int:
        """How much more footage could settle it, at the least."""
        return ENOUGH_AGREEMENT - self.times_sure

    def learn(
        self, name: str, seen: EntranceEvidence, shift: Shift, bee_length: float, size: tuple[int, int]
    ) -> None:
        if not self.wanted or name in self.names:
            return
        self.names = [*self.names, name][-NAMES_KEPT:]
        if seen == EntranceEvidence():
            return
        self.evidence += seen.shifted(-shift[0], -shift[1])
        if not self.times_sure:
            self.found_at = shift
        openings = self.evidence.shifted(*shift).openings(bee_length, size)
        self.times_sure = self.times_sure + 1 if openings else 0
        self.lines = describe_lines(line.shifted(-shift[0], -shift[1]) for line in openings)

    def at(self, shift: Shift) -> EntranceEvidence | None:
        """None until it is sure. An archive's sample is counted again, and must not convince by repeating."""
        return self.evidence.shifted(*shift) if self.times_sure else None

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"evidence": self.evidence.as_json(), "found_at": list(self.found_at)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        x, y = stored["found_at"]
        evidence = EntranceEvidence.from_json(stored["evidence"])
        return cls(
            evidence, list(stored["names"]), int(stored["times_sure"]), (int(x), int(y)), stored["lines"]
        )
