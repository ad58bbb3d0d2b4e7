"""Measure small displacements from the pixels, by Lucas-Kanade flow on a bee's body.

A detection's place wobbles by about as much as a slow bee walks, so a track alone cannot tell
walking from resting.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from beepi.vision.detections import Detection
from beepi.vision.shrink import PIXELS_PER_BEE, Shrunk, cell_places
from beepi.vision.tracks import TICK

PATCH, WINDOW = 16, 9
ANCHORS = 5
_STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 4, 0.1


class Pair(NamedTuple):
    now: Shrunk
    earlier: Shrunk
    detections: list[Detection]


def find_anchors(background: np.ndarray) -> list[complex]:
    """Corners in the scenery, well apart, whose flow is the camera's own."""
    grey = cv2.cvtColor(background, cv2.COLOR_BGR2GRAY)
    corners = cv2.goodFeaturesToTrack(grey, ANCHORS, 0.02, min(grey.shape) / 4)
    return [] if corners is None else cell_places(corners[:, 0]).tolist()


def measure_flow(pairs: Sequence[Pair], anchors: list[complex]) -> None:
    """Set each detection's `flow`. A bee must move both in the picture and against the scenery."""
    pairs = [pair for pair in pairs if pair.detections and pair.now.time != pair.earlier.time]
    if not pairs or min(pairs[0].now.luma.shape) < PATCH:
        return
    flows = iter(_flows([(pair, anchors + [seen.place for seen in pair.detections]) for pair in pairs]))
    for now, earlier, detections in pairs:
        scenery = [next(flows) for _ in anchors] or [0j]
        shake = complex(
            *(sorted(axis)[len(axis) // 2] for axis in ([f.real for f in scenery], [f.imag for f in scenery]))
        )
        per_tick = TICK / abs(now.time - earlier.time) / PIXELS_PER_BEE
        for detection, flow in zip(detections, flows, strict=False):
            detection.flow = min(abs(flow), abs(flow - shake)) * per_tick


def _flows(places: list[tuple[Pair, list[complex]]]) -> list[complex]:
    """In pixels. The patches are stacked into one tall picture: flow on whole frames would cost far more."""
    height, width = places[0][0].now.luma.shape
    points = PIXELS_PER_BEE * np.array([place for _, wanted in places for place in wanted]).view(
        float
    ).reshape(-1, 2)
    corners = np.minimum(np.maximum(points.astype(int) - PATCH // 2, 0), (width - PATCH, height - PATCH))
    owners = [pair for pair, wanted in places for _ in wanted]
    cuts = [np.s_[top : top + PATCH, left : left + PATCH] for left, top in corners.tolist()]
    now = np.array([pair.now.luma[cut] for pair, cut in zip(owners, cuts, strict=True)])
    earlier = np.array([pair.earlier.luma[cut] for pair, cut in zip(owners, cuts, strict=True)])
    now, earlier = now.reshape(len(cuts), -1), earlier.reshape(len(cuts), -1)
    # Flicker would read as flow.
    gains = (now.sum(axis=1, dtype=np.float32) + 1) / (earlier.sum(axis=1, dtype=np.float32) + 1)
    earlier = cv2.convertScaleAbs(earlier * gains[:, None])
    start = (points - corners - 0.5).astype(np.float32)
    start[:, 1] += PATCH * np.arange(len(start))
    stacks = now.reshape(-1, PATCH), earlier.reshape(-1, PATCH)
    end = cv2.calcOpticalFlowPyrLK(
        *stacks, start, start.copy(), winSize=(WINDOW, WINDOW), maxLevel=0, criteria=_STOP
    )[0]
    return (end - start).view(np.complex64).ravel().tolist()
