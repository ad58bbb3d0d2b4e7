"""A made hive front, as cameras with different aims would see it."""

import cv2
import numpy as np

from beepi.vision.frame import Frame
from beepi.vision.outlook import Glance
from support.clips import write_clip

SIZE = (800, 600)


def front(seed=0):
    """Weathered wood with a slot, wider than the picture."""
    grain = np.random.default_rng(seed).normal(0, 1, (2, 90, 120)).astype(np.float32)
    fine, coarse = (
        cv2.resize(part, (1200, 900), interpolation=cv2.INTER_CUBIC) for part in (grain[0], grain[1, :9, :12])
    )
    wood = 140 + 9 * fine + 15 * coarse
    wood[330:370, 350:850] = 25
    return wood


def aimed(scene, shift=(0, 0), zoom=1, degrees=0, size=SIZE):
    warp = cv2.getRotationMatrix2D((scene.shape[1] / 2, scene.shape[0] / 2), degrees, zoom)
    warp[:, 2] += np.add(shift, np.subtract(size, scene.shape[1::-1]) / 2)
    return cv2.warpAffine(scene, warp, size, borderMode=cv2.BORDER_REFLECT)


def frame_of(picture, time=0):
    grey = picture.clip(0, 255).astype(np.uint8)
    return Frame(grey, grey, grey, time, full_range=True)


def outlook(picture):
    glance = Glance(picture.shape[::-1])
    glance.add(frame_of(picture))
    return glance.outlook()


def film(hive, path, **aim):
    """The simulated hive at half its size, unless the aim is nearer."""
    aim = {"zoom": 0.5, "size": (320, 240)} | aim
    with hive.open() as stream:
        return write_clip(path, [aimed(frame.to_bgr(), **aim) for frame in stream.frames])
