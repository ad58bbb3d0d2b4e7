"""The side of the service that needs the camera and the counter."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from beepi.counting.analyser import Analyser, BeeLength
from beepi.counting.model_costs import time_models
from beepi.counting.outputs import NO_OUTPUTS, Outputs
from beepi.errors import BeepiError, ConfigError
from beepi.records.record import Measurement
from beepi.service.cameras import ObservedSource, PictureChanged, make_source
from beepi.service.clip_draft import ClipDraft
from beepi.service.orders import Capture, CaptureSettings, Order
from beepi.service.settled_length import SettledLength
from beepi.sources.base import Source
from beepi.sources.simulated import BEE_LENGTH, SimulatedHive
from beepi.system.child import beat, release_memory
from beepi.vision.bee_length import Estimate
from beepi.vision.tier1 import check_tier1
from beepi.vision.view import View

log = logging.getLogger(__name__)

_TRIAL_SECONDS = 2
_MEASURING_SECONDS = 7
"""How long a live camera is observed for the bee length, before the capture."""


class Counting:
    """Holds one model at a time."""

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
            self._analyser = Analyser(settings.view, settings.model, settings.tier1)

    def capture(self, order: Order) -> Capture:
        """Never raises: nobody is there to restart it, and the gap needs its reason."""
        lengths, started = SettledLength(order.length_state), time.process_time()
        try:
            if order.model != self._analyser.model:
                self._analyser = Analyser(self._analyser.view, order.model, self._settings.tier1)
            try:
                measurement, clip = self._count(order, lengths)
            except PictureChanged:  # the bee length was measured in a picture of another size
                lengths = SettledLength(None)
                measurement, clip = self._count(order, lengths)
            measurement = replace(measurement, cpu_seconds=round(time.process_time() - started, 4))
        except Exception as error:
            if not isinstance(error, BeepiError):
                log.exception("unexpected error")
            measurement, clip = self._analyser.failure(self._settings.camera.label, error), None
        release_memory()
        return Capture(measurement, clip, lengths.state)

    def trial(self) -> Measurement:
        analyser = Analyser(View(bee_length=BEE_LENGTH), self._settings.model, self._settings.tier1)
        measurement = analyser.analyse(SimulatedHive(_TRIAL_SECONDS))
        self._analyser.metered = analyser.metered
        release_memory()
        return measurement

    def time_models(self, names: Sequence[str]) -> dict[str, float]:
        return time_models(names, self._analyser.metered)

    def _count(self, order: Order, lengths: SettledLength) -> tuple[Measurement, str | None]:
        camera, size = self._settings.camera, None
        if self._settings.view.bee_length:
            length = BeeLength(self._settings.view.bee_length, "given")
        else:
            length = lengths.choose(camera.identity, self._estimate)
            size = lengths.size
        release_memory()
        with ClipDraft(self._settings, order.record_clip) as draft:
            source = self._make_source(camera, self._analyser.scale_needed(length.pixels), draft.recording)
            observed = ObservedSource(source, lambda *_: beat(), size)
            measurement = self._analyser.analyse(observed, self._outputs, length=length, end_in_dark=True)
            clip = None if measurement.status == "dark" else draft.keep(order.started_at)
        return measurement, clip

    def _estimate(self) -> tuple[tuple[int, int], Estimate]:
        camera = self._settings.camera
        if camera.is_live:
            camera = replace(camera, seconds=min(camera.seconds, _MEASURING_SECONDS))
        release_memory()
        return self._analyser.estimate(
            ObservedSource(self._make_source(camera), lambda *_: beat()), end_in_dark=True
        )


_counting: Counting


def start(settings: CaptureSettings) -> None:
    """This and `perform` are what `Worker` calls in its child."""
    global _counting
    _counting = Counting(settings)


def perform(method: str, *arguments: Any) -> Any:
    return getattr(_counting, method)(*arguments)


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except BeepiError as error:
        raise ConfigError(f"{key}: {error}") from error
