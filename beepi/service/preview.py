"""What aiming shows: a picture, and a short count to play back. Both run in a child process."""

import base64
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from beepi.counting.analyser import Analyser, BeeLength, as_estimated
from beepi.counting.outputs import Outputs, Spool
from beepi.errors import SourceError
from beepi.service.cameras import ObservedSource, make_source
from beepi.service.orders import Camera
from beepi.sources.base import Source
from beepi.vision.frame import Frame
from beepi.vision.results import Counts, Passage, Sighting
from beepi.vision.sight import Cause, Sight, explain
from beepi.vision.view import Entrance, View

SECONDS = 4
_SETTLING_SECONDS, _LOOK_SECONDS = 3, 0.3
_STILL_SIDE, _STILL_BYTES = 1280, 60_000
_PLAYBACK_SIDE, _PLAYBACK_BYTES, _PLAYBACK_FPS = 640, 180_000, 6
_MARKS_PER_FRAME = 100
_QUALITIES = 80, 60, 40, 25


def take_picture(camera: Camera) -> dict[str, Any]:
    with make_source(replace(camera, seconds=_SETTLING_SECONDS)).open() as stream:
        due = -math.inf
        for frame in stream.frames:  # until the exposure has settled, if it does
            if frame.time >= due:
                due, sight = frame.time + _LOOK_SECONDS, Sight()
                sight.add(frame)
                image = _shrunk(frame, _STILL_SIDE)
                if not sight.verdict():
                    break
    return _still(image, stream.size, sight.verdict())


def try_count(camera: Camera, view: View, model: str, tier1: str) -> dict[str, Any]:
    """Measures bees and then counts, as the service does, so that no footage has to be held."""
    analyser, camera = Analyser(view, model, tier1), replace(camera, seconds=SECONDS)
    first = _Samples(_STILL_SIDE, math.inf)
    size, estimate = analyser.estimate(ObservedSource(make_source(camera), first.offer), end_in_dark=True)
    still = _still(first.kept[0][2], size)

    length = BeeLength(view.bee_length, "given") if view.bee_length else as_estimated(estimate)
    scale = min(1, max(analyser.scale_needed(length.pixels), _PLAYBACK_SIDE / max(size)))
    footage, seen = _Samples(_PLAYBACK_SIDE, 1 / _PLAYBACK_FPS), _Seen()
    watched = ObservedSource(make_source(camera, scale), footage.offer)
    record = analyser.analyse(watched, seen, length=length, end_in_dark=True)
    if record.status in ("dark", "blind"):
        return still | {"unseen": _sentence(explain("dark") if record.status == "dark" else record.reason)}
    if record.motions is None:
        raise SourceError(record.reason)
    pictures = _compressed([image for _, _, image in footage.kept], _PLAYBACK_BYTES)
    frames = [
        {"index": index, "time": time, "picture": picture, "marks": _marks(seen.sightings[index])}
        for (index, time, _), picture in zip(footage.kept, pictures, strict=True)
    ]
    keys = "seconds", "fps", "motions", "moving_bees", "bees_in", "bees_out", "dropped_frames", "reason"
    return still | {
        "estimate": estimate.length and float(estimate.length),
        "count": {key: getattr(record, key) for key in keys},
        "frames": frames,
        "passages": [[int(p.frame), round(p.x), round(p.y), p.direction] for p in seen.crossings],
        "found": [] if view.entrance else [[[o.x0, o.y0], [o.x1, o.y1]] for o in seen.openings],
    }


@dataclass
class _Samples:
    """A small copy of a frame at each interval, with its number and time."""

    side: int
    interval: float
    kept: list[tuple[int, float, np.ndarray]] = field(default_factory=list)

    def offer(self, index: int, frame: Frame) -> None:
        if not self.kept or frame.time >= self.kept[-1][1] + 0.9 * self.interval:
            self.kept.append((index, round(float(frame.time), 3), _shrunk(frame, self.side)))


@dataclass(frozen=True)
class _Seen(Outputs):
    """Keeps what the counter saw, in place of writing it to files."""

    sightings: list[list[Sighting]] = field(default_factory=list)
    crossings: list[Passage] = field(default_factory=list)
    openings: list[Entrance] = field(default_factory=list)

    @property
    def need_sightings(self) -> bool:
        return True

    def write(
        self, source: Source, view: View, spool: Spool, counts: Counts, progress: Callable[[int], None]
    ) -> None:
        self.sightings.extend(spool)
        self.crossings.extend(counts.passages or [])
        self.openings.extend(counts.openings)


def _marks(sightings: list[Sighting]) -> list[tuple[int, int, int, str]]:
    bees_first = sorted(sightings, key=lambda seen: seen.state == "rejected")[:_MARKS_PER_FRAME]
    return [(round(seen.x), round(seen.y), round(seen.length), seen.state) for seen in bees_first]


def _still(image: np.ndarray, size: tuple[int, int], cause: Cause | None = None) -> dict[str, Any]:
    unseen = cause and _sentence(explain(cause))
    return {"size": size, "unseen": unseen, "picture": next(_compressed([image], _STILL_BYTES))}


def _sentence(reason: str | None) -> str | None:
    return reason and f"{reason[0].upper()}{reason[1:]}."


def _shrunk(frame: Frame, side: int) -> np.ndarray:
    scale = min(1, side / max(frame.size))
    width, height = (max(1, round(length * scale)) for length in frame.size)
    return frame.to_bgr((width, height))


def _compressed(images: list[np.ndarray], budget: int) -> Iterator[str]:
    """WebP in base64. Quality gives way first, and then size, until each picture fits its share."""
    step = 0
    for image in images:
        while True:
            level = min(step, len(_QUALITIES) - 1)
            scale = 0.8 ** (step - level)
            size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
            small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
            data = cv2.imencode(".webp", small, [cv2.IMWRITE_WEBP_QUALITY, _QUALITIES[level]])[1]
            if len(data) <= budget / len(images):
                break
            step += 1
        yield base64.b64encode(data.tobytes()).decode()
