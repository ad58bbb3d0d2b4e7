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
from beepi.counting.analyser import Analyser
from beepi.counting.harvest_note import NOTE_FILE, HarvestedClip, crop_key, note_text, parse_note
from beepi.errors import SourceError, UsageError
from beepi.sources.video_file import VideoFile
from beepi.system.files import os_errors, staged
from beepi.vision.crop_files import encode_crop
from beepi.vision.detections import bee_column
from beepi.vision.finder import Finder, Found
from beepi.vision.view import View

DOUBTFUL_EVIDENCE = 2.0
SQUARE = 2.0  # bee lengths
PER_SQUARE = 12
APART_SECONDS = 0.2  # crops of one place closer in time than this look alike


class _Pick(NamedTuple):
    frame: int
    place: tuple[float, float]
    label: str
    crop: np.ndarray


@dataclass
class _Reservoir:
    picks: list[_Pick] = field(default_factory=list)
    offered: int = 0
    last_time: float = -APART_SECONDS


class CropFolder:
    """Gets crops as `classifier` sorts them, and a note of the clips that they came from."""

    def __init__(self, path: Path, classifier: Classifier) -> None:
        bee_column(classifier)
        if classifier.input.layout != "scene":
            raise UsageError(
                f"{classifier.name} takes plain pictures, and a harvest is of scenes; leave out --model, "
                "as any method can train on the result"
            )
        self._path, self._note_file, self._classifier = path, path / NOTE_FILE, classifier
        with os_errors(path):
            self._stems = {crop.name.rsplit("_", 3)[0] for crop in path.rglob("*.png")}
            content = self._note_file.read_bytes() if self._note_file.exists() else b"{}"
        self._note = parse_note(content, self._note_file)

    def harvest(self, clip: VideoFile, view: View, most: int) -> Counter[str] | None:
        """Saves the clip's crops up to the `most`th, and counts them by class. None if it already has."""
        # Clips in different folders often share a name.
        stem = f"{clip.path.stem[:80]}-{hashlib.sha256(clip.name.encode()).hexdigest()[:4]}"
        with clip.open(), os_errors(clip.name, SourceError), clip.path.open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        path, known = clip.path.resolve(), self._note.get(checksum)
        # 0.1.0 kept no note, so any crop that is missing from its harvest may have been deleted.
        given = known.given if known else most if stem in self._stems else 0
        if given >= most:
            if known and known.path != path:
                self._remember(checksum, replace(known, path=path))
            return None
        length = view.bee_length or Analyser(view).estimate(clip)[1].usable
        picks = _pick(clip, self._classifier, replace(view, bee_length=length), most)
        saved = self._save(stem, picks, given)
        filed = (known.filed if known else {}) | {crop_key(pick.crop): pick.label for pick in saved}
        mask = view.describe()["mask"]
        self._remember(checksum, HarvestedClip(path, clip.fps, length, mask, max(given, len(picks)), filed))
        return Counter(pick.label for pick in saved)

    def _remember(self, checksum: str, clip: HarvestedClip) -> None:
        if self._note.get(checksum) != clip:  # to training, a touched folder is other data
            self._note[checksum] = clip
            with staged(self._note_file) as draft:
                draft.write_text(note_text(self._note))

    def _save(self, stem: str, picks: list[_Pick], given: int) -> list[_Pick]:
        saved = []
        names = ["{}_{}_{:.0f}_{:.0f}.png".format(stem, pick.frame, *pick.place) for pick in picks]
        with os_errors(self._path):
            for folder in BEE_CLASSES:
                (self._path / folder).mkdir(parents=True, exist_ok=True)
            taken = {*names[:given], *(crop.name for crop in self._path.rglob("*.png") if given)}
            for name, pick in zip(names, picks, strict=True):
                if name not in taken:
                    (self._path / pick.label / name).write_bytes(encode_crop(pick.crop))
                    taken.add(name)  # two regions on one bee can share a name
                    saved.append(pick)
        return saved


def _pick(clip: VideoFile, classifier: Classifier, view: View, most: int) -> list[_Pick]:
    """A higher `most` gives the same ones first."""
    with clip.open() as stream:
        finder = Finder(classifier, view, stream.size, stream.fps)
        return list(islice(_varied(finder.find_in(stream.frames), finder), most))


def _varied(runs: Iterable[Found], finder: Finder) -> Iterator[_Pick]:
    """In turn from each verdict and degree of doubt, and within those from each part of the picture."""
    rng = random.Random(0)
    kinds: dict[tuple[bool, bool], dict[tuple[float, float], _Reservoir]] = {}
    frames = (
        (shrunk.time, detections, run.crops)
        for run in runs
        for shrunk, detections in zip(run.frames, run.detections.by_frame(len(run.frames)), strict=True)
    )
    for index, (time, detections, crops) in enumerate(frames):
        for seen in detections:
            squares = kinds.setdefault((seen.evidence > 0, abs(seen.evidence) < DOUBTFUL_EVIDENCE), {})
            square = squares.setdefault((seen.place.real // SQUARE, seen.place.imag // SQUARE), _Reservoir())
            if time - square.last_time < APART_SECONDS:
                continue
            square.offered, square.last_time = square.offered + 1, time
            slot = len(square.picks) if square.offered <= PER_SQUARE else rng.randrange(square.offered)
            if slot < PER_SQUARE:
                place, crop = finder.shrinker.to_source(seen.place), crops[seen.crop].copy()
                square.picks[slot : slot + 1] = [_Pick(index, place, BEE_CLASSES[seen.evidence <= 0], crop)]
    shuffled = (rng.sample(list(squares.values()), len(squares)) for squares in kinds.values())
    return _in_turn(_in_turn(rng.sample(s.picks, len(s.picks)) for s in squares) for squares in shuffled)


def _in_turn(groups: Iterable[Iterable[_Pick]]) -> Iterator[_Pick]:
    return (pick for pick in chain.from_iterable(zip_longest(*groups)) if pick is not None)
