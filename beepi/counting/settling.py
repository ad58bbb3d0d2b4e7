"""One bee length for all the footage of a view, since a wandering estimate would make the counts wander."""

from dataclasses import dataclass, field
from statistics import median

from beepi.vision.bee_length import Estimate

ENOUGH_ESTIMATES = 5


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
