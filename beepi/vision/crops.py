"""Cut the crops that a classifier asks for. Training cuts its crops here too."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from beepi.classifiers import InputSpec
from beepi.vision.shrink import CELLS_PER_BEE, Shrunk

CROP_CENTRE = -(0.5 + 0.5j) / CELLS_PER_BEE
"""A crop has an even width, so its centre is the corner of its cell, not the middle."""


class Spots(NamedTuple):
    """Cells in a run of frames."""

    frame: np.ndarray
    x: np.ndarray
    y: np.ndarray

    def take(self, chosen: np.ndarray) -> "Spots":
        return Spots(self.frame[chosen], self.x[chosen], self.y[chosen])


class Scenes(NamedTuple):
    """A run of frames with their pictures stacked, so that one call cuts windows from them all."""

    frames: Sequence[Shrunk]
    luma: np.ndarray
    colour: np.ndarray
    backgrounds: np.ndarray
    behind: np.ndarray
    """For each frame, which of the backgrounds is its own. Frames in the same light share one."""

    @classmethod
    def of_one(cls, shrunk: Shrunk, background: np.ndarray) -> "Scenes":
        return cls([shrunk], shrunk.luma[None], shrunk.colour[None], background[None], np.zeros(1, np.intp))


def cut_crops(spec: InputSpec, shrunk: Shrunk, background: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """One crop around each (x, y) cell."""
    spots = Spots(np.zeros(len(cells), np.intp), *cells.reshape(-1, 2).astype(np.intp).T)
    return crops_at(spec, Scenes.of_one(shrunk, background), spots)


def crops_at(spec: InputSpec, scenes: Scenes, spots: Spots, zoom: int = 1) -> np.ndarray:
    """A scene can take in `zoom` times as much."""
    frame, x, y = spots
    if not len(frame):
        return np.empty((0, *spec.shape), np.uint8)
    if spec.layout != "scene":
        x, y = ((np.array([x, y]) + 0.5) * (spec.size / spec.span / CELLS_PER_BEE)).round().astype(np.intp)
        pictures = np.array([shrunk.picture for shrunk in scenes.frames])
        return plain_crops(spec, windows(pictures, Spots(frame, x, y), spec.size))
    side = zoom * spec.size // 2
    cuts = (
        windows(scenes.luma, Spots(frame, 2 * x, 2 * y), 2 * side),
        windows(scenes.colour, spots, side),
        windows(scenes.backgrounds, Spots(scenes.behind[frame], x, y), side),
    )
    stacks = [tall(cut) for cut in cuts]
    if zoom > 1:
        stacks = [
            cv2.resize(stack, None, fx=1 / zoom, fy=1 / zoom, interpolation=cv2.INTER_AREA)
            for stack in stacks
        ]
    return scene_crops(scenes.frames[-1].levels.luma(stacks[0]), *stacks[1:])


def scene_crops(luma: np.ndarray, colour: np.ndarray, background: np.ndarray) -> np.ndarray:
    """From square pictures, one below the other."""
    side = colour.shape[1]
    crops = np.empty((len(colour) // side, 10, side, side), np.uint8)
    # Planes that lie in one long row are split, and copied as whole lines, many times faster than transposed.
    line = f"V{side}"
    lines = crops.view(line)[..., 0]
    for column, plane in enumerate(cv2.split(luma.reshape(1, -1, 2))):
        lines[:, column:4:2] = plane.view(line).reshape(-1, side, 2).transpose(0, 2, 1)
    colours = (plane for part in (colour, background) for plane in cv2.split(part.reshape(1, -1, 3)))
    for index, plane in enumerate(colours, 4):
        crops[:, index] = plane.reshape(-1, side, side)
    return crops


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
    return cv2.cvtColor(tall(pictures), cv2.COLOR_BGR2GRAY).reshape(-1, *spec.shape)


def tall(stack: np.ndarray) -> np.ndarray:
    """Its pictures as one, each below the other, for one call to OpenCV."""
    return stack.reshape(-1, *stack.shape[2:])


def windows(stack: np.ndarray, spots: Spots, side: int) -> np.ndarray:
    """A square of 8-bit pixels around each spot. Edges are drawn out."""
    _, height, width = stack.shape[:3]
    span, wanted = min(side, width), spots.x - side // 2
    left = np.minimum(np.maximum(wanted, 0), width - span)
    rows = np.minimum(np.maximum((spots.y - side // 2)[:, None] + np.arange(side), 0), height - 1)
    cut = _lines(stack, rows + (spots.frame * height)[:, None], left, span)
    (edges,) = ((wanted != left) | (span < side)).nonzero()
    if len(edges):
        wide = cv2.copyMakeBorder(tall(cut[edges]), 0, 0, side, side, cv2.BORDER_REPLICATE)
        rows = np.arange(len(wide)).reshape(-1, side)
        drawn_out = _lines(wide[None], rows, (wanted - left)[edges] + side, side)
        if len(edges) == len(cut):
            return drawn_out
        cut[edges] = drawn_out
    return cut


def _lines(stack: np.ndarray, rows: np.ndarray, left: np.ndarray, span: int) -> np.ndarray:
    """Rows are counted through the stack. With a line as one item, numpy copies it whole."""
    _, _, width, *channels = stack.shape
    depth = math.prod(channels)
    items = np.ndarray(stack.size // depth - span + 1, f"V{span * depth}", stack.ravel(), strides=depth)
    return items[rows * width + left[:, None]].view(np.uint8).reshape(*rows.shape, span, *channels)
