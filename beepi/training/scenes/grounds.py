"""The ground that a scene starts from."""

import cv2
import numpy as np

from beepi.training.scenes.material import Material, painted_out
from beepi.training.scenes.stage import (
    BEE,
    SIDE,
    Bee,
    Rng,
    Stage,
    any_heading,
    any_place,
    blurred,
    in_colour,
    log_uniform,
    placement,
    smooth_noise,
    tinted,
)
from beepi.training.stills import Still

_MIDDLE = complex(SIDE, SIDE) / 2


def scenery(rng: Rng, material: Material) -> Stage:
    ground = _surface(rng, material)
    for _ in range(rng.choice(3, p=[0.45, 0.35, 0.2])):
        edge = any_place(rng), any_heading(rng)
        corners = [edge[0] + edge[1] * 2 * SIDE * corner for corner in (-1, 1, 1 + 1j, -1 + 1j)]
        part = cv2.fillConvexPoly(np.zeros((SIDE, SIDE), np.uint8), _points(corners), (1,))
        cv2.copyTo(_surface(rng, material), part, ground)
        if rng.random() < 0.5:  # a gap between boards, or the entrance itself
            start, end = _points(corners[:2]).tolist()
            cv2.line(ground, start, end, [rng.uniform(5, 60)] * 3, int(rng.integers(1, 9)))
    return Stage.on(blurred(ground, rng.uniform(0.3, 0.8)))


def footage(rng: Rng, material: Material) -> Stage:
    """Real motion that is not bees: one frame of a clip against the median of others."""
    clip = material.clips[rng.integers(len(material.clips))]
    warp = _any_window(rng, clip[0], log_uniform(rng, 0.6, 2.5))
    frame, *others = (_warped(clip[i], warp) for i in rng.choice(len(clip), 4, replace=len(clip) < 4))
    a, b, c = others
    median = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    return Stage(frame.astype(np.float32), median.astype(np.float32))


def photograph(rng: Rng, still: Still) -> Stage:
    """A still with its own bees, which are painted out of a made-up background."""
    boxes = np.concatenate([still.bees, still.others])
    if not len(boxes):
        return Stage.on(_warped(still.image, _any_window(rng, still.image, 1)))
    centres = (boxes[:, 0] + boxes[:, 2] + 1j * (boxes[:, 1] + boxes[:, 3])) / 2 - (0.5 + 0.5j)
    focus = centres[rng.integers(len(centres))]
    turn = any_heading(rng) * BEE / still.bee_length * log_uniform(rng, 0.8, 1.55)
    stage = Stage.on(_warped(still.image, placement(focus, turn, _MIDDLE)))
    hole = np.zeros((SIDE, SIDE), np.float32)
    for index, (box, centre) in enumerate(zip(boxes, centres, strict=True)):
        place = _MIDDLE + turn * (centre - focus)
        if max(abs(place.real - _MIDDLE.real), abs(place.imag - _MIDDLE.imag)) > SIDE / 2:
            continue
        width, height = (box[2:] - box[:2]) * abs(turn)
        heading = turn / abs(turn) * (1 if width > height else 1j)
        bee = Bee(place, heading, 0.85 * max(width, height), 0.7 * min(width, height), False)
        if rng.random() < 0.2:
            stage.resting.append(bee)
            continue
        outline = (place.real, place.imag), (1.15 * width, 1.15 * height), float(np.angle(turn, deg=True))
        cv2.ellipse(hole, outline, (1,), cv2.FILLED)
        if index < len(still.bees):
            stage.bees.append(bee)
    stage.all_known = still.is_sparse
    if still.is_sparse:
        _add_decoys(rng, hole, stage)
    stage.background = painted_out(stage.frame, hole)
    if rng.random() < 0.4:  # where bees linger, the background holds a smear of those that stood there before
        step = any_heading(rng) * BEE * rng.uniform(0.2, 0.7)
        before = cv2.warpAffine(
            stage.frame, placement(0j, 1, step), (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT
        )
        share = blurred(hole, 2) * (0.55 + 0.3 * smooth_noise(rng, BEE)).clip(0, 1)
        stage.background = cv2.blendLinear(
            stage.background, blurred(before, rng.uniform(0, 3)), 1 - share, share
        )
    return stage


def _add_decoys(rng: Rng, hole: np.ndarray, stage: Stage) -> None:
    """Paint out other things too, or a smooth patch of background would give the bees away."""
    for _ in range(8):
        place = any_place(rng)
        if all(abs(place - bee.centre) > 2 * BEE for bee in stage.bees):
            outline = (place.real, place.imag), (BEE * rng.uniform(0.7, 1.4, 2)).tolist(), 0.0
            cv2.ellipse(hole, outline, (1,), cv2.FILLED)


def _surface(rng: Rng, material: Material) -> np.ndarray:
    if rng.random() < 0.45 or not material.grounds:
        return _board(rng)
    if material.clips and rng.random() < 0.12:
        image = material.clips[rng.integers(len(material.clips))][0]
    else:
        image = material.pick_ground(rng)
    surface = _warped(image, _any_window(rng, image, log_uniform(rng, 0.5, 3)))
    if rng.random() < 0.4:
        surface = tinted(surface, log_uniform(rng, 0.3, 1.2) * np.exp(rng.normal(0, 0.12, 3)))
    return surface


def _board(rng: Rng) -> np.ndarray:
    """Paint, plastic, card or bare wood, with grain and specks."""
    if rng.random() < 0.4:
        hsv = rng.uniform(6, 24), rng.uniform(30, 160), rng.uniform(50, 230)
    else:
        value = rng.uniform(150, 255) if rng.random() < 0.7 else rng.uniform(35, 150)
        hsv = rng.uniform(0, 180), 230 * rng.random() ** 3, value
    colour = cv2.cvtColor(np.array([[hsv]], np.uint8), cv2.COLOR_HSV2BGR)
    grain = smooth_noise(rng, log_uniform(rng, 3, 100), log_uniform(rng, 2, 12))
    shading = 1 + log_uniform(rng, 0.004, 0.2) * grain + 0.05 * smooth_noise(rng, 150)
    for _ in range(rng.integers(12)):
        cv2.circle(
            shading, _points([any_place(rng)])[0].tolist(), int(rng.integers(4)), (rng.uniform(0.3, 1),), -1
        )
    return tinted(in_colour(shading), colour[0, 0].astype(float)).clip(0, 255).astype(np.uint8)


def _any_window(rng: Rng, image: np.ndarray, zoom: float) -> np.ndarray:
    height, width = image.shape[:2]
    return placement(complex(width * rng.random(), height * rng.random()), zoom * any_heading(rng), _MIDDLE)


def _warped(image: np.ndarray, warp: np.ndarray) -> np.ndarray:
    return cv2.warpAffine(image, warp, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)


def _points(places: list[complex]) -> np.ndarray:
    return np.array([(place.real, place.imag) for place in places], np.int32)
