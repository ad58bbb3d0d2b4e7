"""Where the entrance and the mask are now, after the camera has been nudged. The page uses this too."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from beepi.errors import UsageError
from beepi.vision.view import Entrance, View

Shift = tuple[int, int]


class Placement(NamedTuple):
    """Where some footage looks. The names are the record's."""

    view: str
    camera_shift: str

    @property
    def shift(self) -> Shift:
        """In source pixels, to the right and down, since the view's first picture."""
        x, y = self.camera_shift.split(",")
        return int(x), int(y)


@dataclass
class Anchors:
    """Where the camera stood when each line and mask was first used in a view."""

    shifts: dict[str, Shift] = field(default_factory=dict)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls({name: (int(x), int(y)) for name, (x, y) in dict(stored).items()})

    def note(self, given: View, shift: Shift) -> None:
        for name in filter(None, _names(given)):
            self.shifts.setdefault(name, shift)

    def keep_only(self, given: View) -> None:
        """So that what is given again later counts as given afresh."""
        self.shifts = {name: shift for name, shift in self.shifts.items() if name in _names(given)}

    def follow(self, given: View, shift: Shift, size: tuple[int, int]) -> View:
        def moved(name: str) -> View:
            x, y = self.shifts.get(name, shift)
            return given.shifted(shift[0] - x, shift[1] - y)

        with_line, with_mask = map(moved, _names(given))
        line = with_line.entrance
        if line and line != given.entrance:
            line = within(line, size) or given.entrance
        return replace(with_mask, entrance=line)


def _names(view: View) -> tuple[str, str]:
    """Of its line and its mask; empty for what it lacks."""
    texts = view.describe()
    return texts["entrance"] or "", texts["mask"] or ""


def within(line: Entrance, size: tuple[int, int]) -> Entrance | None:
    """In whole pixels. Where an opening has left the picture, its bees vanish at the edge."""
    ends = zip((line.x0, line.y0, line.x1, line.y1), size * 2, strict=True)
    x0, y0, x1, y1 = (min(max(round(value), 0), side) for value, side in ends)
    with suppress(UsageError):
        return Entrance(x0, y0, x1, y1, line.hive_side)
    return None


def describe_lines(lines: Iterable[Entrance]) -> str:
    return ";".join(View(entrance=line).describe()["entrance"] for line in lines)


def describe_given(view: View) -> dict[str, Any]:
    """The record's keys for the entrance and the mask."""
    return view.describe() | {"entrance_from": "given" if view.entrance else None}
