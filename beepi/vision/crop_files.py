"""A crop as a PNG file to sort by eye, with the exact crop riding inside it.

The picture alone lacks the background that the classifier sees. A private chunk stays with the file
however it is moved, renamed or zipped.
"""

import struct
import zlib

import cv2
import numpy as np

from beepi.classifiers import InputSpec
from beepi.vision.crops import scene_pictures

SHOWN_SIDE = 128
_CHUNK = b"beEp"
_END_CHUNK_BYTES = 12
_SHAPE = InputSpec().shape


def encode_crop(crop: np.ndarray) -> bytes:
    shown = cv2.resize(scene_pictures(crop)[0], (SHOWN_SIDE, SHOWN_SIDE), interpolation=cv2.INTER_CUBIC)
    png = cv2.imencode(".png", shown)[1].tobytes()
    body = _CHUNK + crop.tobytes()
    chunk = struct.pack(">I", crop.size) + body + struct.pack(">I", zlib.crc32(body))
    return png[:-_END_CHUNK_BYTES] + chunk + png[-_END_CHUNK_BYTES:]


def embedded_crop(content: bytes) -> np.ndarray | None:
    size = int(np.prod(_SHAPE))
    rest = content.partition(struct.pack(">I", size) + _CHUNK)[2]
    intact = rest[size : size + 4] == struct.pack(">I", zlib.crc32(_CHUNK + rest[:size]))
    return np.frombuffer(rest[:size], np.uint8).reshape(_SHAPE) if intact else None
