"""The work on one clip, in a form that can be sent to another process or computer."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from beepi.archive.plan import Clip
from beepi.classifiers import Classifier, load_classifier
from beepi.classifiers.loading import read_model
from beepi.classifiers.onnx_model import OnnxClassifier
from beepi.counting.analyser import Analyser, BeeLength, Progress
from beepi.counting.outputs import Outputs
from beepi.errors import BeepiError, ModelError, SourceError
from beepi.sources.video_file import VideoFile
from beepi.system.child import beat
from beepi.vision.view import View

Size = tuple[int, int]
_loaded: dict[tuple[str, str], Classifier] = {}
_open_model = lru_cache(maxsize=1)(OnnxClassifier)  # by content: `beepi.count()` is called clip after clip


class Recipe(NamedTuple):
    """What all the clips of a run share."""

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


class Count(NamedTuple):
    """Gives a Measurement; or the size of the picture, if `lengths` has no bee length for that size."""

    clip: Clip
    recipe: Recipe
    lengths: dict[Size, BeeLength] | None
    """None when the clip's length is given, or is its own affair."""

    def run(self, progress: Progress) -> Any:
        source, length = VideoFile(self.clip.path, self.clip.settings.fps), None
        if self.lengths is not None:
            with source.open() as stream:
                if not (length := self.lengths.get(stream.size)):
                    return stream.size
        return self.recipe.analyser(self.clip.settings.view).analyse(
            source, self.recipe.outputs, progress, length
        )


class Measure(NamedTuple):
    """Gives an Estimate of the bee length."""

    clip: Clip
    recipe: Recipe

    def run(self, progress: Progress) -> Any:
        source = VideoFile(self.clip.path, self.clip.settings.fps)
        return self.recipe.analyser(self.clip.settings.view).estimate(source, True, progress)[1]


Job = Count | Measure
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
