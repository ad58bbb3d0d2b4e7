"""Draws the landing board and its bees."""

import math
from functools import cache

import cv2
import numpy as np

from beepi.sources.simulated.routes import (
    BEE_LENGTH,
    HEIGHT,
    SLOT_BOTTOM,
    SLOT_LEFT,
    SLOT_RIGHT,
    SLOT_TOP,
    WIDTH,
    Pose,
)

Colour = tuple[int, int, int]

_SPRITE = 72  # pixels across, with room for legs and wings
_OVERSAMPLING = 4
_GAITS = 4
_DARK, _FUR, _AMBER, _WING = (24, 28, 36), (52, 78, 104), (48, 108, 164), (176, 186, 194)


def paint_board(rng: np.random.Generator) -> np.ndarray:
    def mottle(columns: int, rows: int) -> np.ndarray:
        coarse = rng.standard_normal((rows, columns), np.float32)
        return cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)

    board = np.full((HEIGHT, WIDTH, 3), (158, 184, 200), np.float32)
    board[:SLOT_BOTTOM] = (182, 176, 158)
    grain = 0.03 * mottle(6, 5) + 0.025 * mottle(10, 160) + 0.012 * mottle(240, 240)
    board *= 1 + grain[..., None]
    board[SLOT_BOTTOM : SLOT_BOTTOM + 14] *= np.linspace(0.7, 1, 14)[:, None, None]
    board[SLOT_TOP:SLOT_BOTTOM, SLOT_LEFT:SLOT_RIGHT] = (18, 20, 24)
    for joint in (235, 360):
        board[joint : joint + 2] *= 0.72
    return cv2.GaussianBlur(board, (0, 0), 0.7).clip(0, 255).astype(np.uint8)


def paint_shadow(image: np.ndarray, pose: Pose, scale: float) -> None:
    reach = 3 + 26 * pose.altitude
    cast = pose._replace(x=pose.x + reach, y=pose.y + 0.7 * reach)
    if placed := _place(image, cast, scale, gait=0):
        patch, sprite = placed
        cover = cv2.GaussianBlur(sprite, (0, 0), 1.5 + 2.5 * pose.altitude)[..., 3:]
        patch[:] = patch * (1 - (0.34 - 0.14 * pose.altitude) * cover)


def paint_bee(image: np.ndarray, pose: Pose, scale: float) -> None:
    gait = int((pose.x + pose.y) / 5) % _GAITS
    if placed := _place(image, pose, scale * (1 + 0.15 * pose.altitude), gait):
        patch, sprite = placed
        patch[:] = (patch * (1 - sprite[..., 3:]) + sprite[..., :3]).clip(0, 255)


def _place(image: np.ndarray, pose: Pose, scale: float, gait: int) -> tuple[np.ndarray, np.ndarray] | None:
    """The image under a bee, and the turned sprite for it. The hive hides what is past the slot."""
    reach = _SPRITE // 2 + 8
    left, right = max(0, int(pose.x) - reach), min(WIDTH, int(pose.x) + reach)
    top, bottom = max(SLOT_BOTTOM - 4, int(pose.y) - reach), min(HEIGHT, int(pose.y) + reach)
    if left >= right or top >= bottom:
        return None
    centre = (_SPRITE - 1) / 2
    turn = cv2.getRotationMatrix2D((centre, centre), -math.degrees(pose.heading), scale)
    turn[:, 2] += np.array([pose.x - left, pose.y - top]) - centre
    sprite = cv2.warpAffine(_sprite(pose.altitude > 0.05, gait), turn, (right - left, bottom - top))
    return image[top:bottom, left:right], sprite


@cache
def _sprite(flying: bool, gait: int) -> np.ndarray:
    """A bee heading right, as colour times opacity, then opacity. Measures are in bee lengths."""
    side, unit = _SPRITE * _OVERSAMPLING, BEE_LENGTH * _OVERSAMPLING
    sprite = np.zeros((side, side, 4), np.float32)

    def pixel(x: float, y: float) -> tuple[int, int]:
        return round(side / 2 + x * unit), round(side / 2 + y * unit)

    def oval(x: float, y: float, long: float, wide: float, degrees: float = 0) -> np.ndarray:
        shape = np.zeros((side, side), np.uint8)
        cv2.ellipse(shape, pixel(x, y), (round(long * unit), round(wide * unit)), degrees, 0, 360, (1,), -1)
        return shape

    def limb(*joints: tuple[float, float]) -> np.ndarray:
        shape = np.zeros((side, side), np.uint8)
        cv2.polylines(shape, [np.array([pixel(*joint) for joint in joints])], False, (1,), _OVERSAMPLING)
        return shape

    def fill(shape: np.ndarray, colour: Colour, opacity: float = 1) -> None:
        inside = shape > 0
        sprite[inside] += opacity * (np.array([*colour, 1], np.float32) - sprite[inside])

    stride = 0.06 * math.sin(math.tau * gait / _GAITS)
    for flank in (-1, 1):
        spread = flank * (0.6 if flying else 1)
        for hip, foot, step in ((0.24, 0.38, stride), (0.16, 0.06, -stride), (0.08, -0.24, stride)):
            knee = ((hip + foot) / 2 + 0.04, 0.22 * spread)
            fill(limb((hip, 0), knee, (foot + flank * step, 0.31 * spread)), _DARK, 0.8)
        fill(limb((0.45, 0.03 * flank), (0.53, 0.08 * flank), (0.6, 0.16 * flank)), _DARK, 0.7)

    abdomen = oval(-0.22, 0, 0.29, 0.15)
    fill(abdomen, _AMBER)
    for x, width in ((-0.05, 0.018), (-0.16, 0.026), (-0.28, 0.034), (-0.45, 0.09)):
        fill(abdomen & oval(x, 0, width, 0.4), _DARK, 0.9)
    fill(oval(-0.2, -0.04, 0.2, 0.03), _WING, 0.15)
    fill(oval(0.18, 0, 0.16, 0.15), _FUR)
    fill(oval(0.18, 0, 0.1, 0.09), _DARK, 0.8)
    fill(oval(0.41, 0, 0.085, 0.125), _DARK)

    sweep = math.radians(50 + 8 * gait if flying else 17)
    for flank in (-1, 1):
        x, y = 0.17 - 0.27 * math.cos(sweep), flank * (0.07 + 0.27 * math.sin(sweep))
        wing = oval(x, y, 0.27, 0.13 if flying else 0.075, -flank * math.degrees(sweep))
        fill(wing, (112, 126, 138) if flying else _WING, 0.3)
    return cv2.GaussianBlur(cv2.resize(sprite, (_SPRITE, _SPRITE), interpolation=cv2.INTER_AREA), (0, 0), 0.5)
