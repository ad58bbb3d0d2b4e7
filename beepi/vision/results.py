"""What the counter reports. Places are in pixels of the upright source frame."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from beepi.vision.entrance import EntranceEvidence
from beepi.vision.view import Entrance

Direction = Literal["upward", "downward", "lateral"]
State = Literal["moving", "still", "rejected", "hornet"]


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
    track: int | None = None
    """Its id after joining."""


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
    """In frame order; None where they cannot be told."""
    no_passages_reason: str | None = None
    openings: list[Entrance] = field(default_factory=list)
    """Those that the passages were counted at, busiest first."""
    entrance_evidence: EntranceEvidence = field(default_factory=EntranceEvidence)
    """This clip's own."""
    track_ids: dict[int, int] = field(default_factory=dict)
    """A sighting's track, to its id after joining. One that is left out keeps its id."""
    hornets: int | None = None
    """The most in view at once; None where the model measures no lengths."""
    hornet_steps: set[tuple[int, int]] = field(default_factory=set)
    """The frame and the track of each sighting that has since turned out to be of a hornet."""
    hornet_picture: np.ndarray | None = field(default=None, compare=False)
    analysis_seconds: float = 0.0

    def add_motion(self, direction: Direction | None, number: int = 1) -> None:
        self.motions += number
        if direction:
            setattr(self, direction, getattr(self, direction) + number)

    def in_hindsight(self, frames: Iterable[list[Sighting]]) -> Iterator[list[Sighting]]:
        """Each frame's sightings from the first, with those of hornets marked."""
        for frame, sightings in enumerate(frames):
            yield [
                seen._replace(state="hornet") if (frame, seen.track) in self.hornet_steps else seen
                for seen in sightings
            ]
