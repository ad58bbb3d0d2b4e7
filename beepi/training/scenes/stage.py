"""A scene under construction: a frame, its background, and the truth about its bees."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

BEE = 24
"""The usual bee's length on the stage, in pixels."""
SIDE = 12 * BEE

Rng = np.random.Generator


class Bee(NamedTuple):
    centre: complex
    heading: complex
    length: float
    width: float
    measured: bool = True
    """False where the length is a guess, as from a box or for a half-hidden bee."""


@dataclass
class Stage:
    frame: np.ndarray
    background: np.ndarray
    bees: list[Bee] = field(default_factory=list)
    resting: list[Bee] = field(default_factory=list)
    """In the background too. Either verdict on these is right, so they give no crops."""
    all_known: bool = True
    """False where there are bees without boxes, so that no crop is sure to be of no bee."""

    @classmethod
    def on(cls, ground: np.ndarray) -> "Stage":
        return cls(ground.astype(np.float32), ground.astype(np.float32))


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def any_heading(rng: Rng) -> complex:
    return complex(np.exp(2j * np.pi * rng.random()))


def any_place(rng: Rng) -> complex:
    return complex(*rng.uniform(0, SIDE, 2))


def smooth_noise(rng: Rng, grain: float, grain_y: float | None = None) -> np.ndarray:
    """Noise over the stage, of about unit spread, that varies over `grain` pixels."""
    shape = int(SIDE / (grain_y or grain)) + 2, int(SIDE / grain) + 2
    return cv2.resize(rng.standard_normal(shape, np.float32), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma) if sigma > 0.3 else image


def placement(source_centre: complex, turn: complex, centre: complex) -> np.ndarray:
    """The warp that turns and scales by `turn` about a point, and puts that point at `centre`."""
    shift = centre - turn * source_centre
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def in_colour(plane: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(plane, cv2.COLOR_GRAY2BGR)


def tinted(image: np.ndarray, gain: np.ndarray, lift: np.ndarray | float = 0.0) -> np.ndarray:
    return cv2.transform(image, np.column_stack([np.diag(gain), np.broadcast_to(lift, 3)]))
