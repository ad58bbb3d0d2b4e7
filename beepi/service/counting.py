"""The side of the service that needs the camera and the counter."""

import gc
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any

from beepi.classifiers import load_classifier
from beepi.counting.analyser import Analyser, BeeLength
from beepi.counting.bearings import Placement
from beepi.counting.cheaper import SecondCount, as_checked
from beepi.counting.outputs import NO_OUTPUTS, Outputs
from beepi.counting.spot_check import SpotCheck
from beepi.counting.tolerance import Trial
from beepi.errors import BeepiError, ConfigError
from beepi.records.record import Measurement
from beepi.service.cameras import make_source
from beepi.service.clip_draft import ClipDraft
from beepi.service.latest_picture import LatestPicture, keep_hornet
from beepi.service.lookout import CameraMoved, Lookout
from beepi.service.orders import Capture, CaptureSettings, Order
from beepi.service.watching import Watching
from beepi.sources.base import Source, Tapped
from beepi.sources.live import Reel
from beepi.system.child import beat, between_calls, release_memory
from beepi.vision.bee_length import guess_bee_length
from beepi.vision.entrance import EntranceEvidence
from beepi.vision.frame import Frame
from beepi.vision.sight import BEES_PER_FRAME
from beepi.vision.tier1 import check_tier1

log = logging.getLogger(__name__)

_MEASURING_SECONDS = 7
"""How long a live camera is observed for the bee length, before the capture."""


class Counting:
    """Holds the best model, and at most one cheaper."""

    def __init__(
        self,
        settings: CaptureSettings,
        sources: Callable[..., Source] = make_source,
        outputs: Outputs = NO_OUTPUTS,
    ) -> None:
        self._settings, self._make_source, self._outputs = settings, sources, outputs
        with _blaming("view.tier1"):
            check_tier1(settings.tier1)
        with _blaming("view.model"):
            self._best = load_classifier(settings.model)
            self._analyser = Analyser(settings.view, settings.model, settings.tier1, self._best)
        self._load_cheaper = lru_cache(maxsize=1)(load_classifier)
        self._picture = LatestPicture(settings.latest_picture)
        self._watching: Watching | None = None
        self._cpu_seconds = 0.0

    def capture(self, order: Order) -> Capture:
        """Never raises: nobody is there to restart it, and the gap needs its reason."""
        if self._watching:
            lookout, started = self._watching.lookout, self._cpu_seconds
        else:
            lookout, started = Lookout(order.views, order.started_at), time.process_time()
        try:
            try:
                measurement, clip, trial = self._count(order, lookout)
            except CameraMoved:
                measurement, clip, trial = self._count(order, lookout)
            measurement = _within(measurement, self._settings.camera.seconds)
            self._cpu_seconds = time.process_time()
            measurement = replace(measurement, cpu_seconds=round(self._cpu_seconds - started, 4))
        except Exception as error:
            if not isinstance(error, BeepiError):
                log.exception("unexpected error")
            measurement, clip, trial = self._analyser.failure(self._settings.camera.label, error), None, None
        self._picture.keep(measurement.status)
        if measurement.hornets and self._analyser.hornet_picture is not None:
            keep_hornet(self._settings.data_dir, order.started_at, self._analyser.hornet_picture)
        gc.collect()  # a closed camera and its encoder are in cycles, which hold buffers and descriptors
        release_memory()
        news, lookout.news = lookout.news, None
        next_began = self._watching.next_began if self._watching else None
        return Capture(measurement, clip, lookout.state, news, trial, next_began)

    def keep_up(self) -> bool:
        """With a camera that has stayed open. False when there is nothing to do."""
        return bool(self._watching and self._watching.step())

    def trial(self) -> Measurement:
        from beepi.counting.model_costs import simulated_count  # only a power budget needs the simulated hive

        measurement, self._analyser.metered = simulated_count(self._settings.model, self._settings.tier1)
        release_memory()
        return measurement

    def time_models(self, names: Sequence[str]) -> dict[str, float]:
        from beepi.counting.model_costs import time_models

        return time_models(names, self._analyser.metered)

    def _count(self, order: Order, lookout: Lookout) -> tuple[Measurement, str | None, Trial | None]:
        if not self._watching:
            length, reel, camera = self._length(order, lookout), Reel(), self._settings.camera
            camera = replace(camera, seconds=math.inf) if order.goes_on else camera
            source = self._make_source(camera, self._analyser.scale_needed(length.pixels), reel)
            source = self._watched(source, lookout)
            release_memory()
            if not order.goes_on:
                return self._count_once(order, lookout, source, reel, length)
            self._watching = Watching(self._settings, self._analyser, source, reel, length, lookout)
        watching = self._watching
        try:
            (_, measurement, evidence), clip = watching.take(order)
        finally:
            if watching.is_over:
                self._watching = None
                watching.close()
        placed = self._learn(order, lookout, watching.placement, measurement, evidence, watching.length)
        return placed, clip, None

    def _count_once(
        self, order: Order, lookout: Lookout, source: Source, reel: Reel, length: BeeLength
    ) -> tuple[Measurement, str | None, Trial | None]:
        analyser, check = self._analyser_for(order, lookout)
        bearings, tried = lookout.bearings(self._settings.view), None
        if order.trying:
            scaled = replace(bearings.view, bee_length=length.pixels)
            tried = SecondCount(self._load_cheaper(order.trying), self._best, scaled, self._settings.tier1)
            source = Tapped(source, tried.tap)
        with ClipDraft(self._settings, order.record_clip) as draft:
            reel.recording = draft.recording
            measurement = analyser.analyse(
                source,
                self._outputs,
                length=length,
                end_in_dark=True,
                earlier=lookout.earlier,
                bearings=bearings,
            )
            clip = None if measurement.status == "dark" else draft.keep(order.started_at)
        self._analyser.metered, self._analyser.hornet_picture = analyser.metered, analyser.hornet_picture
        measurement = as_checked(measurement, check) if check else measurement
        measurement, trial = tried.finish(measurement) if tried else (measurement, None)
        assert lookout.placement
        placed = self._learn(order, lookout, lookout.placement, measurement, analyser.evidence, length)
        return placed, clip, trial

    def _watched(self, source: Source, lookout: Lookout) -> Source:
        def on_frame(frame: Frame) -> None:
            beat()
            self._picture.offer(frame)

        return Tapped(source, lambda stream: lookout.watch(stream, on_frame))

    def _learn(
        self,
        order: Order,
        lookout: Lookout,
        placement: Placement,
        measurement: Measurement,
        evidence: EntranceEvidence,
        length: BeeLength,
    ) -> Measurement:
        """The view learns from a measurement that was made at `placement`, which is added to it."""
        known, now = lookout.view, placement.shift
        # In the dark, nobody knows where the camera stands.
        if known and placement == lookout.placement and measurement.motions is not None:
            if measurement.status == "ok" and (measurement.moving_bees or 0) >= BEES_PER_FRAME:
                known.with_bees = lookout.seen
            known.anchors.keep_only(self._settings.view)
            known.anchors.note(self._settings.view, now)
            known.entrance.learn(order.started_at, evidence, now, length.pixels, known.size)
        return replace(measurement, view=placement.view, camera_shift=placement.camera_shift)

    def _analyser_for(self, order: Order, lookout: Lookout) -> tuple[Analyser, SpotCheck | None]:
        settings = self._settings
        if order.model == settings.model or not lookout.view or lookout.view.id != order.shown_in:
            return self._analyser, None
        check, cheaper = SpotCheck(self._best), self._load_cheaper(order.model)
        return Analyser(settings.view, order.model, settings.tier1, cheaper, check), check

    def _length(self, order: Order, lookout: Lookout) -> BeeLength:
        if self._settings.view.bee_length:
            return BeeLength(self._settings.view.bee_length, "given")
        if not lookout.view or lookout.view.length.wanted:
            camera = self._settings.camera
            if camera.is_live:
                camera = replace(camera, seconds=min(camera.seconds, _MEASURING_SECONDS))
            release_memory()
            source = self._watched(self._make_source(camera), lookout)
            _, estimate = self._analyser.estimate(source, end_in_dark=True)
            assert lookout.view
            lookout.view.length.learn(order.started_at, estimate)
        length = lookout.view.length
        if not length.pixels:
            return BeeLength(guess_bee_length(lookout.view.size), "unknown")
        return BeeLength(length.pixels, "estimated" if length.wanted else "settled")


def _within(measurement: Measurement, seconds: float) -> Measurement:
    """A gap in the frames can reach far beyond the capture, whose own part alone was lost from it."""
    room = max(0, round(seconds * (measurement.fps or 0)) - (measurement.frames or 0))
    return replace(measurement, dropped_frames=min(measurement.dropped_frames or 0, room))


_counting: Counting


def start(settings: CaptureSettings) -> None:
    """This and `perform` are what `Worker` calls in its child."""
    global _counting
    _counting = Counting(settings)
    between_calls(_counting.keep_up)


def perform(method: str, *arguments: Any) -> Any:
    return getattr(_counting, method)(*arguments)


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except BeepiError as error:
        raise ConfigError(f"{key}: {error}") from error
