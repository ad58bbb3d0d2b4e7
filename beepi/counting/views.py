"""The views that a hive's camera has had, and what is known of each. For the service and archives alike."""

import hashlib
import math
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Self

from beepi.counting.bearings import Anchors, Placement, Shift
from beepi.counting.settling import SettlingEntrance, SettlingLength
from beepi.vision.entrance import EntranceEvidence
from beepi.vision.outlook import SURE_MATCH, Match, Outlook, Size, can_tell, match
from beepi.vision.view import View

RECENT_VIEWS = 4  # a camera that is put back, or a view that snow has hidden, is known again among these
LEAST_NUDGE = 0.5  # in cells of an outlook; less is the noise of measuring


class Bearings(NamedTuple):
    """What its view tells the count of some footage."""

    view: View
    """The given settings, where they are now."""
    known: EntranceEvidence | None = None
    followed: bool = False
    """The entrance has moved with the camera."""


@dataclass
class KnownView:
    id: str
    size: Size
    length: SettlingLength = field(default_factory=SettlingLength)
    first: Outlook | None = None
    """None until there has been a clear picture."""
    usual: Outlook | None = None
    """Follows the seasons, in the position of the first."""
    with_bees: Outlook | None = None
    """From the last capture that counted bees: what a usable picture is like. `usual` would follow a mist."""
    entrance: SettlingEntrance = field(default_factory=SettlingEntrance)
    anchors: Anchors = field(default_factory=Anchors)

    def bearings(self, given: View, shift: Shift) -> Bearings:
        view, known = self.anchors.follow(given, shift, self.size), self.entrance.at(shift)
        if given.entrance:
            return Bearings(view, known, view.entrance != given.entrance)
        return Bearings(view, known, known is not None and shift != self.entrance.found_at)

    def find(self, seen: Outlook) -> Match | None:
        """The first picture has the say while it can, so that errors do not add up."""
        if not (self.first and self.usual):
            return None
        anchored = match(self.first, seen)
        if anchored and anchored.strength >= SURE_MATCH:
            return anchored
        return max(filter(None, (anchored, match(self.usual, seen))), default=None)

    def as_json(self) -> dict[str, Any]:
        pictures = [picture and picture.as_text() for picture in (self.first, self.usual, self.with_bees)]
        return {
            "id": self.id,
            "size": list(self.size),
            "length": asdict(self.length),
            "pictures": pictures,
            "entrance": self.entrance.as_json(),
            "anchors": {name: list(shift) for name, shift in self.anchors.shifts.items()},
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        width, height = stored["size"]
        first, usual, with_bees = (
            text and Outlook.from_text((width, height), text) for text in stored["pictures"]
        )
        length, entrance = SettlingLength(**stored["length"]), SettlingEntrance.from_json(stored["entrance"])
        anchors = Anchors.from_json(stored["anchors"])
        return cls(stored["id"], (width, height), length, first, usual, with_bees, entrance, anchors)


class Views:
    def __init__(self, known: list[KnownView]) -> None:
        self.known = {view.id: view for view in known}
        """The latest seen comes last."""

    def place(self, seen: Outlook, name: str, before: Placement | None) -> Placement:
        """Of the footage that follows `before`. If it opens a view, its `name` decides the id."""
        previous = self.known.get(before.view) if before else None
        alike = [view for view in reversed(self.known.values()) if view.size == seen.size]
        alike = sorted(alike, key=lambda view: view is not previous)[:RECENT_VIEWS]
        # The first that matches, so that two views that look alike cannot take turns.
        view, found = next(((view, found) for view in alike if (found := view.find(seen))), (None, None))
        if not view:
            is_new = not alike or (alike[0].usual and can_tell(alike[0].usual, seen))
            view = KnownView(view_id(f"{name} {len(self.known)}"), seen.size) if is_new else alike[0]
        self.known.pop(view.id, None)
        self.known[view.id] = view

        placement = before if before and view is previous else Placement(view.id, "0,0")
        if found and math.dist(found.shift, placement.shift) > LEAST_NUDGE * seen.cell:
            placement = Placement(view.id, ",".join(str(round(part)) for part in found.shift))
        if seen.is_clear and not view.usual:
            view.first = view.usual = seen
        elif seen.is_clear and view.usual and found:
            view.usual = view.usual.following(seen, placement.shift)
        return placement


def view_id(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
