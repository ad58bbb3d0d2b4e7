"""Plain pictures: decoded from image files or CIFAR-10's batches, and made into crops."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import cv2
import numpy as np

from beepi.classifiers import InputSpec
from beepi.errors import DataError
from beepi.vision.crops import plain_crops, scene_crops
from beepi.vision.frame import Frame

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}

CIFAR_CLASSES = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")
_CIFAR_SHAPE = 3, 32, 32
_RECORD_BYTES = 1 + 3 * 32 * 32
_CIFAR_BATCH = re.compile(r"(data_batch_\d|test_batch)\.bin")


def decode_image(content: bytes) -> np.ndarray | None:
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR) if content else None


def as_crop(image: np.ndarray, spec: InputSpec) -> np.ndarray:
    """A picture has no background of its own, so a scene gets one with the middle painted out."""
    interpolation = cv2.INTER_AREA if len(image) > spec.size else cv2.INTER_LINEAR
    picture = cv2.resize(image, (spec.size, spec.size), interpolation=interpolation)
    if spec.layout != "scene":
        return plain_crops(spec, picture[None])[0]
    side = spec.size // 2
    colour = cv2.resize(picture, (side, side))
    middle = cv2.circle(np.zeros((side, side), np.uint8), (side // 2, side // 2), side // 3, (1,), cv2.FILLED)
    background = cv2.inpaint(colour, middle, 2, cv2.INPAINT_TELEA)
    return scene_crops(Frame.from_bgr(picture).y, colour, background)[0]


def is_cifar_batch(name: PurePosixPath) -> bool:
    return bool(_CIFAR_BATCH.fullmatch(name.name))


def cifar_pictures(name: PurePosixPath, content: bytes) -> Iterator[tuple[str, np.ndarray]]:
    """The BGR pictures of an official binary batch, named as they would be in class folders."""
    if len(content) % _RECORD_BYTES or max(content[::_RECORD_BYTES], default=0) >= len(CIFAR_CLASSES):
        raise DataError(f"{name}: damaged, or not a CIFAR-10 batch")
    split = "test" if name.stem == "test_batch" else "train"
    for row, record in enumerate(np.frombuffer(content, np.uint8).reshape(-1, _RECORD_BYTES)):
        picture = record[1:].reshape(_CIFAR_SHAPE)[::-1].transpose(1, 2, 0)
        yield f"{split}/{CIFAR_CLASSES[record[0]]}/{name.stem}-{row}", np.ascontiguousarray(picture)
