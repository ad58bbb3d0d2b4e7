"""Measure small displacements from the pixels, by Lucas-Kanade flow: the camera's shake, and a bee's step.

A detection's place wobbles by about as much as a slow bee walks, so a track alone cannot tell
walking from resting.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from beepi.vision.crops import Spots, windows
from beepi.vision.shrink import PIXELS_PER_BEE, Shrunk, cell_places

PATCH, WINDOW = 16, 9
ANCHORS, FEWEST_VOTES, SHAKE_SAMPLES = 20, 5, 3
LEAST_SHAKE, AGREEMENT = 0.2, 0.4  # pixels
_STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 5, 0.05


Flow = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""How far the pixels moved at these slots of a run and these places, in bee lengths per tick."""


class Steadier:
    """Takes out the camera's shake, by corners of the scenery that move as one."""

    def __init__(self) -> None:
        self._reference: Shrunk | None = None
        self.is_shaking = False

    def steady(self, run: Sequence[Shrunk]) -> None:
        # Most cameras stand still, which a few frames show. In later ones, swaying shade passes for shake.
        near = len(run) // 2 if self._reference else len(run) - 1
        reference, self._reference = self._reference or run[-1], run[-1]  # by then the exposure has settled
        corners = cv2.goodFeaturesToTrack(reference.grey, ANCHORS, 0.005, min(reference.grey.shape) / 7)
        if corners is None or len(corners) < FEWEST_VOTES or min(reference.luma.shape) < PATCH:
            return
        anchors = cell_places(corners[:, 0])
        shakes = _shakes(reference, run[:near][-SHAKE_SAMPLES:] or run, anchors, FEWEST_VOTES)
        self.is_shaking = bool(np.abs(shakes).mean() > LEAST_SHAKE)
        if self.is_shaking:
            for shrunk, shake in zip(run, _shakes(reference, run, anchors, 3).tolist(), strict=True):
                shrunk.shift(-shake)


def _shakes(reference: Shrunk, frames: Sequence[Shrunk], anchors: np.ndarray, quorum: int) -> np.ndarray:
    """For each frame, the flow that most anchors agree on. Those on bees and leaves each go their own way."""
    luma = np.array([shrunk.luma for shrunk in (reference, *frames)])
    others = np.arange(1, len(luma)).repeat(len(anchors))
    flows = flow_between(luma, 0 * others, others, np.tile(anchors, len(frames))).reshape(len(frames), -1)
    agree = np.abs(flows[:, :, None] - flows[:, None]) < AGREEMENT
    party = agree[np.arange(len(frames)), agree.sum(axis=2).argmax(axis=1)]
    votes = party.sum(axis=1)
    return np.where(votes >= quorum, (flows * party).sum(axis=1) / votes, 0)


def flow_between(luma: np.ndarray, start: np.ndarray, end: np.ndarray, places: np.ndarray) -> np.ndarray:
    """How many pixels each place moves, from its `start` frame of a stack to its `end` frame.

    The patches make one tall picture: flow on whole frames would cost far more.
    """
    _, height, width = luma.shape
    if min(height, width) < PATCH:
        return np.zeros(len(places), complex)
    points = PIXELS_PER_BEE * places.astype(complex).view(float).reshape(-1, 2)
    half = PATCH // 2
    middles = np.minimum(np.maximum(points.astype(np.intp), half), (width - half, height - half))
    spots = Spots(np.concatenate([start, end]), *np.concatenate([middles, middles]).T)
    first, last = windows(luma, spots, PATCH).reshape(2, len(places), -1)
    # Flicker would read as flow.
    gains = (first.sum(axis=1, dtype=np.float32) + 1) / (last.sum(axis=1, dtype=np.float32) + 1)
    last = cv2.convertScaleAbs(last * gains[:, None])
    before = (points - middles + half - 0.5).astype(np.float32)
    before[:, 1] += PATCH * np.arange(len(before))
    stacks = first.reshape(-1, PATCH), last.reshape(-1, PATCH)
    after = cv2.calcOpticalFlowPyrLK(
        *stacks, before, before.copy(), winSize=(WINDOW, WINDOW), maxLevel=0, criteria=_STOP
    )[0]
    return (after - before).view(np.complex64).ravel()
