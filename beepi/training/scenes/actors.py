"""Put real bees on the stage, with their shadows and the ghosts that they leave in a background."""

from typing import NamedTuple

import cv2
import numpy as np

from beepi.training.scenes import sprites
from beepi.training.scenes.material import Material
from beepi.training.scenes.stage import (
    BEE,
    SIDE,
    Bee,
    Rng,
    Stage,
    any_heading,
    any_place,
    blurred,
    log_uniform,
    placement,
)

_SPRITE_CENTRE = complex(sprites.SIDE, sprites.SIDE) / 2
_BODY_WIDTH = 0.42
_LEAST_CONTRAST = 0.12
_WARMTH = np.array([-1.3, 0, 0.6])


class _Sun(NamedTuple):
    left: np.ndarray
    """The share of each colour that a shadow leaves."""
    softness: float
    bounce: float
    """How much of a shadow's light has come off the ground, which deepens the ground's own colour."""

    @classmethod
    def any(cls, rng: Rng) -> "_Sun":
        # The sky, which lights a shadow, is bluer than the sun.
        left = (0.3 + 0.55 * rng.beta(2, 2.4)) ** (1 + rng.uniform(-0.05, 0.18) * _WARMTH)
        return cls(left, log_uniform(rng, 0.2, 1.6), rng.uniform(0, 1.2) if rng.random() < 0.6 else 0)


def _cast_shadow(rng: Rng, stage: Stage, material: Material, sun: _Sun) -> None:
    length = BEE * log_uniform(rng, 0.7, 1.4 if rng.random() < 0.85 else 2.6)
    shape = _posed(rng, _figure(rng, material, flying=rng.random() < 0.75), length)
    shape = blurred(_smeared(rng, shape), sun.softness * log_uniform(rng, 0.6, 2))
    _shade(stage.frame, shape, any_place(rng), sun)


def add_actors(rng: Rng, stage: Stage, material: Material, bees: int) -> None:
    sun = _Sun.any(rng) if rng.random() < 0.65 else None
    if sun:
        for _ in range(rng.integers(6, 22)):
            _cast_shadow(rng, stage, material, sun)
    for _ in range(rng.integers(4)):  # a bee that has left, and is still in the background
        ghost = _posed(rng, _figure(rng, material, flying=False), BEE * log_uniform(rng, 0.8, 1.3))
        _paste(stage.background, ghost, any_place(rng))
    for _ in range(rng.integers(3)):  # ants and midges
        insect = _posed(rng, _figure(rng, material, rng.random() < 0.5), BEE * rng.uniform(0.15, 0.38))
        _paste(stage.frame, insect, any_place(rng))
    exposure = log_uniform(rng, 0.1, 0.36) * (0.5 * np.percentile(stage.frame[::8, ::8], 90) + 100)
    usual = BEE * log_uniform(rng, 0.68, 1.45)  # a ruler held a little off
    heap = any_place(rng) if bees and rng.random() < 0.3 else None
    if heap is not None:
        _add_heap(rng, stage, material, exposure, usual, heap)
    for _ in range(bees):
        near = heap is not None and rng.random() < 0.7
        place = (heap or 0) + complex(*rng.normal(0, 1.3 * usual, 2)) if near else any_place(rng)
        _add_bee(rng, stage, material, exposure, sun, usual, place)


def _add_heap(
    rng: Rng, stage: Stage, material: Material, exposure: float, length: float, at: complex
) -> None:
    """A crowd. Some of it has sat still, and the rest has left a dark smear in the background."""
    for _ in range(rng.integers(4, 16)):
        place, heading = at + complex(*rng.normal(0, length, 2)), any_heading(rng)
        posed = _posed(rng, _figure(rng, material, False, exposure), length, heading)
        if rng.random() < 0.35:
            _paste(stage.frame, posed, place)
            stage.resting.append(Bee(place, heading, length, _BODY_WIDTH * length))
        else:
            posed = blurred(posed, rng.uniform(0.5, 3)) * np.float32(rng.uniform(0.4, 1))
        _paste(stage.background, posed, place)


def _add_bee(
    rng: Rng,
    stage: Stage,
    material: Material,
    exposure: float,
    sun: _Sun | None,
    usual: float,
    place: complex,
) -> None:
    length = usual * (
        log_uniform(rng, 1.4, 3.3) if rng.random() < 0.1 else max(np.exp(rng.normal(0, 0.17)), 0.65)
    )
    heading = any_heading(rng)
    if stage.bees and rng.random() < 0.4:
        place = stage.bees[-1].centre + any_heading(rng) * BEE * rng.uniform(0.45, 1.1)
    if any(abs(place - bee.centre) < 0.4 * max(length, bee.length) for bee in stage.bees):
        return
    flying = length > 1.5 * usual or rng.random() < 0.5
    figure = _figure(rng, material, flying, exposure * log_uniform(rng, 0.7, 1.4))
    if rng.random() < 0.12:  # seen from the front or from behind, as when it hovers
        figure = cv2.warpAffine(figure, _foreshortening(rng.uniform(0.55, 0.8)), figure.shape[:2])
    bee = Bee(place, heading, length, _BODY_WIDTH * length)
    if not flying and rng.random() < 0.25:
        figure, bee = _half_hidden(rng, figure, bee)
    posed = _posed(rng, figure, length, heading)
    if flying:
        posed = blurred(_smeared(rng, posed), length / BEE * log_uniform(rng, 0.25, 1.3))
        if rng.random() < 0.1:  # so fast that the ground shows through
            posed = blurred(posed, rng.uniform(1, 2.5)) * np.float32(rng.uniform(0.4, 0.8))
    else:
        under = sun or _Sun(np.full(3, rng.uniform(0.6, 1)), 0, 0)
        away = any_heading(rng) * length * rng.uniform(0, 0.3)
        _shade(stage.frame, blurred(posed, rng.uniform(0.5, 3)), place + away, under)
        if rng.random() < 0.3:  # it rested until a moment ago
            before = blurred(posed, rng.uniform(0, 2)) * np.float32(min(rng.uniform(0.5, 1.5), 1))
            _paste(stage.background, before, place - any_heading(rng) * length * rng.uniform(0.15, 0.7))
    if _contrast(stage.frame, posed, place) < _LEAST_CONTRAST:
        return  # nobody could see it, and to label it would teach the network to guess
    _paste(stage.frame, posed, place)
    if max(abs(place.real - SIDE / 2), abs(place.imag - SIDE / 2)) < SIDE / 2 + 0.2 * length:
        stage.bees.append(bee)


def _figure(rng: Rng, material: Material, flying: bool, brightness: float = 50) -> np.ndarray:
    sprite = material.pick_sprite(rng)
    mean, darkest = sprite.body_colours
    glare, contrast = rng.uniform(0, 0.8) * darkest, rng.uniform(0.35 if flying else 0.7, 1.2)
    gain = np.exp(rng.uniform(-0.15, 0.3) * _WARMTH) * brightness / (mean.mean() - glare + 1)
    recolour = np.diag([*gain * contrast, 1])
    # Hair and folded wings can lay a pale grey sheen over the whole body.
    sheen = brightness * rng.uniform(0, 0.8) if rng.random() < 0.15 else 0
    recolour[:3, 3] = gain * (mean * (1 - contrast) - glare) + sheen
    figure = cv2.transform(cv2.flip(sprite.figure, int(rng.integers(-1, 2))), recolour)
    if rng.random() < 0.1:
        pollen = (
            *(brightness * rng.uniform(1.3, 2.5) * np.array([rng.uniform(0.2, 0.7), 0.9, 1])).tolist(),
            1,
        )
        for side in (-1, 1):
            leg = _SPRITE_CENTRE + sprites.LENGTH * complex(-0.1, side * rng.uniform(0.15, 0.3))
            cv2.circle(
                figure, (round(leg.real), round(leg.imag)), int(rng.integers(3, 6)), pollen, cv2.FILLED
            )
    return _with_wings(rng, figure, brightness) if flying and rng.random() < 0.7 else figure


def _with_wings(rng: Rng, figure: np.ndarray, brightness: float) -> np.ndarray:
    """Most cut-outs walk, with their wings folded."""
    wings = np.zeros(figure.shape[:2], np.float32)
    root, sweep = _SPRITE_CENTRE + sprites.LENGTH * 0.17, rng.uniform(65, 150)
    for side in (-1, 1):
        span, angle = sprites.LENGTH * rng.uniform(0.4, 0.75), side * (sweep + rng.normal(0, 10))
        middle = root + span / 2 * np.exp(1j * np.radians(angle))
        cv2.ellipse(
            wings, ((middle.real, middle.imag), (span, span * rng.uniform(0.2, 0.5)), angle), (1,), -1
        )
    opacity = blurred(wings, rng.uniform(0.5, 2)) * rng.uniform(0.1, 0.8) * (1 - figure[..., 3])
    return figure + cv2.merge([opacity * float(brightness * log_uniform(rng, 0.8, 3))] * 3 + [opacity])


def _foreshortening(share: float) -> np.ndarray:
    return np.array([[share, 0, (1 - share) * _SPRITE_CENTRE.real], [0, 1, 0]])


def _half_hidden(rng: Rng, figure: np.ndarray, bee: Bee) -> tuple[np.ndarray, Bee]:
    """On its way through the entrance. It is where its visible part is."""
    hidden = rng.uniform(0.15, 0.6)
    figure[:, int(_SPRITE_CENTRE.real + sprites.LENGTH * (0.5 - hidden)) :] = 0
    centre = bee.centre - bee.heading * bee.length * hidden / 2
    return figure, bee._replace(centre=centre, length=bee.length * (1 - hidden), measured=False)


def _posed(rng: Rng, figure: np.ndarray, length: float, heading: complex | None = None) -> np.ndarray:
    scale = length / sprites.LENGTH
    side = 2 * int(length + 8) + 1
    warp = placement(_SPRITE_CENTRE, scale * (heading or any_heading(rng)), complex(side // 2, side // 2))
    girth = log_uniform(rng, 0.75, 1.2)
    warp[:, 2] += warp[:, 1] * (1 - girth) * _SPRITE_CENTRE.imag
    warp[:, 1] *= girth
    return cv2.warpAffine(blurred(figure, 0.3 / scale), warp, (side, side))


def _smeared(rng: Rng, figure: np.ndarray) -> np.ndarray:
    if rng.random() < 0.55:
        return figure
    reach = int(rng.integers(1, max(2, len(figure) // (7 if rng.random() < 0.75 else 3))))
    end = any_heading(rng) * reach
    x, y = round(end.real), round(end.imag)
    streak = cv2.line(
        np.zeros((2 * reach + 1,) * 2, np.float32), (reach - x, reach - y), (reach + x, reach + y), (1,)
    )
    return cv2.filter2D(figure, -1, streak / streak.sum())


def _contrast(image: np.ndarray, figure: np.ndarray, place: complex) -> float:
    target, part = (pixels[::2, ::2] for pixels in _overlap(image, figure, place))
    behind = target * part[..., 3:]
    return float(np.abs(part[..., :3] - behind).sum() / (behind.sum() + 30 * part[..., 3].sum() + 1))


def _paste(image: np.ndarray, figure: np.ndarray, place: complex) -> None:
    target, part = _overlap(image, figure, place)
    target[:] = target * (1 - part[..., 3:]) + part[..., :3]


def _shade(image: np.ndarray, figure: np.ndarray, place: complex, sun: _Sun) -> None:
    target, part = _overlap(image, figure, place)
    ground = np.maximum(target, 8)
    hue = (ground / (ground @ np.full((3, 1), 1 / 3, np.float32))) ** np.float32(sun.bounce)
    target *= 1 - part[..., 3:] * (1 - np.minimum(sun.left.astype(np.float32) * hue, 0.95))


def _overlap(image: np.ndarray, figure: np.ndarray, place: complex) -> tuple[np.ndarray, np.ndarray]:
    side = len(figure)
    left, top = round(place.real) - side // 2, round(place.imag) - side // 2
    x0, y0, x1, y1 = (min(max(edge, 0), SIDE) for edge in (left, top, left + side, top + side))
    x, y = max(x0 - left, 0), max(y0 - top, 0)
    return image[y0:y1, x0:x1], figure[y : y + y1 - y0, x : x + x1 - x0]
