"""Cut the crops that a classifier asks for. Training cuts its crops here too."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from beepi.classifiers import InputSpec
from beepi.vision.shrink import CELLS_PER_BEE, Shrunk


class Spot(NamedTuple):
    """A cell of one frame."""

    shrunk: Shrunk
    background: np.ndarray
    x: int
    y: int


def cut_crops(spec: InputSpec, shrunk: Shrunk, background: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """One crop around each (x, y) cell."""
    return crops_at(spec, [Spot(shrunk, background, x, y) for x, y in cells.tolist()])


def crops_at(spec: InputSpec, spots: Sequence[Spot], zoom: int = 1) -> np.ndarray:
    """A scene can take in `zoom` times as much."""
    if not spots:
        return np.empty((0, *spec.shape), np.uint8)
    if spec.layout != "scene":
        scale = spec.size / spec.span / CELLS_PER_BEE
        centres = [
            (shrunk.picture, round((x + 0.5) * scale), round((y + 0.5) * scale)) for shrunk, _, x, y in spots
        ]
        return plain_crops(spec, windows(centres, spec.size).reshape(-1, spec.size, spec.size, 3))  # type: ignore[arg-type]
    side = zoom * spec.size // 2
    stacks = [
        windows([(shrunk.luma, 2 * x, 2 * y) for shrunk, _, x, y in spots], 2 * side),
        windows([(shrunk.colour, x, y) for shrunk, _, x, y in spots], side),
        windows([(background, x, y) for _, background, x, y in spots], side),
    ]
    if zoom > 1:
        stacks = [
            cv2.resize(stack, None, fx=1 / zoom, fy=1 / zoom, interpolation=cv2.INTER_AREA)
            for stack in stacks
        ]
    shrunk = spots[0].shrunk
    return scene_crops(shrunk.levels.luma(stacks[0]), *stacks[1:])


CROP_CENTRE = -(0.5 + 0.5j) / CELLS_PER_BEE
"""A crop has an even width, so its centre is the corner of its cell, not the middle."""


def scene_crops(luma: np.ndarray, colour: np.ndarray, background: np.ndarray) -> np.ndarray:
    """From square pictures, one below the other."""
    side = colour.shape[1]
    # OpenCV splits one long row many times faster than numpy transposes.
    phases = [cv2.split(luma[row::2].reshape(1, -1, 2)) for row in (0, 1)]
    colours = [cv2.split(part.reshape(1, -1, 3)) for part in (colour, background)]
    planes = [plane.reshape(-1, side, side) for group in (*phases, *colours) for plane in group]
    return np.stack(planes, axis=1)


def scene_pictures(crop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A scene crop as two BGR pictures to look at: the frame and its background."""
    side = 2 * crop.shape[-1]
    colour, background = (cv2.resize(cv2.merge(list(part)), (side, side)) for part in (crop[4:7], crop[7:]))
    picture = cv2.cvtColor(colour, cv2.COLOR_BGR2YCrCb)
    picture[..., 0] = crop[:4].reshape(2, 2, side // 2, side // 2).transpose(2, 0, 3, 1).reshape(side, side)
    return cv2.cvtColor(picture, cv2.COLOR_YCrCb2BGR), background


def plain_crops(spec: InputSpec, pictures: np.ndarray) -> np.ndarray:
    """BGR pictures of the spec's size, in its layout."""
    if spec.layout == "rgb" or not len(pictures):
        return np.ascontiguousarray(pictures[..., ::-1].transpose(0, 3, 1, 2)[:, : spec.shape[0]])
    return cv2.cvtColor(pictures.reshape(-1, spec.size, 3), cv2.COLOR_BGR2GRAY).reshape(-1, *spec.shape)


def windows(centres: Sequence[tuple[np.ndarray, int, int]], side: int) -> np.ndarray:
    """A square of each picture around its x and y, one below the other. Edges are drawn out."""
    height, width = centres[0][0].shape[:2]
    before, last_x, last_y = side // 2, width - side, height - side
    parts = []
    for image, x, y in centres:
        left, top = x - before, y - before
        if 0 <= left <= last_x and 0 <= top <= last_y:
            parts.append(image[top : top + side, left : left + side])
        else:
            left, top = min(left, width - 1), min(top, height - 1)
            inside = image[max(top, 0) : top + side, max(left, 0) : left + side]
            borders = (max(beyond, 0) for beyond in (-top, top - last_y, -left, left - last_x))
            parts.append(cv2.copyMakeBorder(inside, *borders, cv2.BORDER_REPLICATE))  # type: ignore[call-overload]
    return np.concatenate(parts)
