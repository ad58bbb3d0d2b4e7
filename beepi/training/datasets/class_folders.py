"""A data set from pictures in class folders: a harvest, a published set, or any other."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from beepi.classifiers import InputSpec
from beepi.classifiers.interface import BEE
from beepi.errors import DataError
from beepi.training.dataset import Dataset, Examples
from beepi.training.datasets.image_cache import ImageCache
from beepi.training.datasets.layouts import (
    EARLY_LAB_BEE,
    SPLITS,
    TRAINING,
    FiledPicture,
    Published,
    arrange,
    published_set,
)
from beepi.training.datasets.splits import assign_splits
from beepi.training.interface import TrainingSettings
from beepi.training.pictures import CIFAR_CLASSES

LAB_SPAN = 1.5  # 150 px round a bee of 100

log = logging.getLogger(__name__)


def short_name(data: Path) -> str:
    name = data.resolve().name
    return name if data.is_dir() else Path(name).stem.removesuffix(".tar")


def class_folder_dataset(
    data: Path, image_cache: ImageCache, spec: InputSpec, settings: TrainingSettings
) -> Dataset:
    listed = arrange([*image_cache.pictures, *image_cache.unreadable])
    pictures = [picture for picture in listed if picture.path in image_cache.pictures]
    if outside := sorted(set(image_cache.pictures) - {picture.path for picture in pictures}):
        log.warning("%d pictures in no class folder are passed over, such as %s", len(outside), outside[0])
    published = published_set(short_name(data), pictures)
    left_out = {name.lower() for name in settings.without_classes}
    classes = _classes(data, listed, published, left_out)
    pictures = [picture for picture in pictures if picture.label not in left_out]
    if empty := set(classes) - {picture.label for picture in pictures}:
        raise DataError(f"{data}: no readable pictures of {', '.join(sorted(empty))}")
    _check_published_splits(data, pictures, classes, published)
    labels = np.array([classes.index(picture.label) for picture in pictures])
    splits, origin = assign_splits(pictures, labels, settings.seed)
    for label, name in enumerate(classes):
        if len(set(splits[labels == label])) < len(SPLITS):
            raise DataError(f"{data}: too few pictures of {name} to hold some out; add more, from more clips")
    if spec.layout != "scene" and settings.span is None:
        from_lab = published or any(picture.folder == EARLY_LAB_BEE for picture in pictures)
        spec = replace(spec, span=LAB_SPAN if from_lab else InputSpec().span)

    def examples(split: int) -> Examples:
        # Shuffled, so that any slice of a split is a fair sample.
        rows = np.random.default_rng(settings.seed).permutation(np.flatnonzero(splits == split))
        return Examples.unplaced(image_cache.crops([pictures[row].path for row in rows], spec), labels[rows])

    name = published.name if published else "CIFAR-10" if classes == CIFAR_CLASSES else short_name(data)
    name += f" without {', '.join(sorted(left_out))}" if left_out else ""
    return Dataset(
        spec, classes, examples(0), examples(1), examples(2), origin, turns=BEE in classes, name=name
    )


def _classes(
    data: Path, pictures: list[FiledPicture], published: Published | None, left_out: set[str]
) -> tuple[str, ...]:
    found = {picture.label for picture in pictures} | set(published.classes if published else ())
    if unknown := left_out - found:
        raise DataError(f"{data}: no class {min(unknown)} to leave out; there are {', '.join(sorted(found))}")
    if len(found - left_out) < 2:
        raise DataError(
            f"{data}: training needs pictures in two or more class folders, such as bee and no_bee"
        )
    return tuple(sorted(found - left_out))


def _check_published_splits(
    data: Path, pictures: list[FiledPicture], classes: tuple[str, ...], published: Published | None
) -> None:
    present = {(picture.split, picture.label) for picture in pictures}
    given = {split for split, _ in present}
    if given == {None}:
        return
    needed = {TRAINING, *(published.splits if published else ())}
    for split in SPLITS:
        if split in needed - given:
            raise DataError(f"{data}: the {split} split is missing")
        if split in given and (missing := [name for name in classes if (split, name) not in present]):
            raise DataError(f"{data}: the {split} split has no readable pictures of {', '.join(missing)}")
    if given == {TRAINING}:
        raise DataError(f"{data}: there is a training split, but the testing or validation split is missing")
