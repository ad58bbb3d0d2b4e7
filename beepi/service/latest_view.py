"""What the service last knew of the camera's view, read without the counter's libraries."""

from contextlib import suppress
from typing import NamedTuple

from beepi.config.file import Config
from beepi.counting.bearings import Anchors, Placement, within
from beepi.errors import BeepiError
from beepi.records.reading import read_only, recall
from beepi.service.orders import VIEWS_KEY
from beepi.vision.view import Entrance, View


class LatestView(NamedTuple):
    view: View
    """The saved settings, where they are now."""
    found: list[Entrance]


def latest_view(config: Config) -> LatestView:
    given = config.view.build()
    with suppress(BeepiError, LookupError, TypeError, ValueError):  # aiming must work without the service
        with read_only(config.database) as connection:
            state = recall(connection, VIEWS_KEY)  # as `Lookout` left it
        latest = state["views"][-1]
        shift, size = Placement(latest["id"], state["shift"]).shift, tuple(latest["size"])
        lines = (
            View.parse(entrance=text).entrance for text in latest["entrance"]["lines"].split(";") if text
        )
        found = (within(line.shifted(*shift), size) for line in lines if line)
        return LatestView(
            Anchors.from_json(latest["anchors"]).follow(given, shift, size), [*filter(None, found)]
        )
    return LatestView(given, [])
