"""What the counter reports. Places are in pixels of the upright source frame."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Direction = Literal["upward", "downward", "lateral"]
State = Literal["moving", "still", "rejected"]


class Sighting(NamedTuple):
    """A region of one frame. Each `moving` one is a motion."""

    x: float
    y: float
    length: float
    probability: float
    state: State
    direction: Direction | None = None
    track: int | None = None


class Passage(NamedTuple):
    frame: int
    x: float
    y: float
    direction: Literal["in", "out"]


@dataclass
class Counts:
    frames: int = 0
    dark_frames: int = 0
    """Frames too dark to show a bee. They are included in `frames`."""
    blind_frames: int = 0
    """Frames with light but no usable picture, also included."""
    blindness: str | None = None
    """Its main cause, and the cure."""
    dropped_frames: int = 0
    motions: int = 0
    upward: int = 0
    downward: int = 0
    lateral: int = 0
    passages: list[Passage] | None = field(default=None)
    """In frame order; None without an entrance line."""
    analysis_seconds: float = 0.0
