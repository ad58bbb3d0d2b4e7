"""What each board draws, from published measurements. docs/power.md says how far to trust them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the unit that halts runs as root, and loads as little as it can
    from beepi.config.power import BoardName

SYSFS = Path("/sys")


@dataclass(frozen=True)
class Board:
    name: str
    idle_watts: float
    cpu_watts: float
    """For one busy core. This, the camera and clips add to the idle draw."""
    camera_watts: float = 1.25
    clip_watts: float = 0.3
    halted_watts: float = 0.015

    def load_joules(self, camera_seconds: float, cpu_seconds: float, clip: bool = False) -> float:
        """What a capture takes above the idle draw."""
        return (self.camera_watts + clip * self.clip_watts) * camera_seconds + self.cpu_watts * cpu_seconds


BOARDS: dict[BoardName, Board] = {
    "zero2w": Board("zero2w", 0.6, 0.6),
    "pi3": Board("pi3", 1.5, 0.7),
    "pi4": Board("pi4", 3.0, 0.75),
    "pi5": Board("pi5", 3.3, 1.6, clip_watts=1.6),  # no hardware encoder: a clip takes a core
}
ASSUMED_BOARD: BoardName = "pi4"
_MODEL_WORDS: dict[str, BoardName] = {
    "Pi Zero 2": "zero2w",
    "Pi 3": "pi3",
    "Module 3": "pi3",
    "Pi 4": "pi4",
    "Module 4": "pi4",
    "Pi 5": "pi5",
    "Module 5": "pi5",
}


def detect_board(sysfs: Path = SYSFS) -> BoardName | None:
    try:
        model = (sysfs / "firmware/devicetree/base/model").read_bytes()
    except OSError:
        return None
    matches = (name for words, name in _MODEL_WORDS.items() if words.encode() in model)
    return next(matches, None) if model.startswith(b"Raspberry Pi") else None
