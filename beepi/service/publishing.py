"""Keeps a publisher running that matches the settings and the database of the moment."""

import logging
from contextlib import ExitStack
from typing import TYPE_CHECKING

from beepi.config.file import Config
from beepi.errors import BeepiError
from beepi.records.record import Record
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
        self._setup: object = None
        self._unannounced: Record | None = None

    def close(self) -> None:
        self._publisher = None
        self._stack.close()

    def update(self, config: Config, latest: Record | None = None) -> None:
        """`latest` is announced once it is stored. Only the first update raises, for bad settings."""
        gap, halts = longest_gap_seconds(config), bool(config.power and config.power.halt)
        setup = config.mqtt, config.hive, gap, halts, self._record_writer.databases
        if setup != self._setup:
            running, self._setup = self._setup is not None, setup
            self.close()
            try:
                self._connect(config, gap, halts)
            except BeepiError as error:
                if not running:
                    raise
                log.warning("%s; records wait in the database", error)
        self._unannounced = latest or self._unannounced
        if self._publisher and self._unannounced and not self._record_writer.waiting:
            self._publisher.announce(self._unannounced)
            self._unannounced = None

    def flush(self) -> None:
        if self._publisher and not self._publisher.flush(_FLUSH_SECONDS):
            log.warning("some records are not published yet; the next run sends them")

    def _connect(self, config: Config, longest_gap: float, halts: bool) -> None:
        if config.mqtt:
            from beepi.mqtt.publisher import Publisher  # paho takes memory

            publisher = Publisher(config.database, config.hive, config.mqtt, longest_gap, halts)
            self._publisher = self._stack.enter_context(publisher)
