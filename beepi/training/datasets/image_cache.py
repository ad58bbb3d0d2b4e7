"""Every picture of a data set, decoded once."""

import logging
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

import cv2
import numpy as np

from beepi.classifiers import InputSpec
from beepi.system.files import staged
from beepi.training.datasets.files import contents
from beepi.training.pictures import IMAGE_SUFFIXES, as_crop, cifar_pictures, decode_image, is_cifar_batch
from beepi.training.run_folder import kept
from beepi.training.stills import BOXES_FILE
from beepi.vision.crop_files import embedded_crop

log = logging.getLogger(__name__)


@dataclass
class ImageCache:
    pictures: dict[str, np.ndarray] = field(default_factory=dict)
    """BGR, by path inside the data set."""
    scenes: dict[str, np.ndarray] = field(default_factory=dict)
    """The crops that harvested pictures carry."""
    unreadable: list[str] = field(default_factory=list)

    def crops(self, names: list[str], spec: InputSpec) -> np.ndarray:
        crops = np.empty((len(names), *spec.shape), np.uint8)
        for row, name in enumerate(names):
            exact = spec.layout == "scene" and name in self.scenes
            crops[row] = self.scenes[name] if exact else as_crop(self.pictures[name], spec)
        return crops


def open_image_cache(data: Path, largest: int, path: Path | None) -> ImageCache | None:
    """None for stills with boxes. Pictures are shrunk to `largest`, and `path` saves decoding them again."""
    image_cache = kept(path, _load) if path else None
    if image_cache is None:
        log.info("reading %s", data)
        if (image_cache := _read(data, largest)) is None:
            return None
        if path and image_cache.pictures:
            _save(image_cache, path)
    for name in image_cache.unreadable:
        log.warning("%s: not a readable image; passed over", data / name)
    return image_cache


def _read(data: Path, largest: int) -> ImageCache | None:
    def wanted(name: PurePosixPath) -> bool:
        return (
            name.suffix.lower() in IMAGE_SUFFIXES or is_cifar_batch(name) or name.name.lower() == BOXES_FILE
        )

    image_cache = ImageCache()
    for name, content in contents(data, wanted):
        if name.name.lower() == BOXES_FILE:
            return None
        if is_cifar_batch(name):
            image_cache.pictures.update(cifar_pictures(name, content))
        elif (picture := decode_image(content)) is None:
            image_cache.unreadable.append(str(name))
        else:
            if max(picture.shape[:2]) > largest:
                picture = cv2.resize(picture, (largest, largest), interpolation=cv2.INTER_AREA)
            image_cache.pictures[str(name)] = picture
            if (scene := embedded_crop(content)) is not None:
                image_cache.scenes[str(name)] = scene
    return image_cache


def _save(image_cache: ImageCache, path: Path) -> None:
    with staged(path) as draft, draft.open("wb") as stream:
        np.savez(
            stream,
            names=list(image_cache.pictures),
            shapes=[picture.shape for picture in image_cache.pictures.values()],
            pixels=np.concatenate([picture.ravel() for picture in image_cache.pictures.values()]),
            scene_names=list(image_cache.scenes),
            scenes=list(image_cache.scenes.values()),
            unreadable=image_cache.unreadable,
        )


def _load(file: IO[bytes]) -> ImageCache:
    arrays = np.load(file)
    shapes = arrays["shapes"]
    flat = np.split(arrays["pixels"], shapes.prod(axis=1).cumsum()[:-1])
    return ImageCache(
        dict(zip(arrays["names"].tolist(), map(np.reshape, flat, shapes.tolist()), strict=True)),
        dict(zip(arrays["scene_names"].tolist(), arrays["scenes"], strict=True)),
        arrays["unreadable"].tolist(),
    )
