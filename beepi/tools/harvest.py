"""Pick varied and doubtful crops from a clip, for a user to sort and train on."""

import hashlib
import random
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from beepi.classifiers import Classifier
from beepi.classifiers.interface import BEE_CLASSES
from beepi.sources.video_file import VideoFile
from beepi.system.files import os_errors
from beepi.vision.bee_length import estimate_bee_length
from beepi.vision.crop_files import encode_crop
from beepi.vision.finder import Finder, Found
from beepi.vision.view import View

DOUBTFUL_EVIDENCE = 2.0
SQUARE = 2.0  # bee lengths
PER_SQUARE = 12
APART_SECONDS = 0.2  # crops of one place closer in time than this look alike


class _Pick(NamedTuple):
    frame: int
    place: tuple[float, float]
    is_bee: bool
    crop: np.ndarray


@dataclass
class _Reservoir:
    picks: list[_Pick] = field(default_factory=list)
    offered: int = 0
    last_time: float = -APART_SECONDS


def crops_in(out: Path) -> set[str]:
    """The names of the crops there, wherever they have been sorted to."""
    with os_errors(out):
        return {path.name for path in out.rglob("*.png")}


def harvest(
    clip: VideoFile, classifier: Classifier, view: View, out: Path, most: int, present: set[str]
) -> Counter[str]:
    """Save up to `most` crops that are not yet `present`, add them to it, and count them by class."""
    if not view.bee_length:
        with clip.open() as stream:
            view = replace(view, bee_length=estimate_bee_length(stream.frames, classifier, view).usable)
    with clip.open() as stream:
        finder = Finder(classifier, view, stream.size, stream.fps)
        picks = list(islice(_varied(finder.find_in(stream.frames), finder), most))
    # Clips in different folders often share a name.
    stem = f"{clip.path.stem[:80]}-{hashlib.sha256(clip.name.encode()).hexdigest()[:4]}"
    saved: Counter[str] = Counter()
    with os_errors(out):
        for name in BEE_CLASSES:
            (out / name).mkdir(parents=True, exist_ok=True)
        for pick in picks:
            name, folder = (
                "{}_{}_{:.0f}_{:.0f}.png".format(stem, pick.frame, *pick.place),
                BEE_CLASSES[not pick.is_bee],
            )
            if name not in present:
                (out / folder / name).write_bytes(encode_crop(pick.crop))
                present.add(name)  # two regions on one bee can share a name
                saved[folder] += 1
    return saved


def _varied(frames: Iterable[Found], finder: Finder) -> Iterator[_Pick]:
    """In turn from each verdict and degree of doubt, and within those from each part of the picture."""
    rng = random.Random(0)
    kinds: dict[tuple[bool, bool], dict[tuple[float, float], _Reservoir]] = {}
    for index, found in enumerate(frames):
        for seen in found.detections:
            squares = kinds.setdefault((seen.evidence > 0, abs(seen.evidence) < DOUBTFUL_EVIDENCE), {})
            square = squares.setdefault((seen.place.real // SQUARE, seen.place.imag // SQUARE), _Reservoir())
            if found.time - square.last_time < APART_SECONDS:
                continue
            square.offered, square.last_time = square.offered + 1, found.time
            slot = len(square.picks) if square.offered <= PER_SQUARE else rng.randrange(square.offered)
            if slot < PER_SQUARE:
                place, crop = finder.shrinker.to_source(seen.place), found.crops[seen.crop].copy()
                square.picks[slot : slot + 1] = [_Pick(index, place, seen.evidence > 0, crop)]
    shuffled = (rng.sample(list(squares.values()), len(squares)) for squares in kinds.values())
    return _in_turn(_in_turn(rng.sample(s.picks, len(s.picks)) for s in squares) for squares in shuffled)


def _in_turn(groups: Iterable[Iterable[_Pick]]) -> Iterator[_Pick]:
    return (pick for pick in chain.from_iterable(zip_longest(*groups)) if pick is not None)
