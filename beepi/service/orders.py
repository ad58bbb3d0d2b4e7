"""What passes between the service and its counting process: plain values, since pydantic would cost 15 MB."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from beepi.counting.tolerance import Trial
from beepi.records.record import Measurement
from beepi.vision.view import View

if TYPE_CHECKING:
    from beepi.config.file import Config

VIEWS_KEY = "bee_length"  # as in 0.1.0, whose value can hold a token and so must be written over
QUARTER_HOUR = 900
"""How often a watch keeps a clip, and measures bees until their length has settled."""


@dataclass(frozen=True)
class Camera:
    kind: str
    is_live: bool
    label: str
    source: str = field(repr=False)
    seconds: float
    fps: float | None
    width: int
    rotation: int
    focus_metres: float | None
    certificate: str | None


@dataclass(frozen=True)
class CaptureSettings:
    hive: str
    camera: Camera
    clips_dir: Path
    quota_bytes: int
    view: View
    model: str
    tier1: str
    data_dir: Path
    latest_picture: Path


def capture_settings(config: "Config") -> CaptureSettings:
    section, view = config.camera, config.view
    camera = Camera(section.kind, section.is_live, section.label, **section.model_dump())
    quota = round(config.clips.quota_gb * 1e9)
    return CaptureSettings(
        config.hive,
        camera,
        config.clips_dir,
        quota,
        view.build(),
        view.model,
        view.tier1,
        config.data_dir,
        config.latest_picture,
    )


class Order(NamedTuple):
    model: str
    started_at: str
    record_clip: bool
    views: Any
    """What the last capture gave, or None."""
    shown_in: str | None = None
    """The only view in which a cheaper `model` may count."""
    trying: str | None = None
    """A cheaper model to try beside the best one."""
    goes_on: bool = False
    """The next capture follows without a pause, so the camera stays open. Only the best model watches."""


class Capture(NamedTuple):
    measurement: Measurement
    clip: str | None
    views: Any
    """Plain JSON values, with the small pictures, the bee length and the entrance of each view."""
    moved: str | None = None
    """For the log: what has become of the camera since the last capture."""
    trial: Trial | None = None
    next_began: float | None = None
    """When, on the monotonic clock, if the next capture is already under way."""
