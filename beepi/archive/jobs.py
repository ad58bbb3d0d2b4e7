"""The work on one clip, in a form that can be sent to another process or computer."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import cv2

from beepi.archive.plan import Clip
from beepi.classifiers import Classifier, load_classifier
from beepi.classifiers.loading import read_model
from beepi.classifiers.onnx_model import OnnxClassifier
from beepi.counting.analyser import Analyser, BeeLength, Progress
from beepi.counting.outputs import NO_OUTPUTS, Events, Outputs
from beepi.counting.views import Bearings
from beepi.errors import BeepiError, ModelError, SourceError
from beepi.records.record import Measurement
from beepi.sources.video_file import VideoFile
from beepi.system.child import beat
from beepi.vision.entrance import EntranceEvidence
from beepi.vision.outlook import Glance, Outlook
from beepi.vision.sight import is_dark
from beepi.vision.view import View

if TYPE_CHECKING:
    from beepi.records.files import Footage

LOOKING = "comparing views"
_PICTURE_SIDE, _JPEG_QUALITY = 960, 80
_EXPOSED_SECONDS = 3.0  # by then a camera has found its exposure
_loaded: dict[tuple[str, str], Classifier] = {}
_open_model = lru_cache(maxsize=1)(OnnxClassifier)  # by content: `beepi.count()` is called clip after clip


class Recipe(NamedTuple):
    """What clips share that are counted with one model."""

    model: str
    sha256: str
    tier1: str
    outputs: Outputs
    folder: Path
    """Where relative paths start."""

    @classmethod
    def load(cls, model: str, tier1: str, outputs: Outputs) -> Self:
        """Refuses a bad model or tier 1. A process forked after this has the model already."""
        classifier = _open_model(model, read_model(model))
        Analyser(View(), model, tier1, classifier)
        _loaded.clear()
        _loaded[model, classifier.sha256] = classifier
        return cls(model, classifier.sha256, tier1, outputs, Path.cwd())

    def analyser(self, view: View) -> Analyser:
        return _analyser(self.model, self.sha256, self.tier1, view)


@lru_cache(maxsize=16)
def _analyser(model: str, sha256: str, tier1: str, view: View) -> Analyser:
    classifier = _loaded.get((model, sha256)) or load_classifier(model)
    if classifier.sha256 != sha256:
        raise ModelError(f"{model}: a worker has another version of this model")
    _loaded[model, sha256] = classifier
    return Analyser(view, model, tier1, classifier)


class Look(NamedTuple):
    """Gives the Outlook of the clip's first seconds."""

    clip: Clip
    recipe: Recipe

    def run(self, progress: Progress) -> Outlook:
        with _source(self.clip).open() as stream:
            glance = Glance(stream.size)
            for frame in stream.frames:
                glance.add(frame)
                progress(LOOKING, 0, None)
                if glance.is_complete:
                    break
        return glance.outlook()


class Picture(NamedTuple):
    """Gives a JPEG of an early frame that is lit, or None."""

    clip: Clip
    recipe: Recipe

    def run(self, progress: Progress) -> bytes | None:
        lit = None
        with _source(self.clip).open() as stream:
            for frame in stream.frames:
                progress("taking a picture", 0, None)
                lit = lit if is_dark(frame.y, frame.full_range) else frame
                if lit and frame.time >= _EXPOSED_SECONDS:
                    break
        if not lit:
            return None
        quality = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
        return cv2.imencode(".jpg", lit.to_bgr_within(_PICTURE_SIDE), quality)[1].tobytes()


class Counted(NamedTuple):
    measurement: Measurement
    footage: "Footage | None"
    evidence: EntranceEvidence = EntranceEvidence()
    events: Events | None = None


class Count(NamedTuple):
    clip: Clip
    recipe: Recipe
    length: BeeLength | None
    """None when the clip's length is given, or is its own affair."""
    bearings: Bearings | None
    identify: bool
    """Also tell what the file holds, while it is still in the cache."""
    for_the_entrance: bool = False
    """It is counted only for what it shows of that, and gives no output."""

    def run(self, progress: Progress) -> Counted:
        analyser = self.recipe.analyser(self.clip.settings.view)
        source, outputs = _source(self.clip), NO_OUTPUTS if self.for_the_entrance else self.recipe.outputs
        measurement = analyser.analyse(
            source, outputs, progress, self.length, end_in_dark=self.for_the_entrance, bearings=self.bearings
        )
        counted = Counted(measurement, None, analyser.evidence, analyser.events)
        if not self.identify:
            return counted
        from beepi.archive.footage import read_footage  # it loads the database's modules

        frames = measurement.frames or 0
        footage = read_footage(self.clip.path, lambda: progress("counting", frames, frames))
        return counted._replace(footage=footage)


class Measure(NamedTuple):
    """Gives an Estimate of the bee length."""

    clip: Clip
    recipe: Recipe

    def run(self, progress: Progress) -> Any:
        return self.recipe.analyser(self.clip.settings.view).estimate(_source(self.clip), True, progress)[1]


def _source(clip: Clip) -> VideoFile:
    return VideoFile(clip.path, clip.settings.fps)


Job = Look | Picture | Measure | Count
Runner = Callable[[Iterable[Job], Progress], Iterator[tuple[Job, Any]]]
"""Gives each job with its result or its BeepiError, as they finish."""


def attempt(job: Job, progress: Progress) -> Any:
    try:
        return job.run(progress)
    except BeepiError as error:
        return error
    except Exception as error:  # whatever one file provokes, the others are still counted
        return SourceError(f"unexpected {type(error).__name__}: {error}")


def attempt_in_child(job: Job) -> Any:
    with suppress(OSError):  # a cluster's worker may lack it, and absolute paths do without
        os.chdir(job.recipe.folder)
    return attempt(job, beat)


def in_this_process(jobs: Iterable[Job], progress: Progress) -> Iterator[tuple[Job, Any]]:
    return ((job, attempt(job, progress)) for job in jobs)
