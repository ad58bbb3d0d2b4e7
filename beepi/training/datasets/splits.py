"""Share pictures out between training, testing and validation."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from beepi.training.dataset import split_by_group
from beepi.training.datasets.layouts import EARLY_LAB_BEE, SPLITS, TRAINING, FiledPicture

SHARES = 0.7, 0.15, 0.15
CARVED_SHARES = 0.8, 0.2  # on CIFAR-10, the paper's 40,000 and 10,000
FRAMES_PER_GROUP = 24
FEW_VIDEOS = 8


def assign_splits(pictures: list[FiledPicture], labels: np.ndarray, seed: int) -> tuple[np.ndarray, str]:
    """Each picture's index in SPLITS, and how that came about."""
    given = {picture.split for picture in pictures}
    shared = _shared_videos(pictures)
    if given == {None} or (shared and any(picture.folder == EARLY_LAB_BEE for picture in pictures)):
        splits, how = _deal(pictures, labels, SHARES, seed)
        why = f"The published splits share {shared} videos, so they are not used. " if shared else ""
        return splits, f"{why}Split 70:15:15, {how}."
    warning = (
        f" {shared} videos feed more than one published split, which flatters a model." if shared else ""
    )
    if len(given) == len(SPLITS):
        return np.array(
            [SPLITS.index(str(picture.split)) for picture in pictures]
        ), f"The published splits.{warning}"
    splits = np.full(len(pictures), 2)
    rows = [row for row, picture in enumerate(pictures) if picture.split == TRAINING]
    splits[rows], how = _deal([pictures[row] for row in rows], labels[rows], CARVED_SHARES, seed)
    return splits, (
        f"Validation is the published held-out split. Testing is a fifth of training, {how}.{warning}"
    )


def _shared_videos(pictures: list[FiledPicture]) -> int:
    splits = defaultdict(set)
    for picture in pictures:
        if moment := picture.moment:
            splits[moment[0]].add(picture.split)
    return sum(len(found) > 1 for found in splits.values())


def _deal(
    pictures: list[FiledPicture], labels: np.ndarray, shares: Sequence[float], seed: int
) -> tuple[np.ndarray, str]:
    """Neighbouring frames look alike, so a split that parted them would flatter the model."""
    moments = [picture.moment for picture in pictures]
    videos = {moment[0] for moment in moments if moment}
    if not videos:
        return _stratified(labels, shares, seed), "at random within each class"
    few = len(videos) < FEW_VIDEOS
    groups = [
        f"{moment[0]}/{moment[1] // FRAMES_PER_GROUP if few else ''}" if moment else picture.path
        for moment, picture in zip(moments, pictures, strict=True)
    ]
    how = f"by runs of {FRAMES_PER_GROUP} frames, as there are few videos" if few else "by video"
    return split_by_group(groups, labels, shares, seed), how


def _stratified(labels: np.ndarray, shares: Sequence[float], seed: int) -> np.ndarray:
    rng, splits = np.random.default_rng(seed), np.zeros(len(labels), int)
    for label in np.unique(labels):
        rows = rng.permutation(np.flatnonzero(labels == label))
        sizes = [max(1, round(share * len(rows))) for share in shares[1:]]
        held_out = np.repeat(np.arange(1, len(shares)), sizes)[: len(rows)]
        splits[rows[: len(held_out)]] = held_out
    return splits
