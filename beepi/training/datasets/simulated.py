"""Crops of the simulated hive, for trying training without data."""

from collections.abc import Iterator

import numpy as np

from beepi.classifiers import InputSpec
from beepi.classifiers.interface import BEE_CLASSES
from beepi.sources.simulated import BEE_LENGTH, SimulatedHive
from beepi.sources.simulated.routes import SLOT_BOTTOM
from beepi.training.dataset import Dataset, Examples
from beepi.training.interface import TrainingSettings
from beepi.vision.crops import CROP_CENTRE, cut_crops
from beepi.vision.shrink import CELLS_PER_BEE, Shrinker, cell_places, level_together
from beepi.vision.tier1 import cells_that_differ

DEFAULT_CROPS = 2000
SECONDS, FPS = 12, 1  # slow, so that no two frames are alike
ON_BEE, CLEAR_OF_BEES = 0.45, 0.75  # in bee lengths
RANDOM_CELLS = 12
ORIGIN = (
    "Simulated crops of a drawn hive, with other hives for each split. The figures show that training "
    "works, and say nothing about accuracy on bees."
)


def simulated_dataset(spec: InputSpec, settings: TrainingSettings) -> Dataset:
    def examples(split: int, count: int) -> Examples:
        rng = np.random.default_rng([settings.seed, split])
        parts: list[Examples] = []
        while sum(part.size for part in parts) < count:
            parts.extend(_film_a_hive(rng, spec))
        return Examples.join(parts).take(slice(count))

    crops = settings.crops or DEFAULT_CROPS
    splits = examples(0, crops), examples(1, crops // 4), examples(2, crops // 4)
    return Dataset(spec, BEE_CLASSES, *splits, ORIGIN, name="simulated", simulated=True)


def _film_a_hive(rng: np.random.Generator, spec: InputSpec) -> Iterator[Examples]:
    hive = SimulatedHive(SECONDS, FPS, int(rng.integers(1 << 32)))
    with hive.open() as stream:
        shrinker = Shrinker(stream.size, BEE_LENGTH, spec)
        frames = [shrinker(frame) for frame in stream.frames]
    level_together(frames)
    background = np.median([frame.colour for frame in frames], axis=0).astype(np.uint8)
    grid = background.shape[1::-1]
    for index, shrunk in enumerate(frames):
        poses = [pose for pose in hive.poses(index).values() if pose.y >= SLOT_BOTTOM]
        bees = np.array([complex(pose.x, pose.y) for pose in poses]) / BEE_LENGTH
        on_bees = (np.column_stack([bees.real, bees.imag]) * CELLS_PER_BEE).astype(int)
        cells = np.concatenate(
            [
                cells_that_differ(shrunk, background),
                on_bees[(on_bees < grid).all(axis=1)],
                rng.integers(grid, size=(RANDOM_CELLS, 2)),
            ]
        )
        offsets = bees - (cell_places(cells) + CROP_CENTRE)[:, None]
        offset = offsets[np.arange(len(cells)), np.abs(offsets).argmin(axis=1)]
        no_bee = np.abs(offset) > CLEAR_OF_BEES
        places = np.column_stack([offset.real, offset.imag, np.zeros(len(cells))]).astype(np.float32)
        places[no_bee] = np.nan
        kept = rng.permutation(np.flatnonzero(no_bee | (np.abs(offset) < ON_BEE)))
        yield Examples(cut_crops(spec, shrunk, background, cells), no_bee.astype(np.int64), places).take(kept)
