"""How far two models' counts of one capture may part. Plain numbers, for the service's main process too."""

from dataclasses import dataclass

SHARE, MOTIONS = 0.1, 3


def allowed_gap(motions: float) -> float:
    return max(MOTIONS, SHARE * motions)


@dataclass(frozen=True)
class Trial:
    """A cheaper model and the best one counted the same frames."""

    model: str
    motions: int
    best_motions: int
    seconds: float
    """CPU in the model and its spot checks."""
    best_seconds: float
    added_seconds: float
    """All the CPU that the second count took."""

    @property
    def agrees(self) -> bool:
        return abs(self.motions - self.best_motions) <= allowed_gap(self.best_motions)
