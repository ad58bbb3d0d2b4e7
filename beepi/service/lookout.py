"""Follows the camera's view from capture to capture."""

import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from beepi.counting.bearings import Placement
from beepi.counting.settling import SettlingLength
from beepi.counting.views import RECENT_VIEWS, Bearings, KnownView, Views, view_id
from beepi.errors import SourceError
from beepi.sources.base import Stream
from beepi.vision.frame import Frame
from beepi.vision.outlook import Glance, Outlook
from beepi.vision.view import View


class CameraMoved(SourceError):
    """What was begun for the view as it last stood must begin again."""


class Lookout:
    """Serves one capture or one watch, and starts from the `state` of the one before, or from None.

    It looks while the capture's first seconds are being counted, so a camera that stays put costs no time.
    """

    def __init__(self, state: Any, capture: str) -> None:
        self._capture, self._has_looked = capture, False
        self._views = Views([])
        self.placement: Placement | None = None
        self.seen: Outlook | None = None
        self.news: str | None = None
        with suppress(KeyError, TypeError, ValueError, zlib.error):  # edited by hand: it can be learnt again
            known = list(map(KnownView.from_json, state["views"])) if "views" in state else _of_0_1_0(state)
            *_, latest = known
            self._views, self.placement = Views(known), Placement(latest.id, state.get("shift", "0,0"))

    @property
    def state(self) -> dict[str, Any] | None:
        recent = [view.as_json() for view in self._views.known.values()][-RECENT_VIEWS:]
        return {"views": recent, "shift": self.placement.camera_shift} if self.placement else None

    @property
    def view(self) -> KnownView | None:
        return self._views.known[self.placement.view] if self.placement else None

    @property
    def earlier(self) -> np.ndarray | None:
        """A small grey picture of the view, from when bees were seen in it."""
        return self.view.with_bees.grey if self.view and self.view.with_bees else None

    def bearings(self, given: View) -> Bearings:
        if self.view and self.placement:
            return self.view.bearings(given, self.placement.shift)
        return Bearings(given)

    @contextmanager
    def watch(self, stream: Stream, on_frame: Callable[[Frame], None]) -> Iterator[None]:
        """A capture's first reading raises CameraMoved, unless the placement still holds."""
        fits = not self.view or self.view.size == stream.size
        if self._has_looked and not fits:
            raise SourceError("the size of the picture keeps changing")
        glance = Glance(stream.size)
        stream.frames = self._looking(stream.frames, glance, on_frame)
        if not fits:  # the old bee length may be too long for this picture, so nothing is counted
            deque(stream.frames, maxlen=0)
        yield
        self._place(glance)

    def look_again(self, glance: Glance) -> None:
        """For a camera that has stayed open. Raises CameraMoved, unless the placement still holds."""
        self._has_looked = False
        self._place(glance)

    def _looking(
        self, frames: Iterator[Frame], glance: Glance, on_frame: Callable[[Frame], None]
    ) -> Iterator[Frame]:
        for frame in frames:
            on_frame(frame)
            if not self._has_looked:
                glance.add(frame)
                if glance.is_complete:
                    self._place(glance)
            yield frame
        self._place(glance)

    def _place(self, glance: Glance) -> None:
        if self._has_looked:
            return
        before, self._has_looked = self.placement, True
        self.seen = glance.outlook()
        self.placement = self._views.place(self.seen, self._capture, before)
        if before and before != self.placement:
            nudged = f"the picture is now {self.placement.camera_shift} pixels from where it first stood"
            what = nudged if before.view == self.placement.view else f"this is view {self.placement.view}"
            self.news = f"the camera has moved: {what}"
            raise CameraMoved(self.news)


def _of_0_1_0(state: dict[str, Any]) -> list[KnownView]:
    """It kept a length and no picture, so the next picture of that size is taken for its view."""
    length = SettlingLength(float(state["settled"]), sure=None)
    return [KnownView(view_id(str(length.pixels)), (state["width"], state["height"]), length)]
