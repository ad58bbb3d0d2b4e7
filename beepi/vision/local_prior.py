"""Weigh each verdict by what has been moving around its place.

A flat dark shape is likely no bee where much moves and nothing is surely a bee. Where there are bees the
prior is silent: a lean either way would feed on the light, and so make the count follow it.
"""

import math

import cv2
import numpy as np

from beepi.vision.detections import Detections

SQUARE = 2.0  # bee lengths
REACH = 1.5  # squares
MEMORY_SECONDS = 4.0
SURE_EVIDENCE, BEE_LIKE_EVIDENCE = 1.5, -3.0
RARE_SHARE = (
    0.15  # of what moves and is at all like a bee: with fewer sure bees, doubt starts to go against the bee
)
PRIOR_SECONDS = 0.0002  # of sure bees per square, so that a few sightings shift little
MOST_AGAINST = 3.0
DOUBT = 2.5  # evidence: the prior settles doubts, and fades before a surer verdict


class LocalPrior:
    def __init__(self, size: complex, fps: float) -> None:
        """`size` is the picture's, in bee lengths."""
        self._seconds = np.zeros((int(size.imag / SQUARE) + 1, int(size.real / SQUARE) + 1, 2))
        self._fps = fps

    def weigh(self, found: Detections, frames: int) -> None:
        """Shift the evidence of a run of frames' detections, in place."""
        self._seconds *= math.exp(-frames / self._fps / MEMORY_SECONDS)
        if not len(evidence := found.evidence):
            return
        squares, (height, width) = found.place / SQUARE, self._seconds.shape[:2]
        where = squares.imag.astype(int).clip(0, height - 1) * width + squares.real.astype(int).clip(
            0, width - 1
        )
        moved, seconds = np.minimum(found.change, 1) / self._fps, self._seconds.reshape(-1, 2)
        for kind, least in enumerate((SURE_EVIDENCE, BEE_LIKE_EVIDENCE)):
            seconds[:, kind] += np.bincount(where, moved / (1 + np.exp(2 * (least - evidence))), len(seconds))
        bees, everything = (
            cv2.GaussianBlur(self._seconds, (0, 0), REACH).reshape(-1, 2)[where] + PRIOR_SECONDS
        ).T
        against = np.log(RARE_SHARE * everything / bees).clip(0, MOST_AGAINST)
        evidence -= against * np.exp(-((evidence / DOUBT) ** 2) / 2)
