"""The Aim view: look through the camera, try settings on a short count, and save them."""

import threading
from dataclasses import dataclass, field
from typing import Any

from flask import Blueprint, current_app, render_template, request
from flask.typing import ResponseReturnValue

from beepi.config.file import Config
from beepi.config.saving import save_view
from beepi.errors import UsageError
from beepi.service.camera_turn import MARGIN_SECONDS, CameraInUse, camera_turn, preview_in_child
from beepi.service.latest_view import latest_view
from beepi.service.orders import Camera, capture_settings
from beepi.service.status import read_status
from beepi.vision.view import View
from beepi.web.aim.geometry import Geometry, changes, check_in_sight, ends, for_page
from beepi.web.context import config_path, current_config

PATIENCE_SECONDS = 90  # for a Pi Zero 2 W with a cold SD card
_PICTURE_TURN_SECONDS, _TEST_TURN_SECONDS = 8, 20
_SPARE_SECONDS = 10

blueprint = Blueprint("aim", __name__, url_prefix="/aim", template_folder="templates", static_folder="static")


@dataclass
class _Aiming:
    previewing: threading.Lock = field(default_factory=threading.Lock)
    saving: threading.Lock = field(default_factory=threading.Lock)
    seen: tuple[Camera, tuple[int, int]] | None = None
    """The camera of the latest picture, and the size of that picture."""


blueprint.record_once(lambda setup: setup.app.extensions.update(aim=_Aiming()))


@blueprint.get("")
def page() -> str:
    config = current_config()
    view, found = latest_view(config)
    return render_template("aim.html", camera=config.camera, view=for_page(view), found=[*map(ends, found)])


@blueprint.post("/picture")
def picture() -> ResponseReturnValue:
    return _preview(_PICTURE_TURN_SECONDS, "take_picture")


@blueprint.post("/test")
def test() -> ResponseReturnValue:
    tried, saved = Geometry.parse(request.get_data()).over(View()), current_config().view
    return _preview(_TEST_TURN_SECONDS, "try_count", tried, saved.model, saved.tier1)


@blueprint.post("/save")
def save() -> dict[str, Any]:
    edits, aiming = Geometry.parse(request.get_data()), _aiming()
    with aiming.saving:
        config = current_config()
        if not aiming.seen or aiming.seen[0] != capture_settings(config).camera:
            raise UsageError("take a new picture first, to check the settings against")
        before, found = latest_view(config)
        view = edits.over(before)
        if changed := changes(before, view, aiming.seen[1]):
            if changed.keys() & {"entrance", "mask"}:
                check_in_sight(view, found)
            save_view(config_path(), changed)
    return for_page(view)


def _preview(seconds: float, job: str, *arguments: Any) -> ResponseReturnValue:
    config, aiming = current_config(), _aiming()
    camera = capture_settings(config).camera
    if not aiming.previewing.acquire(blocking=False):
        return {"error": "another picture is being taken", "busy": True}, 409
    try:
        with camera_turn(config, seconds):
            job = f"beepi.service.preview:{job}"
            seen = preview_in_child(config, PATIENCE_SECONDS, job, camera, *arguments)
        aiming.seen = camera, tuple(seen["size"])
    except CameraInUse as error:
        # A sound camera comes free within one capture. The page waits that long, and then shows the cause.
        patience = seconds + config.camera.seconds + _SPARE_SECONDS
        cause = f"{_why_not_free(config, seconds)}. Stop the service while you aim."
        return {"error": str(error), "busy": True, "patience": patience, "cause": cause}, 409
    finally:
        aiming.previewing.release()
    return seen


def _why_not_free(config: Config, seconds: float) -> str:
    captures = [record for record in read_status(config).captures if record.hive == config.hive]
    if captures and captures[0].status == "failed":
        return f"The camera did not come free, and the last capture failed: {captures[0].reason}"
    gap = config.schedule.every_seconds - config.camera.seconds
    if 0 < gap < seconds + MARGIN_SECONDS:
        return f"The schedule leaves {gap:g} s between captures, which is too short for this"
    return "The camera did not come free between captures: it may be stuck, or the box too busy"


def _aiming() -> _Aiming:
    return current_app.extensions["aim"]
