"""Follows the power sensor and the supply voltage through a capture."""

import threading
import time
from contextlib import suppress
from statistics import fmean, median
from typing import Self

from beepi.power.sensors import SensorError, Sensors

SAMPLE_SECONDS = 1.0  # the kernel holds an undervoltage alarm for two
IDLE_SAMPLES = 3


class EnergyMeter:
    """Put the capture in a `with` block, and read the results after it."""

    def __init__(self, sensors: Sensors, from_idle: bool = True) -> None:
        """Without `from_idle`, the box is already at work, so nothing is learnt of its idle draw."""
        self._sensors, self._from_idle = sensors, from_idle
        self._watts: list[float] = []
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample_until_done, name="beepi-power", daemon=True)
        self.seconds = 0.0
        self.idle_watts: float | None = None
        self.undervoltage = False
        self.fault: str | None = None

    def __enter__(self) -> Self:
        for _ in range(IDLE_SAMPLES if self._from_idle else 0):
            self._sample()
        self.idle_watts = median(self._watts) if self._watts else None
        self._watts.clear()
        self._started = time.monotonic()
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.seconds = time.monotonic() - self._started
        self._done.set()
        self._sampler.join()
        if not self._watts:
            self._sample()

    @property
    def joules(self) -> float | None:
        """None without a sensor, or if it failed at any point."""
        return fmean(self._watts) * self.seconds if self._watts and not self.fault else None

    def _sample_until_done(self) -> None:
        while not self._done.wait(SAMPLE_SECONDS):
            self._sample()

    def _sample(self) -> None:
        if self._sensors.watts and not self.fault:
            try:
                self._watts.append(self._sensors.watts())
            except SensorError as error:
                self.fault = f"the power sensor failed, so energy is estimated: {error}"
        if self._sensors.undervoltage:
            with suppress(SensorError):  # reported by the reading before each capture
                self.undervoltage |= bool(self._sensors.undervoltage())
