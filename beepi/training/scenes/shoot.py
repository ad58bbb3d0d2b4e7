"""Stage scenes, and cut labelled crops from them with the counter's own two tiers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from beepi.classifiers import InputSpec
from beepi.training.dataset import Examples
from beepi.training.long_steps import map_on_all_cores
from beepi.training.scenes import grounds, weather
from beepi.training.scenes.actors import add_actors
from beepi.training.scenes.camera import add_sensor_noise, film
from beepi.training.scenes.material import Material
from beepi.training.scenes.stage import BEE, SIDE, Bee, Rng, Stage, log_uniform
from beepi.vision.background import relight
from beepi.vision.crops import CROP_CENTRE, cut_crops
from beepi.vision.frame import Frame
from beepi.vision.levels import Levels, darkest_patch
from beepi.vision.shrink import Shrinker, Shrunk, cell_places
from beepi.vision.tier1 import cells_that_differ

CROPS_PER_JOB = 2000
MOST_POSITIVES = 18  # from one scene, or crowded stills would outweigh the rest
# A region is on a bee within this margin round its body, in bee lengths.
# A little further out it is left unlabelled.
ON_BEE_MARGIN, UNCLEAR = 0.18, 1.35


class Script(NamedTuple):
    """What kinds of scene to stage."""

    photographs: float = 0.3
    """The share of scenes whose bees were really there, and not pasted."""
    most_bees: int = 14
    weather: float = 1
    negatives: int = 20
    """At most this many from one scene."""


USUAL = Script()
PHOTOGRAPHS = Script(photographs=1)
CALM_PHOTOGRAPHS = Script(photographs=1, weather=0)
NO_BEES = Script(photographs=0, most_bees=0, weather=2, negatives=60)


def shoot(
    material: Material, spec: InputSpec, crops: int, seed: tuple[int, ...], script: Script = USUAL
) -> Iterator[Examples]:
    """Batches of examples; the same for a seed on any number of cores."""

    def job(index: int) -> Examples:
        rng = np.random.default_rng([*seed, index])
        wanted = min(CROPS_PER_JOB, crops - index * CROPS_PER_JOB)
        parts: list[Examples] = []
        while sum(part.size for part in parts) < wanted:
            parts.append(_examples(rng, stage_scene(rng, material, script), spec, script.negatives))
        return Examples.join(parts).take(slice(wanted))

    return map_on_all_cores(job, range(-(-crops // CROPS_PER_JOB)))


def stage_scene(rng: Rng, material: Material, script: Script) -> Stage:
    def maybe(disturbance: Callable[[Rng, Stage], None], chance: float) -> None:
        if rng.random() < chance * script.weather:
            disturbance(rng, stage)

    if not material.sprites or rng.random() < script.photographs:
        stage, pasted = grounds.photograph(rng, material.pick_still(rng)), 0
    else:
        filmed = material.clips and rng.random() < 0.08 * script.weather
        stage = grounds.footage(rng, material) if filmed else grounds.scenery(rng, material)
        pasted = int(rng.integers(script.most_bees + 1))
        maybe(weather.wind, 0.18)
        maybe(weather.plants, 0.12)
        maybe(weather.clouds, 0.08)
    if material.sprites:
        add_actors(rng, stage, material, pasted)
    maybe(weather.leaf_shade, 0.22)
    maybe(weather.sun_flecks, 0.08)
    maybe(weather.shake, 0.12)
    maybe(weather.rain, 0.05)
    maybe(weather.lettering, 0.05)
    return stage


def _examples(rng: Rng, stage: Stage, spec: InputSpec, most_negatives: int) -> Examples:
    shrinker = Shrinker((SIDE, SIDE), BEE, spec)
    shrunk, behind = (shrinker(Frame.from_bgr(image)) for image in film(rng, stage))
    if rng.random() < 0.3:
        add_sensor_noise(rng, shrunk)
    shrunk.level(levels := _levels(rng, shrunk))
    behind.level(levels)
    background = relight(behind.colour, shrunk.colour)
    cells = cells_that_differ(shrunk, background)
    regions = cell_places(cells) + CROP_CENTRE
    distance, places = _nearest_bees(regions, stage.bees)
    places[distance > 1] = np.nan
    unclear = (distance <= UNCLEAR) | (_nearest_bees(regions, stage.resting)[0] <= 1)
    negatives = rng.permutation(np.flatnonzero(~unclear))[: most_negatives * stage.all_known]
    kept = np.concatenate([rng.permutation(np.flatnonzero(distance <= 1))[:MOST_POSITIVES], negatives])
    labels = (distance[kept] > 1).astype(np.int64)
    return Examples(cut_crops(spec, shrunk, background, cells[kept]), labels, places[kept])


def _levels(rng: Rng, shrunk: Shrunk) -> Levels:
    """As the counter finds them, and astray: a real picture has more in it, uneven haze or black bars."""
    found = Levels.of(shrunk.grey, shrunk.chroma, darkest_patch([shrunk.grey]))
    black = found.black * (rng.uniform(0.3, 1) if rng.random() < 0.3 else 1)
    black -= rng.uniform(0, 0.1) * (found.white - found.black)
    white = black + (found.white - black) * log_uniform(rng, 0.85, 2 if rng.random() < 0.3 else 1.2)
    share = rng.uniform(0, 1.2) * (found.white - found.black) / (white - black)
    return Levels(black, white, (share * found.cast[0], share * found.cast[1]))


def _nearest_bees(regions: np.ndarray, bees: list[Bee]) -> tuple[np.ndarray, np.ndarray]:
    """Per region: the distance to the nearest bee, 1 at the edge of its margin, and that bee's place."""
    if not bees:
        return np.full(len(regions), np.inf), np.zeros((len(regions), 3), np.float32)
    centre, heading, length, width, measured = (np.array(field) for field in zip(*bees, strict=True))
    offset = (centre + 0.5 + 0.5j) / BEE - regions[:, None]
    turned = offset / heading
    along, across = (
        turned.real / (length / BEE / 2 + ON_BEE_MARGIN),
        turned.imag / (width / BEE / 2 + ON_BEE_MARGIN),
    )
    distance = np.hypot(along, across)
    rows, nearest = np.arange(len(regions)), distance.argmin(axis=1)
    log_length = np.where(measured, np.log(length / BEE), np.nan)[nearest]
    places = np.column_stack([offset[rows, nearest].real, offset[rows, nearest].imag, log_length])
    return distance[rows, nearest], places.astype(np.float32)
