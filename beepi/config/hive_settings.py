"""Settings that can differ from hive to hive, and from date to date."""

import unicodedata
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Any, Self

from beepi.counting.outputs import check_fps
from beepi.system.clock import find_zone
from beepi.vision.view import View

Clock = tuple[int, ...]
"""Year to second, as a clip's name states them."""
_VIEW_KEYS = ("bee_length", *View().describe())


@dataclass(eq=False)
class HiveSettings:
    """None is what was not given."""

    view: View
    fps: float | None = None
    timezone: str | None = None
    model: str | None = None
    tier1: str | None = None
    later: list[tuple[Clock, "HiveSettings"]] = field(default_factory=list)
    """What holds from each time on, earliest first."""
    sha256: str | None = None
    """Of a model that is remembered and not given, which need not be found until something is counted."""
    labels: dict[str, Any] = field(default_factory=dict)
    """The hive's keys that are no settings, such as its group."""
    zone: tzinfo = field(init=False)

    def __post_init__(self) -> None:
        check_fps(self.fps)
        self.zone = UTC if self.timezone is None else find_zone(self.timezone)

    @classmethod
    def parse(cls, given: dict[str, Any]) -> Self:
        view = View.parse(**{key: given.get(key) for key in _VIEW_KEYS})
        return cls(view, given.get("fps"), given.get("timezone"), given.get("model"), given.get("tier1"))

    def given(self) -> dict[str, Any]:
        """In a form that `parse` accepts."""
        values = {"bee_length": self.view.bee_length, **self.view.describe(), "fps": self.fps}
        values |= {"timezone": self.timezone, "model": self.model, "tier1": self.tier1}
        return {key: value for key, value in values.items() if value is not None}

    def at(self, clock: Clock | None) -> "HiveSettings":
        for start, settings in reversed(self.later):
            if clock and clock >= start:
                return settings
        return self


def hive_key(name: str) -> str:
    """The same for a hive's name in any letter case, and with accents as macOS stores them."""
    return unicodedata.normalize("NFC", name).casefold()
