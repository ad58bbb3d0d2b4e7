"""Counting with a cheaper model: on trial beside the best one, or in its place under spot checks."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from beepi.classifiers import Classifier
from beepi.counting.analyser import Metered
from beepi.counting.spot_check import SpotCheck
from beepi.counting.tolerance import Trial
from beepi.records.record import Measurement
from beepi.sources.base import Stream
from beepi.vision.counter import Counter
from beepi.vision.detections import Detections
from beepi.vision.frame import Frame
from beepi.vision.view import View


class SecondCount:
    """Counts the frames of a stream that it taps. The view needs its bee length."""

    def __init__(self, cheaper: Classifier, best: Classifier, view: View, tier1: str) -> None:
        self._metered, self._check, self._view, self._tier1 = Metered(cheaper), SpotCheck(best), view, tier1

    @contextmanager
    def tap(self, stream: Stream) -> Iterator[None]:
        self._counter = Counter(
            self._metered, self._view, stream.fps, self._tier1, size=stream.size, review=self._rehearse
        )
        stream.frames = self._counted(stream.frames, stream)
        yield

    def finish(self, best: Measurement) -> tuple[Measurement, Trial | None]:
        """The best model's measurement with the CPU of both, and the trial unless there was no count."""
        counts, seconds = self._counter.finish(), self._metered.seconds + self._check.best.seconds
        both = _plus(best, counts.analysis_seconds, seconds)
        if not (best.motions is not None and best.classifier_seconds):
            return both, None
        figures = counts.motions, best.motions, seconds, best.classifier_seconds, counts.analysis_seconds
        return both, Trial(self._metered.name, *figures)

    def _rehearse(self, crops: np.ndarray, judged: Detections) -> None:
        """The checks are part of what the model would cost. Nothing takes over, or a gap would be hidden."""
        if not self._check.parted:
            self._check(crops, judged)

    def _counted(self, frames: Iterator[Frame], stream: Stream) -> Iterator[Frame]:
        for frame in frames:
            # Whichever model goes first warms the caches for the other, and would seem dearer.
            if random.getrandbits(1):
                self._counter.add(frame, stream.fps)
                yield frame
            else:
                yield frame
                self._counter.add(frame, stream.fps)


def as_checked(cheaper: Measurement, check: SpotCheck) -> Measurement:
    """With the CPU of the checks, and the names of the models that counted."""
    best = check.best
    measurement = _plus(cheaper, 0, best.seconds)
    if not check.parted:
        return measurement
    measurement = replace(measurement, crops=(cheaper.crops or 0) + best.crops - check.repeated)
    if not check.cheaper_counted:
        return replace(measurement, model=best.name, model_sha256=best.sha256)
    return replace(
        measurement,
        model=f"{cheaper.model}+{best.name}",
        model_sha256=f"{cheaper.model_sha256}+{best.sha256}",
    )


def _plus(measurement: Measurement, analysis_seconds: float, classifier_seconds: float) -> Measurement:
    return replace(
        measurement,
        analysis_seconds=round((measurement.analysis_seconds or 0) + analysis_seconds, 4),
        classifier_seconds=round((measurement.classifier_seconds or 0) + classifier_seconds, 4),
    )
