"""Everything that changes a picture and is not a bee."""

import cv2
import numpy as np

from beepi.training.scenes.stage import (
    BEE,
    SIDE,
    Rng,
    Stage,
    any_heading,
    any_place,
    blurred,
    in_colour,
    log_uniform,
    smooth_noise,
    tinted,
)

_X, _Y = np.meshgrid(*[np.arange(SIDE, dtype=np.float32)] * 2)


def wind(rng: Rng, stage: Stage) -> None:
    """The scenery sways, and the background has blurred over its positions."""
    grain, sway = BEE * log_uniform(rng, 1, 6), BEE * log_uniform(rng, 0.03, 0.45)
    x, y = (axis + sway * smooth_noise(rng, grain) for axis in (_X, _Y))
    stage.frame = cv2.remap(stage.frame, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    stage.background = blurred(stage.background, sway * rng.uniform(0, 0.4))


def clouds(rng: Rng, stage: Stage) -> None:
    """Patchy changes of light and hue, as from a drifting sky, ripples or grass that bends."""
    grain = BEE * log_uniform(rng, 0.3, 2)
    hue = log_uniform(rng, 0.04, 0.2) * (1 + rng.normal(0, 0.4, 3))
    stage.frame *= tinted(in_colour(smooth_noise(rng, grain, grain * log_uniform(rng, 0.3, 1))), hue, 1)


def shake(rng: Rng, stage: Stage) -> None:
    jolt = any_heading(rng) * BEE * log_uniform(rng, 0.03, 0.6)
    x, y = _X + np.float32(jolt.real), _Y + np.float32(jolt.imag)
    stage.background = cv2.remap(stage.background, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def leaf_shade(rng: Rng, stage: Stage) -> None:
    if rng.random() < 0.5:
        dapples = smooth_noise(rng, BEE * log_uniform(rng, 0.4, 3), BEE * log_uniform(rng, 0.4, 3))
        shade = (dapples > rng.uniform(-0.3, 1.6)).astype(np.float32)
    else:
        shade = _leaves(rng, int(rng.integers(8, 50)))
    if rng.random() < 0.3:  # deep shade, with flecks of sun
        shade = 1 - shade
    shade = 1 - blurred(shade, log_uniform(rng, 0.7, 5)) * np.float32(rng.uniform(0.1, 0.65))
    stage.frame *= in_colour(shade)
    if rng.random() < 0.8:
        moved = np.roll(
            shade, np.rint(rng.normal(0, BEE * log_uniform(rng, 0.05, 0.8), 2)).astype(int), (0, 1)
        )
        stage.background *= in_colour(blurred(moved, rng.uniform(0, 3)))


def sun_flecks(rng: Rng, stage: Stage) -> None:
    """Gaps in a deep shade open and close. Like bees, they are lighter than dark ground."""
    shade = (smooth_noise(rng, BEE * log_uniform(rng, 3, 8)) > -0.7).astype(np.float32)
    depth, softness = np.float32(rng.uniform(0.3, 0.92)), log_uniform(rng, 1.5, 5)
    for image in (stage.frame, stage.background):
        gaps = np.ones((SIDE, SIDE), np.float32)
        for _ in range(rng.integers(15, 50) if image is stage.frame else rng.integers(15)):
            size = BEE * log_uniform(rng, 0.3, 1.5)
            outline = _point(any_place(rng)), (size, size * rng.uniform(0.3, 1)), rng.uniform(0, 180)
            cv2.ellipse(gaps, outline, (rng.uniform(0, 0.8),), cv2.FILLED)
        image *= in_colour(1 - depth * blurred(shade * gaps, softness))


def plants(rng: Rng, stage: Stage) -> None:
    """Leaves and blades that sway in front of the ground, showing it through their gaps."""
    cover = blurred(_leaves(rng, int(log_uniform(rng, 3, 90))), log_uniform(rng, 0.4, 2))
    green = log_uniform(rng, 35, 240) * np.array([rng.uniform(0.2, 0.85), 1, rng.uniform(0.45, 0.95)])
    foliage = tinted(in_colour(1 + 0.2 * smooth_noise(rng, log_uniform(rng, 6, 40))), green)
    stage.frame = cv2.blendLinear(stage.frame, foliage, 1 - cover, cover)
    moved = np.roll(cover, np.rint(rng.normal(0, BEE * log_uniform(rng, 0.1, 1), 2)).astype(int), (0, 1))
    stage.background = cv2.blendLinear(stage.background, foliage, 1 - moved, moved)


def rain(rng: Rng, stage: Stage) -> None:
    """Streaks, glints and snow are pale; a drop that lands leaves a round dark spot."""
    pale, wet = np.zeros((2, SIDE, SIDE), np.float32)
    fall = any_heading(rng) * BEE * log_uniform(rng, 0.05, 4)
    for _ in range(rng.integers(5, 30)):
        start = any_place(rng)
        cv2.line(pale, _point(start), _point(start + fall), (rng.uniform(0.2, 0.9),), int(rng.integers(1, 8)))
    for _ in range(rng.integers(8)):
        cv2.circle(wet, _point(any_place(rng)), int(rng.integers(2, 8)), (rng.uniform(0.1, 0.4),), cv2.FILLED)
    stage.frame *= in_colour(1 - blurred(wet, 1))
    stage.frame += (235 - stage.frame) * in_colour(blurred(pale, rng.uniform(0.5, 2.5)))


def lettering(rng: Rng, stage: Stage) -> None:
    """A clock that the camera burns into the picture."""
    corner, size, ink = (
        _point(any_place(rng) - 3 * BEE),
        log_uniform(rng, 0.3, 1.3),
        [255.0 * (rng.random() < 0.7)] * 3,
    )
    font, weight = int(rng.integers(3)), int(rng.integers(1, 3))
    for image in (stage.frame, stage.background):
        text = np.zeros((SIDE, SIDE), np.uint8)
        cv2.putText(
            text,
            "{:02}:{:02}:{:02}.{:02}".format(*rng.integers(100, size=4)),
            corner,
            font,
            size,
            (255,),
            weight,
        )
        image[text > 127] = ink


def _leaves(rng: Rng, count: int) -> np.ndarray:
    canvas = np.zeros((SIDE, SIDE), np.float32)
    length, slimness = BEE * log_uniform(rng, 1.3, 7), log_uniform(rng, 0.04, 0.5)
    lean, spread = rng.uniform(0, 180), log_uniform(rng, 8, 90)
    for _ in range(count):
        size = length * log_uniform(rng, 0.6, 1.5)
        cv2.ellipse(
            canvas, (_point(any_place(rng)), (size, size * slimness), rng.normal(lean, spread)), (1,), -1
        )
    return canvas


def _point(place: complex) -> tuple[int, int]:
    return round(place.real), round(place.imag)
