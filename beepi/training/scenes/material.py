"""What scenes are made of: stills, the bees cut from them, and clips without bees."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from beepi.errors import DataError
from beepi.sources.folders import find_clips
from beepi.sources.video_file import VideoFile
from beepi.training.scenes.sprites import Sprite, cut_sprites
from beepi.training.scenes.stage import blurred, in_colour
from beepi.training.stills import Still

BACKGROUNDS_FOLDER = "backgrounds"
_FRAMES_PER_CLIP, _FRAME_STEP, _CLIP_WIDTH = 12, 4, 800


@dataclass(frozen=True)
class Material:
    stills: list[Still]
    sprites: list[Sprite]
    clips: list[np.ndarray]
    """A stack of frames from each clip without bees."""
    grounds: list[tuple[str, np.ndarray]]
    """Stills with their bees painted out, by source. A bee left in would be taught as no bee."""

    @classmethod
    def of(cls, stills: list[Still], clips: list[np.ndarray]) -> "Material":
        grounds = [(still.source, _without_bees(still)) for still in stills if still.is_sparse]
        return cls(stills, [sprite for still in stills for sprite in cut_sprites(still)], clips, grounds)

    def pick_still(self, rng: np.random.Generator) -> Still:
        return self.stills[np.searchsorted(self._still_odds, rng.random())]

    def pick_sprite(self, rng: np.random.Generator) -> Sprite:
        return self.sprites[np.searchsorted(self._sprite_odds, rng.random())]

    def pick_ground(self, rng: np.random.Generator) -> np.ndarray:
        return self.grounds[np.searchsorted(self._ground_odds, rng.random())][1]

    @cached_property
    def _ground_odds(self) -> np.ndarray:
        return _evened_odds([source for source, _ in self.grounds], 0.7)

    @cached_property
    def _still_odds(self) -> np.ndarray:
        return _evened_odds([still.source for still in self.stills], 0.7)

    @cached_property
    def _sprite_odds(self) -> np.ndarray:
        return _evened_odds([sprite.source for sprite in self.sprites], 0.5)


def _without_bees(still: Still) -> np.ndarray:
    hole = np.zeros(still.image.shape[:2], np.float32)
    for box in np.concatenate([still.bees, still.others]):
        margin = (box[2:] - box[:2]).max() // 6
        cv2.rectangle(hole, (box[:2] - margin).tolist(), (box[2:] + margin).tolist(), (1,), cv2.FILLED)
    return painted_out(still.image.astype(np.float32), hole).clip(0, 255).astype(np.uint8)


def painted_out(image: np.ndarray, hole: np.ndarray) -> np.ndarray:
    known = in_colour(1 - hole)
    small, weight = (
        cv2.resize(part, None, None, 0.25, 0.25, cv2.INTER_AREA) for part in (image * known, known)
    )
    fill = (blurred(small, 1) + 1e-3 * blurred(small, 5)) / (
        blurred(weight, 1) + 1e-3 * blurred(weight, 5) + 1e-9
    )
    return cv2.blendLinear(image, cv2.resize(fill, hole.shape[::-1]), 1 - hole, hole)


def _evened_odds(sources: Sequence[str], evenness: float) -> np.ndarray:
    """Cumulative odds that keep one large source from drowning the small ones."""
    sizes = Counter(sources)
    odds = np.cumsum([sizes[source] ** -evenness for source in sources])
    return odds / odds[-1]


def read_background_clips(folder: Path) -> list[np.ndarray]:
    """Only from a `backgrounds` folder: any other clip may show bees, or be scored."""
    backgrounds = folder / BACKGROUNDS_FOLDER
    return [_read_clip(path) for path in find_clips([backgrounds])[0]] if backgrounds.is_dir() else []


def _read_clip(path: Path) -> np.ndarray:
    with VideoFile(path).open() as clip:
        frames = [
            frame.to_bgr((_CLIP_WIDTH, _CLIP_WIDTH * frame.size[1] // frame.size[0]))
            for frame in islice(clip.frames, 0, _FRAMES_PER_CLIP * _FRAME_STEP, _FRAME_STEP)
        ]
    if len(frames) < 3:
        raise DataError(f"{path}: too short to serve as a background")
    return np.stack(frames)
