"""The simulated hive as a source, and the counts that a perfect counter would give."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import cv2
import numpy as np

from beepi.sources.base import Stream
from beepi.sources.simulated.painting import paint_bee, paint_board, paint_shadow
from beepi.sources.simulated.routes import BEE_LENGTH, HEIGHT, SLOT_BOTTOM, WIDTH, Pose, plan_routes
from beepi.vision.frame import Frame
from beepi.vision.results import Passage

_MOTION_SPEED = 2.4  # bee lengths a second: a tenth of a length per 1/24 s
_NOISE_PATTERNS = 5


@dataclass(frozen=True)
class Truth:
    frames: int
    motions: int
    passages: list[Passage]


class SimulatedHive:
    """The same seed gives the same frames, each time it is opened."""

    name = "simulated"

    def __init__(self, seconds: float = 10, fps: float = 24, seed: int = 0) -> None:
        self._fps = fps
        self._frame_count = max(1, round(seconds * fps))
        self._routes = plan_routes(seconds, np.random.default_rng(seed))

    @contextmanager
    def open(self) -> Iterator[Stream]:
        yield Stream(self._frames(), (WIDTH, HEIGHT), self._fps, expected_frames=self._frame_count)

    def truth(self) -> Truth:
        """A bee counts as in view while its centre is."""
        motions, passages = 0, []
        before = self.poses(-1)
        for index in range(self._frame_count):
            poses = self.poses(index)
            for bee, pose in poses.items():
                last = before.get(bee, pose)
                speed = math.dist(pose[:2], last[:2]) * self._fps / (BEE_LENGTH * self._routes[bee].scale)
                motions += _in_view(pose) and (not _in_view(last) or speed >= _MOTION_SPEED)
                if index and _inside(pose) != _inside(last):
                    passages.append(Passage(index, pose.x, pose.y, "in" if _inside(pose) else "out"))
            before = poses
        return Truth(self._frame_count, motions, passages)

    def poses(self, index: int) -> dict[int, Pose]:
        return {bee: pose for bee, route in enumerate(self._routes) if (pose := route.at(index / self._fps))}

    def _frames(self) -> Iterator[Frame]:
        rng = np.random.default_rng(0)  # other bees, but the same hive and the same view
        board = paint_board(rng)
        noise = rng.integers(0, 5, (_NOISE_PATTERNS, HEIGHT, WIDTH, 3), np.uint8)
        for index in range(self._frame_count):
            image = board.copy()
            low_to_high = sorted(self.poses(index).items(), key=lambda bee: bee[1].altitude)
            for paint in (paint_shadow, paint_bee):
                for bee, pose in low_to_high:
                    paint(image, pose, self._routes[bee].scale)
            yield Frame.from_bgr(cv2.add(image, noise[index % _NOISE_PATTERNS]), index / self._fps)


def _inside(pose: Pose) -> bool:
    return pose.y < SLOT_BOTTOM


def _in_view(pose: Pose) -> bool:
    return 0 <= pose.x < WIDTH and SLOT_BOTTOM <= pose.y < HEIGHT


def tiled_images(size: tuple[int, int], bee_length: float, seconds: float) -> Iterator[np.ndarray]:
    """BGR at 24 fps. Copies of the hive fill the picture, so the number of bees follows its area."""
    width, height = size
    zoom = bee_length / BEE_LENGTH
    with SimulatedHive(seconds).open() as stream:
        for frame in stream.frames:
            tile = cv2.resize(frame.to_bgr(), None, fx=zoom, fy=zoom)[:height, :width]
            missing_rows, missing_columns = height - tile.shape[0], width - tile.shape[1]
            yield cv2.copyMakeBorder(tile, 0, missing_rows, 0, missing_columns, cv2.BORDER_WRAP)
