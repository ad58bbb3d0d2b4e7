"""The main process's handle on the child that holds the camera and counts."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from beepi.config.file import Config
from beepi.records.record import Measurement
from beepi.service.notify import feed_watchdog, tick_seconds
from beepi.service.orders import Capture, Order, capture_settings
from beepi.system.child import Child

log = logging.getLogger(__name__)

START_SECONDS = 80.0  # a cold SD card is slow, and the unit's TimeoutStartSec allows for it
LEAKED_DESCRIPTORS, LEAKED_BYTES = 16, 50_000_000
# Freed frames go back to the system, and leave no holes in the heap. The arrays of each second's work stay:
# to fetch their pages anew would add a quarter to the analysis.
ENVIRONMENT = {"MALLOC_MMAP_THRESHOLD_": "2500000", "MALLOC_TRIM_THRESHOLD_": "8000000"}


class Worker:
    """Stands in for `Counting`. Use it from the main thread: the child dies with the one that started it."""

    def __init__(self, config: Config) -> None:
        self._settings = capture_settings(config)
        self._child: Child | None = None
        self._first_use: tuple[int, int] | None = None

    def start(self) -> Child:
        """Raises ConfigError for settings that it cannot count with. A child that was lost is replaced."""
        if not (self._child and self._child.usable):
            self.stop()
            self._child = Child(environment=ENVIRONMENT)
            try:
                self._ask(self._child, "start", self._settings, patience=START_SECONDS)
            except BaseException:
                self.stop()
                raise
        return self._child

    def stop(self) -> None:
        if child := self._child:
            self._child = self._first_use = None
            child.stop()

    def capture(self, order: Order) -> Capture:
        capture: Capture = self._ask(child := self.start(), "perform", "capture", order)
        camera_failed = capture.measurement.status == "failed" and self._settings.camera.is_live
        if camera_failed or self._has_leaked(child):
            self.stop()
            return capture._replace(next_began=None)
        return capture

    def trial(self) -> Measurement:
        return self._ask(self.start(), "perform", "trial")

    def time_models(self, names: Sequence[str]) -> dict[str, float]:
        return self._ask(self.start(), "perform", "time_models", names)

    def _ask(self, child: Child, function: str, *arguments: Any, patience: float | None = None) -> Any:
        child.submit(f"beepi.service.counting:{function}", *arguments, patience=patience)
        return child.result(feed_watchdog, min(tick_seconds(), 1))

    def _has_leaked(self, child: Child) -> bool:
        folder = Path(f"/proc/{child.pid}")
        try:
            descriptors = len(list((folder / "fd").iterdir()))
            memory = int((folder / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        except OSError:
            return False
        first = self._first_use = self._first_use or (descriptors, memory)
        leaked = descriptors - first[0] > LEAKED_DESCRIPTORS or memory - first[1] > LEAKED_BYTES
        if leaked:
            log.info("replacing the counting process: %d descriptors, %.0f MB", descriptors, memory / 1e6)
        return leaked
