"""What aiming shows: a picture, and a short count to play back. Both run in a child process."""

import base64
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import cv2
import numpy as np

from beepi.counting.analyser import Analyser, BeeLength, as_estimated
from beepi.counting.outputs import Outputs, Spool
from beepi.errors import SourceError
from beepi.service.cameras import make_source
from beepi.service.orders import Camera
from beepi.sources.base import Source, Stream, Tapped
from beepi.vision.frame import Frame
from beepi.vision.results import Counts, Passage, Sighting
from beepi.vision.sight import Sight, explain
from beepi.vision.view import Entrance, View

SECONDS = 4
_SETTLING_SECONDS, _LOOK_SECONDS = 3, 0.3
_STILL_SIDE, _STILL_BYTES = 1280, 60_000
_PLAYBACK_SIDE, _PLAYBACK_BYTES, _PLAYBACK_FPS = 640, 180_000, 6
_MARKS_PER_FRAME = 100
_QUALITIES = 80, 60, 40, 25


def take_picture(camera: Camera) -> dict[str, Any]:
    """The last of a few seconds, since many cameras start white and take two to settle."""
    with make_source(replace(camera, seconds=_SETTLING_SECONDS)).open() as stream:
        due = -math.inf
        for frame in stream.frames:
            if frame.time >= due:
                due, sight = frame.time + _LOOK_SECONDS, Sight()
                sight.add(frame)
                image = frame.to_bgr_within(_STILL_SIDE)
    cause = sight.verdict()
    picture = next(_compressed([image], _STILL_BYTES))
    return {"size": stream.size, "unseen": cause and _sentence(explain(cause)), "picture": picture}


def try_count(camera: Camera, view: View, model: str, tier1: str) -> dict[str, Any]:
    """Measures bees and then counts, as the service does, so that no footage has to be held."""
    analyser, camera = Analyser(view, model, tier1), replace(camera, seconds=SECONDS)
    size, estimate = analyser.estimate(make_source(camera), end_in_dark=True)
    length = BeeLength(view.bee_length, "given") if view.bee_length else as_estimated(estimate)
    scale = min(1, max(analyser.scale_needed(length.pixels), _PLAYBACK_SIDE / max(size)))
    footage, seen = _Samples(), _Seen()
    watched = Tapped(make_source(camera, scale), footage.tap)
    record = analyser.analyse(watched, seen, length=length, end_in_dark=True)
    if record.status in ("dark", "blind"):
        reason = explain("dark") if record.status == "dark" else record.reason
        return {"size": size, "unseen": _sentence(reason)}
    if record.motions is None:
        raise SourceError(record.reason)
    pictures = _compressed([image for _, _, image in footage.kept], _PLAYBACK_BYTES)
    frames = [
        {"index": index, "time": time, "picture": picture, "marks": _marks(seen.sightings[index])}
        for (index, time, _), picture in zip(footage.kept, pictures, strict=True)
    ]
    keys = "seconds", "fps", "motions", "moving_bees", "bees_in", "bees_out", "dropped_frames", "reason"
    return {
        "size": size,
        "bee_length": record.bee_length,
        "estimate": estimate.length and float(estimate.length),
        "count": {key: getattr(record, key) for key in keys},
        "frames": frames,
        "passages": [[int(p.frame), round(p.x), round(p.y), p.direction] for p in seen.crossings],
        "found": [] if view.entrance else [[[o.x0, o.y0], [o.x1, o.y1]] for o in seen.openings],
    }


@dataclass
class _Samples:
    """A small copy of a frame for each moment of the playback, with its number and time."""

    kept: list[tuple[int, float, np.ndarray]] = field(default_factory=list)

    @contextmanager
    def tap(self, stream: Stream) -> Iterator[None]:
        stream.frames = map(self._offer, count(), stream.frames)
        yield

    def _offer(self, index: int, frame: Frame) -> Frame:
        if not self.kept or frame.time >= self.kept[-1][1] + 0.9 / _PLAYBACK_FPS:
            self.kept.append((index, round(float(frame.time), 3), frame.to_bgr_within(_PLAYBACK_SIDE)))
        return frame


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


def _sentence(reason: str | None) -> str | None:
    return reason and f"{reason[0].upper()}{reason[1:]}."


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
