"""What the second look sees: an insect at one size, whatever its distance. Training cuts these too."""

import math
from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from beepi.classifiers import Classifier, InputSpec
from beepi.classifiers.loading import hornet_classifier
from beepi.vision.crops import plain_crops
from beepi.vision.detections import log_odds
from beepi.vision.frame import Frame

HORNET = "hornet"
HORNET_INPUT = InputSpec("rgb", 48, span=1.5)
"""The span is in the insect's own lengths."""
HORNET_EVIDENCE = 1.0
"""From which a single crop passes for a hornet."""
PORTRAIT_LENGTHS = 4

Insect = tuple[Frame, complex, float]
"""A frame, and a centre and a length in its pixels."""


def hornet_evidence(crops: np.ndarray, classifier: Classifier | None = None) -> np.ndarray:
    return log_odds((classifier or hornet_classifier()).classify(crops).probabilities[:, 0])


def insect_crops(insects: Iterable[Insect]) -> np.ndarray:
    pictures = [
        insect_picture(*_around(frame, centre, HORNET_INPUT.span * length), length)
        for frame, centre, length in insects
    ]
    return as_crops(pictures)


def as_crops(pictures: list[np.ndarray]) -> np.ndarray:
    size = HORNET_INPUT.size
    return plain_crops(HORNET_INPUT, np.array(pictures, np.uint8).reshape(-1, size, size, 3))


def insect_picture(image: np.ndarray, centre: complex, length: float, turn: complex = 1) -> np.ndarray:
    """BGR, from a BGR picture. `turn` has the length 1."""
    size = HORNET_INPUT.size
    step = HORNET_INPUT.span * length / size * turn
    fine = int(np.clip(np.ceil(abs(step)), 1, 4))  # warping only samples, so it is done larger and averaged
    step /= fine
    corner = centre - step * (fine * size - 1) * (0.5 + 0.5j)
    warp = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    picture = cv2.warpAffine(image, warp, (fine * size,) * 2, None, flags, cv2.BORDER_REPLICATE)
    return cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA)


def portrait(frame: Frame, centre: complex, length: float) -> np.ndarray:
    """For people: the insect with enough around it to tell its size."""
    return _around(frame, centre, PORTRAIT_LENGTHS * length)[0]


def _around(frame: Frame, centre: complex, side: float) -> tuple[np.ndarray, complex]:
    """A square as BGR, moved to lie within the frame, and the centre in it."""
    (width, height), side = frame.size, round(side) + 2
    left, top = (
        int(np.clip(middle - side / 2, 0, max(whole - side, 0)))
        for middle, whole in ((centre.real, width), (centre.imag, height))
    )

    def cut(plane: np.ndarray) -> np.ndarray:
        down, across = plane.shape[0] / height, plane.shape[1] / width
        rows = slice(int(top * down), math.ceil((top + side) * down))
        return plane[rows, int(left * across) : math.ceil((left + side) * across)]

    part = replace(frame, y=cut(frame.y), u=cut(frame.u), v=cut(frame.v))
    return part.to_bgr(), centre - complex(left, top)
