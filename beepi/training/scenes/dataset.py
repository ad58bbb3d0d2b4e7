"""A data set from stills with boxes."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from beepi.classifiers import InputSpec
from beepi.classifiers.interface import BEE_CLASSES
from beepi.errors import DataError
from beepi.training.dataset import Dataset, Examples
from beepi.training.interface import TrainingSettings
from beepi.training.long_steps import tracked
from beepi.training.scenes.material import Material, read_background_clips
from beepi.training.scenes.shoot import CALM_PHOTOGRAPHS, NO_BEES, PHOTOGRAPHS, USUAL, Script, shoot
from beepi.training.stills import Still, held_apart, read_stills

DEFAULT_CROPS = 300_000
MOST_HELD_OUT_CROPS = 20_000
HELD_OUT_STILLS = 0.05  # for testing, and as many again for validation

log = logging.getLogger(__name__)


def staged_dataset(folder: Path, spec: InputSpec, settings: TrainingSettings) -> Dataset:
    clips = read_background_clips(folder)
    training, testing, validation = (
        Material.of(part, clips) for part in _split(read_stills(folder), settings)
    )
    log.info("%d stills for training, with %d bees cut out", len(training.stills), len(training.sprites))
    crops = settings.crops or DEFAULT_CROPS
    few = min(crops // 5, MOST_HELD_OUT_CROPS)

    def staged(
        title: str, material: Material, count: int, script: Script, keep: Callable = lambda x: x
    ) -> Examples:
        parts = shoot(material, spec, count, (settings.seed, *title.encode()), script)
        return Examples.join([keep(part) for part in tracked(parts, title, count, lambda part: part.size)])

    def mine(is_hard: Callable[[np.ndarray], np.ndarray]) -> Examples:
        return staged(
            "hard negatives", training, crops // 2, NO_BEES, lambda part: part.take(is_hard(part.crops))
        )

    held_out = f"the stills of {', '.join(settings.hold_out)}" if settings.hold_out else "held-out stills"
    return Dataset(
        spec,
        BEE_CLASSES,
        staged("training crops", training, crops, USUAL),
        staged("testing crops", testing, few, USUAL),
        staged("validation crops", validation, few, PHOTOGRAPHS),
        f"Scenes staged from stills. Validation is on {held_out}: real bees where they stood, against a "
        "made-up background, with shadows and weather added.",
        mine if training.sprites else None,
        lambda title, count: staged(title, training, count, USUAL),
        partial(staged, "photographs", training, few, CALM_PHOTOGRAPHS),
    )


def _split(stills: list[Still], settings: TrainingSettings) -> tuple[list[Still], list[Still], list[Still]]:
    validation, rest = held_apart(stills, settings.hold_out)
    rest = [rest[index] for index in np.random.default_rng(settings.seed).permutation(len(rest))]
    few = max(1, round(HELD_OUT_STILLS * len(rest)))
    if not validation:
        validation, rest = rest[:few], rest[few:]
    parts = rest[few:], rest[:few], validation
    if not all(any(len(still.bees) for still in part) for part in parts):
        raise DataError("too few stills with bees to make training, testing and validation splits")
    return parts
