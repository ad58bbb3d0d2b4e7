"""Measure small displacements from the pixels, by Lucas-Kanade flow: the camera's shake, and a bee's step.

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
ANCHORS, FEWEST_VOTES, SHAKE_SAMPLES = 20, 5, 3
LEAST_SHAKE, AGREEMENT = 0.2, 0.4  # pixels
_STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 5, 0.05


class Pair(NamedTuple):
    now: Shrunk
    earlier: Shrunk
    detections: list[Detection]


class Steadier:
    """Takes out the camera's shake, by corners of the scenery that move as one."""

    def __init__(self) -> None:
        self._reference: Shrunk | None = None
        self.is_shaking = False

    def steady(self, run: Sequence[Shrunk]) -> None:
        reference, self._reference = self._reference or run[-1], run[-1]  # by then the exposure has settled
        corners = cv2.goodFeaturesToTrack(reference.grey, ANCHORS, 0.005, min(reference.grey.shape) / 7)
        if corners is None or len(corners) < FEWEST_VOTES or min(reference.luma.shape) < PATCH:
            return
        anchors = cell_places(corners[:, 0]).tolist()
        # Most cameras stand still, and a few frames show that.
        shakes = _shakes(reference, run[-SHAKE_SAMPLES - 1 : -1] or run, anchors, FEWEST_VOTES)
        self.is_shaking = bool(np.abs(shakes).mean() > LEAST_SHAKE)
        if self.is_shaking:
            for shrunk, shake in zip(run, _shakes(reference, run, anchors, 3).tolist(), strict=True):
                shrunk.shift(-shake)


def _shakes(reference: Shrunk, frames: Sequence[Shrunk], anchors: list[complex], quorum: int) -> np.ndarray:
    """For each frame, the flow that most anchors agree on. Those on bees and leaves each go their own way."""
    flows = np.reshape(_flows([(Pair(reference, now, []), anchors) for now in frames]), (len(frames), -1))
    agree = np.abs(flows[:, :, None] - flows[:, None]) < AGREEMENT
    party = agree[np.arange(len(frames)), agree.sum(axis=2).argmax(axis=1)]
    votes = party.sum(axis=1)
    return np.where(votes >= quorum, (flows * party).sum(axis=1) / votes, 0)


def measure_flow(pairs: Sequence[Pair]) -> None:
    """Set each detection's `flow`."""
    pairs = [pair for pair in pairs if pair.detections and pair.now.time != pair.earlier.time]
    if not pairs or min(pairs[0].now.luma.shape) < PATCH:
        return
    flows = iter(_flows([(pair, [seen.place for seen in pair.detections]) for pair in pairs]))
    for now, earlier, detections in pairs:
        per_tick = TICK / abs(now.time - earlier.time) / PIXELS_PER_BEE
        for detection, flow in zip(detections, flows, strict=False):
            detection.flow = abs(flow) * per_tick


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
