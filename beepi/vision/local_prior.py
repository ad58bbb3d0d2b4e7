"""Weigh each verdict by what has been moving around its place.

A flat dark shape is likely a bee where all that moves is bees, and likely not among shadows or leaves.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from beepi.vision.detections import Detection

SQUARE = 2.0  # bee lengths
REACH = 4.0  # squares
MEMORY_SECONDS = 4.0
PRIOR_SECONDS = 0.02  # of each kind per square, so that a few sightings shift little
MOST_FOR, MOST_AGAINST = 1.0, 2.0
CAUTION = 0.5  # where bees and other things move equally often, doubt goes against the bee


class LocalPrior:
    def __init__(self, size: complex, fps: float) -> None:
        """`size` is the picture's, in bee lengths."""
        self._seconds = np.zeros((int(size.imag / SQUARE) + 1, int(size.real / SQUARE) + 1, 2))
        self._fps = fps

    def weigh(self, frames: Sequence[list[Detection]]) -> None:
        """Shift the evidence of a run of frames' detections, in place."""
        self._seconds *= math.exp(-len(frames) / self._fps / MEMORY_SECONDS)
        detections = [detection for frame in frames for detection in frame]
        if not detections:
            return
        squares = np.array([detection.place for detection in detections]) / SQUARE
        evidence, change = np.array([(detection.evidence, detection.change) for detection in detections]).T
        height, width = self._seconds.shape[:2]
        where = squares.imag.astype(int).clip(0, height - 1), squares.real.astype(int).clip(0, width - 1)
        bee, moved = 1 / (1 + np.exp(-evidence)), change.clip(0, 1) / self._fps
        np.add.at(self._seconds, where, np.column_stack([bee * moved, (1 - bee) * moved]))
        bees, others = (cv2.GaussianBlur(self._seconds, (0, 0), REACH)[where] + PRIOR_SECONDS).T
        shifted = evidence + (np.log(bees / others) - CAUTION).clip(-MOST_AGAINST, MOST_FOR)
        for detection, weighed in zip(detections, shifted.tolist(), strict=True):
            detection.evidence = weighed
