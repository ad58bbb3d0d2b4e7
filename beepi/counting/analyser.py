"""Runs a source through the counter and says what it measured."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from beepi.classifiers import Classifier, Verdicts, load_classifier
from beepi.classifiers.loading import DEFAULT_MODEL
from beepi.counting.bearings import describe_given, describe_lines
from beepi.counting.outputs import NO_OUTPUTS, Events, Outputs, Spool
from beepi.counting.views import Bearings
from beepi.records.record import BeeLengthOrigin, Measurement, Status
from beepi.sources.base import Source, Stream
from beepi.vision.bee_length import Estimate, Gauge, estimate_bee_length, guess_bee_length
from beepi.vision.counter import Counter, OnFrame
from beepi.vision.detections import bee_column
from beepi.vision.entrance import EntranceEvidence
from beepi.vision.finder import OPENING_SECONDS, Review
from beepi.vision.frame import Frame
from beepi.vision.passages import LOWEST_FPS
from beepi.vision.results import Counts
from beepi.vision.sight import is_dark
from beepi.vision.tier1 import check_tier1
from beepi.vision.view import DEFAULT_TIER1, View

REVISION = 2
"""The way of counting. Raise it with any change that moves the counts of the same footage."""
CAMERA_PIXELS_PER_BEE = 20  # the counter works at 16
LEAST_FRAMES = 4  # in fewer there is hardly a background to move against, so bees are missed
CROPS = 256  # enough to time a model on


class BeeLength(NamedTuple):
    pixels: float
    origin: BeeLengthOrigin


Progress = Callable[[str, int, int | None], None]
"""Told the stage, the frames done, and the frames expected."""


def as_estimated(estimate: Estimate) -> BeeLength:
    return BeeLength(estimate.usable, "unknown" if estimate.length is None else "estimated")


class Analyser:
    """Settings and a loaded model, ready for any number of sources."""

    def __init__(
        self,
        view: View,
        model: str = DEFAULT_MODEL,
        tier1: str = DEFAULT_TIER1,
        classifier: Classifier | None = None,
        review: Review | None = None,
    ) -> None:
        check_tier1(tier1)
        self.view, self.model, self._tier1, self._review = view, model, tier1, review
        self._classifier = classifier or load_classifier(model)
        bee_column(self._classifier)
        self.metered: Metered | None = None
        """The model's work on the latest source."""
        self.evidence = EntranceEvidence()
        """What that source showed of the entrance."""
        self.events: Events = {}
        """Its rows for the tables that were asked for."""
        self.hornet_picture: np.ndarray | None = None
        """The best of the latest measurement that had a hornet."""

    def analyse(
        self,
        source: Source,
        outputs: Outputs = NO_OUTPUTS,
        progress: Progress = lambda *_: None,
        length: BeeLength | None = None,
        end_in_dark: bool = False,
        earlier: np.ndarray | None = None,
        bearings: Bearings | None = None,
    ) -> Measurement:
        """Raises SourceError when there are no frames, and UsageError when the view does not fit them.

        With `end_in_dark`, a source that starts with some seconds of darkness is read no further.
        `earlier` is a small grey picture of the view, from when bees were seen in it.
        """
        started, bearings = time.process_time(), bearings or Bearings(self.view)
        length, counts = length or self._given, None
        with Spool() as spool:
            on_frame = spool.add if outputs.need_sightings else None
            if not length:
                with source.open() as stream:
                    stream.frames = spool.timing(stream.frames)
                    length, counts = self._measure_while_counting(stream, bearings, on_frame, progress)
            if not counts:
                spool.clear()
                with source.open() as stream:
                    counter = self.counter(stream, length.pixels, bearings, on_frame, earlier)
                    for done, frame in enumerate(spool.timing(stream.frames), 1):
                        counter.add(frame, stream.fps)
                        progress("counting", done, stream.expected_frames)
                        if end_in_dark and counter.all_dark and frame.time >= OPENING_SECONDS:
                            break
                    counts = counter.finish()
            measurement = self.measure(stream, counts, length, bearings, bool(outputs.passages))
            measurement = replace(measurement, cpu_seconds=round(time.process_time() - started, 4))
            if measurement.motions is None:
                spool.clear()
            self.evidence, self.events = counts.entrance_evidence, outputs.events(spool, counts)
            outputs.write(
                source, bearings.view, spool, counts, lambda n: progress("drawing", n, counts.frames)
            )
        return measurement

    def measure(
        self, stream: Stream, counts: Counts, length: BeeLength, bearings: Bearings, explains: bool = False
    ) -> Measurement:
        """What the latest counter's `counts` come to. With `explains`, null passages always get a reason."""
        assert self.metered
        crops, seconds = self.metered.read()
        measurement = Measurement(
            **self._settings(length) | _entrance_used(bearings, counts),
            **_footage_figures(stream, counts),
            **_traffic_figures(stream, counts),
            analysis_seconds=round(counts.analysis_seconds, 4),
            classifier_seconds=round(seconds, 4),
            crops=crops,
        )
        if counts.hornet_picture is not None:
            self.hornet_picture = counts.hornet_picture
        if measurement.motions is None:  # null counts have no rows behind them
            counts.passages, counts.entrance_evidence = None, EntranceEvidence()
        elif counts.passages is None and (explains or _is_news(bearings, counts, stream.fps)):
            reasons = measurement.reason, f"no bees in and out: {counts.no_passages_reason}"
            measurement = replace(measurement, reason="; ".join(filter(None, reasons)))
        return measurement

    def estimate(
        self, source: Source, end_in_dark: bool = False, progress: Progress = lambda *_: None
    ) -> tuple[tuple[int, int], Estimate]:
        """The size of the picture, and the length of a bee in it."""
        with source.open() as stream:
            self.view.check_fits(stream.size)
            frames = _reported(_unless_dark(stream.frames) if end_in_dark else stream.frames, progress)
            return stream.size, estimate_bee_length(frames, self._measuring_classifier, self.view)

    def scale_needed(self, bee_length: float) -> float:
        """How far a camera may shrink its frames before the count would suffer."""
        if self._tier1 != "fast":  # the published detectors work on the whole picture
            return 1
        spec = self._classifier.input
        return min(1, max(CAMERA_PIXELS_PER_BEE, spec.size / spec.span) / bee_length)

    def failure(self, name: str, error: Exception) -> Measurement:
        """Of the source by this name, which could not be analysed."""
        reason = str(error).removeprefix(f"{name}: ") or type(error).__name__
        return Measurement(**self._settings(self._given), status="failed", reason=reason)

    @property
    def _given(self) -> BeeLength | None:
        return BeeLength(self.view.bee_length, "given") if self.view.bee_length else None

    def counter(
        self,
        stream: Stream,
        bee_length: float,
        bearings: Bearings,
        on_frame: OnFrame | None,
        earlier: np.ndarray | None = None,
        window_seconds: float = math.inf,
    ) -> Counter:
        self.metered = Metered(self._classifier)
        view = replace(bearings.view, bee_length=bee_length)
        return Counter(
            self.metered,
            view,
            stream.fps,
            self._tier1,
            on_frame,
            stream.size,
            earlier,
            bearings.known,
            self._review,
            window_seconds,
        )

    def _measure_while_counting(
        self, stream: Stream, bearings: Bearings, on_frame: OnFrame | None, progress: Progress
    ) -> tuple[BeeLength, Counts | None]:
        """Counts at a guessed length until bees show, so that a clip without any is decoded only once."""
        self.view.check_fits(stream.size)
        gauge = Gauge(self._measuring_classifier, self.view)
        counter = None
        if self._tier1 == "fast":  # the others cost more than decoding again
            counter = self.counter(stream, guess_bee_length(stream.size), bearings, on_frame)
            for done, frame in enumerate(stream.frames, 1):
                gauge.add(frame)
                if gauge.has_seen_bees:
                    counter = None
                    break
                counter.add(frame, stream.fps)
                progress("counting", done, stream.expected_frames)
        estimate = gauge.finish(_reported(stream.frames, progress))
        return as_estimated(estimate), counter.finish() if counter and estimate.length is None else None

    @cached_property
    def _measuring_classifier(self) -> Classifier:
        # Always the same one, so that a change of model does not change the scale as well.
        return self._classifier if self.model == DEFAULT_MODEL else load_classifier(DEFAULT_MODEL)

    def _settings(self, length: BeeLength | None) -> dict[str, Any]:
        settings = {
            "model": self._classifier.name,
            "model_sha256": self._classifier.sha256,
            "tier1": self._tier1,
            "revision": REVISION,
            **describe_given(self.view),
        }
        if length and length.origin != "unknown":
            settings |= {"bee_length": float(length.pixels), "bee_length_from": length.origin}
        return settings


def _entrance_used(bearings: Bearings, counts: Counts) -> dict[str, Any]:
    used = describe_given(bearings.view)
    if counts.openings and not used["entrance"]:
        used |= {"entrance": describe_lines(counts.openings), "entrance_from": "found"}
    return used | {"entrance_from": "followed"} if bearings.followed and used["entrance"] else used


def _is_news(bearings: Bearings, counts: Counts, fps: float) -> bool:
    """That passages are null. It is not, while the entrance is only yet to be found."""
    return bool(bearings.view.entrance or bearings.known or (counts.motions and fps < LOWEST_FPS))


def _reported(frames: Iterator[Frame], progress: Progress) -> Iterator[Frame]:
    for frame in frames:
        progress("measuring bees", 0, None)
        yield frame


def _unless_dark(frames: Iterator[Frame]) -> Iterator[Frame]:
    for frame in frames:
        yield frame
        if not is_dark(frame.y, frame.full_range):
            del frame  # or it is held to the end
            yield from frames
            return
        if frame.time >= OPENING_SECONDS:
            return


def _seen_frames(counts: Counts) -> int:
    return counts.frames - counts.dark_frames - counts.blind_frames


def _distinct_share(stream: Stream, counts: Counts) -> float:
    """Below 1 where a quiet opening hid that the camera repeats its frames."""
    return 1 - stream.surplus_frames / counts.frames


def _status(counts: Counts, faults: list[str]) -> tuple[Status, list[str]]:
    """With its reasons. Half of the frames must show the hive, or a third where the rest are blind."""
    if 2 * counts.dark_frames > counts.frames:
        return "dark", [f"{counts.dark_frames} of {counts.frames} frames are too dark", *faults]
    if counts.frames < LEAST_FRAMES:
        return "failed", [
            f"too short: a count takes {LEAST_FRAMES} frames, and it has {counts.frames}",
            *faults,
        ]
    if counts.blindness:
        if 3 * _seen_frames(counts) < counts.frames:
            return "blind", [counts.blindness, *faults]
        faults = [f"in {counts.blind_frames} of {counts.frames} frames {counts.blindness}", *faults]
    return "partial" if faults else "ok", faults


def _footage_figures(stream: Stream, counts: Counts) -> dict[str, Any]:
    status, reasons = _status(counts, stream.faults)
    uncounted = counts.blind_frames if status == "partial" else 0  # or passages a minute would read low
    return {
        "status": status,
        "reason": "; ".join(reasons) or None,
        "frames": counts.frames - stream.surplus_frames,
        "dropped_frames": counts.dropped_frames,
        "dark_frames": counts.dark_frames,
        "blind_frames": counts.blind_frames,
        "fps": round(float(stream.fps), 3),
        "fps_guessed": stream.fps_guessed,
        "seconds": round((counts.frames - uncounted) * _distinct_share(stream, counts) / stream.fps, 3),
        "width": stream.size[0],
        "height": stream.size[1],
    }


def _traffic_figures(stream: Stream, counts: Counts) -> dict[str, Any]:
    if _status(counts, [])[0] not in ("ok", "partial"):
        return {}
    traffic = {
        "motions": counts.motions,
        "moving_bees": round(counts.motions / _seen_frames(counts) / _distinct_share(stream, counts), 4),
        "upward": counts.upward,
        "downward": counts.downward,
        "lateral": counts.lateral,
        "hornets": counts.hornets,
    }
    if counts.passages is not None:
        directions = [passage.direction for passage in counts.passages]
        traffic |= {"bees_in": directions.count("in"), "bees_out": directions.count("out")}
    return traffic


class Metered:
    """A classifier that counts its crops and its CPU, and keeps an even sample of the crops."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self.name, self.sha256 = classifier.name, classifier.sha256
        self.input, self.classes = classifier.input, classifier.classes
        self.crops, self.seconds = 0, 0.0
        self.sample: list[np.ndarray] = []
        self._stride = 1
        self._read = 0, 0.0

    def read(self) -> tuple[int, float]:
        """The crops and the seconds since it was last read."""
        (crops, seconds), self._read = self._read, (self.crops, self.seconds)
        return self.crops - crops, self.seconds - seconds

    def classify(self, crops: np.ndarray) -> Verdicts:
        started = time.thread_time()
        verdicts = self._classifier.classify(crops)
        self.seconds += time.thread_time() - started
        self.sample.extend(crops[-self.crops % self._stride :: self._stride].copy())
        self.crops += len(crops)
        while len(self.sample) > CROPS:
            self.sample, self._stride = [crop.copy() for crop in self.sample[::2]], 2 * self._stride
        return verdicts
