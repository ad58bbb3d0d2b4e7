"""Pick varied and doubtful crops from a clip, for a user to sort and train on."""

import hashlib
import json
import random
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from beepi.classifiers import Classifier
from beepi.classifiers.interface import BEE_CLASSES
from beepi.errors import DataError, SourceError
from beepi.sources.video_file import VideoFile
from beepi.system.files import os_errors, staged
from beepi.vision.bee_length import estimate_bee_length
from beepi.vision.crop_files import encode_crop
from beepi.vision.finder import Finder, Found
from beepi.vision.view import View

MEMORY_FILE = "harvested.json"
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


class CropFolder:
    """Remembers how many crops each clip has given, so that one which the user deleted never comes back."""

    def __init__(self, path: Path) -> None:
        self._path, self._memory = path, path / MEMORY_FILE
        with os_errors(path):
            self._stems = {crop.name.rsplit("_", 3)[0] for crop in path.rglob("*.png")}
            text = self._memory.read_bytes() if self._memory.exists() else b"{}"
        try:
            self._given = TypeAdapter(dict[str, int]).validate_json(text)
        except ValidationError as error:
            raise DataError(f"{self._memory}: damaged, or not beepi's; move it away") from error

    def harvest(self, clip: VideoFile, classifier: Classifier, view: View, most: int) -> Counter[str] | None:
        """Saves the clip's crops up to the `most`th, and counts them by class. None if it already has."""
        # Clips in different folders often share a name.
        stem = f"{clip.path.stem[:80]}-{hashlib.sha256(clip.name.encode()).hexdigest()[:4]}"
        with clip.open(), os_errors(clip.name, SourceError), clip.path.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
        # 0.1.0 kept no note, so any crop that is missing from its harvest may have been deleted.
        given = self._given.get(content, most if stem in self._stems else 0)
        if given >= most:
            return None
        picks = _pick(clip, classifier, view, most)
        saved = self._save(stem, picks, given)
        self._given[content] = max(given, len(picks))
        with staged(self._memory) as draft:
            draft.write_text(json.dumps(self._given, indent=0))
        return saved

    def _save(self, stem: str, picks: list[_Pick], given: int) -> Counter[str]:
        saved: Counter[str] = Counter()
        names = ["{}_{}_{:.0f}_{:.0f}.png".format(stem, pick.frame, *pick.place) for pick in picks]
        with os_errors(self._path):
            for folder in BEE_CLASSES:
                (self._path / folder).mkdir(parents=True, exist_ok=True)
            taken = {*names[:given], *(crop.name for crop in self._path.rglob("*.png") if given)}
            for name, pick in zip(names, picks, strict=True):
                if name not in taken:
                    folder = BEE_CLASSES[not pick.is_bee]
                    (self._path / folder / name).write_bytes(encode_crop(pick.crop))
                    taken.add(name)  # two regions on one bee can share a name
                    saved[folder] += 1
        return saved


def _pick(clip: VideoFile, classifier: Classifier, view: View, most: int) -> list[_Pick]:
    """A higher `most` gives the same ones first."""
    if not view.bee_length:
        with clip.open() as stream:
            view = replace(view, bee_length=estimate_bee_length(stream.frames, classifier, view).usable)
    with clip.open() as stream:
        finder = Finder(classifier, view, stream.size, stream.fps)
        return list(islice(_varied(finder.find_in(stream.frames), finder), most))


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
