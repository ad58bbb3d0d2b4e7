"""Settings that can differ from hive to hive."""

import unicodedata
from dataclasses import dataclass, field
from datetime import UTC, tzinfo

from beepi.counting.outputs import check_fps
from beepi.system.clock import find_zone
from beepi.vision.view import View


@dataclass
class HiveSettings:
    view: View
    fps: float | None = None
    timezone: str | None = None
    zone: tzinfo = field(init=False)
    text: str = field(init=False)
    """The same for settings that count alike."""

    def __post_init__(self) -> None:
        check_fps(self.fps)
        self.zone = UTC if self.timezone is None else find_zone(self.timezone)
        numbers = (float(number or 0) for number in (self.view.bee_length, self.fps))
        self.text = repr([*numbers, *self.view.describe().values()])


def hive_key(name: str) -> str:
    """The same for a hive's name in any letter case, and with accents as macOS stores them."""
    return unicodedata.normalize("NFC", name).casefold()
