"""Crops of other hives, made on the spot, for a network to keep its answers on."""

import numpy as np

from beepi.classifiers import InputSpec
from beepi.sources.simulated import BEE_LENGTH, SimulatedHive
from beepi.sources.simulated.routes import SLOT_BOTTOM
from beepi.training.dataset import Examples
from beepi.training.scenes.material import Material
from beepi.training.scenes.shoot import shoot
from beepi.training.stills import Still

SECONDS, FPS = 12, 1  # slow, so that no two stills are alike


def rehearsal_crops(spec: InputSpec, count: int, seed: int) -> np.ndarray:
    """Drawn bees, staged on the boards and under the shadows, weather and cameras of the first training."""
    hive, stills = SimulatedHive(SECONDS, FPS, 0), []
    with hive.open() as stream:
        for index, frame in enumerate(stream.frames):
            centres = [(pose.x, pose.y) * 2 for pose in hive.poses(index).values() if pose.y >= SLOT_BOTTOM]
            boxes = (np.reshape(centres, (-1, 4)) + BEE_LENGTH / 2 * np.array([-1, -1, 1, 1])).astype(int)
            stills.append(Still("simulated", frame.to_bgr(), boxes, boxes[:0]))
    return Examples.join(list(shoot(Material.of(stills, []), spec, count, (seed,)))).crops
