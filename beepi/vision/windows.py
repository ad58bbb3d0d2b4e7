"""The stretches of footage that are reported on apart, while one counter runs on through them all."""

import math
from dataclasses import dataclass, field

from beepi.vision.results import Counts
from beepi.vision.sight import Sight, explain


@dataclass
class Window:
    start: float
    end: float
    """Each frame belongs to the one window in which its time falls."""
    sight: Sight
    counts: Counts = field(default_factory=Counts)

    def holds(self, time: float) -> bool:
        return self.start <= time < self.end

    def count_lost_frames(self) -> None:
        counts, lost = self.counts, self.sight.lost_frames()
        counts.dark_frames = min(counts.dark_frames + lost.pop("dark", 0), counts.frames)
        counts.blind_frames = min(lost.total(), counts.frames - counts.dark_frames)
        counts.blindness = explain(lost.most_common(1)[0][0]) if counts.blind_frames else None


def end_of_window(time: float, seconds: float, fps: float) -> float:
    """It falls between two frames, so that rounding does not decide where one of them belongs."""
    half = 0.5 / fps
    return (math.floor((time + half) / seconds) + 1) * seconds - half
