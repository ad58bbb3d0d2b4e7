"""Keeps records and alerts going out, by the settings and the database of the moment."""

import logging
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING

from beepi.config.file import Config
from beepi.errors import BeepiError
from beepi.records.record import Record
from beepi.service.alerting import Alerting
from beepi.service.record_writer import RecordWriter
from beepi.service.workload import longest_gap_seconds

if TYPE_CHECKING:
    from beepi.mqtt.publisher import Publisher

log = logging.getLogger(__name__)

_FLUSH_SECONDS = 10


class Publishing:
    def __init__(self, record_writer: RecordWriter) -> None:
        self._record_writer = record_writer
        self._stack = ExitStack()
        self._publisher: Publisher | None = None
        self._alerting: Alerting | None = None
        self._setup: object = None
        self._unannounced: Record | None = None

    def close(self) -> None:
        self._disconnect()
        if self._alerting:
            self._alerting.close()

    def update(self, config: Config, latest: Record | None = None) -> None:
        """`latest` is announced once it is stored. Only the first update raises, for bad settings."""
        alerting = self._alerting = self._alerting or Alerting(config)
        alerting.config = config
        gap, halts = longest_gap_seconds(config), bool(config.power and config.power.halt)
        setup = config.mqtt, config.hive, config.alerts, gap, halts, self._record_writer.databases
        if setup != self._setup:
            running, self._setup = self._setup is not None, setup
            self._disconnect()
            alerting.look()
            try:
                self._connect(config, gap, halts, alerting)
            except BeepiError as error:
                if not running:
                    raise
                log.warning("%s; records wait in the database", error)
        self._unannounced = latest or self._unannounced
        if self._unannounced and not self._record_writer.waiting:
            if self._publisher:
                self._publisher.announce(self._unannounced)
            alerting.look()
            self._unannounced = None

    def flush(self) -> None:
        deadline = time.monotonic() + _FLUSH_SECONDS
        if self._publisher and not self._publisher.flush(_FLUSH_SECONDS):
            log.warning("some records are not published yet; the next run sends them")
        if self._alerting:
            self._alerting.flush(max(deadline, time.monotonic() + _FLUSH_SECONDS / 2))

    def _disconnect(self) -> None:
        self._publisher = None
        self._stack.close()

    def _connect(self, config: Config, longest_gap: float, halts: bool, alerting: Alerting) -> None:
        if config.mqtt:
            from beepi.mqtt.publisher import Publisher  # paho takes memory

            publisher = Publisher(
                config.database,
                config.hive,
                config.mqtt,
                longest_gap,
                halts,
                config.alerts.pictures,
                alerting.broker_is_back,
            )
            self._publisher = self._stack.enter_context(publisher)
