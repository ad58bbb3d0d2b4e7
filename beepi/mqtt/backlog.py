"""Moves records from the outbox to the broker, a batch at a time."""

import math
import time
from pathlib import Path

from beepi.config.mqtt import MqttSection
from beepi.errors import BeepiError, OutputError
from beepi.mqtt.delivery import Delivery
from beepi.mqtt.topics import Topics
from beepi.records.outbox import Unsent, mark_sent, oldest_unsent
from beepi.records.store import Store

RETRY_SECONDS = 60.0
BATCH = 200
# A broker accepts faster than subscribers read, and drops what overflows their queues.
RECORDS_PER_SECOND = 2000
LOCK_WAIT_SECONDS = 0.5


class Backlog:
    def __init__(self, database: Path, hive: str, settings: MqttSection) -> None:
        self._database, self._hive, self._settings = database, hive, settings
        # Kept until the database takes the news, so that a locked or full one causes no repeats.
        self._accepted: list[Unsent] = []
        self.start()

    def start(self) -> None:
        """Begin a pass over the outbox."""
        self.due = 0.0
        self.passing = True
        self.trouble: BeepiError | None = None
        self._refused_hives: set[str | None] = set()
        self._size = 1  # one record tests the way, so that a refusal leaves the order whole

    def step(self, delivery: Delivery) -> None:
        """Send one batch. `due` then tells when to call again."""
        if not self.passing:
            self.start()
        began = time.monotonic()
        try:
            batch = self._next_batch()
        except OutputError as error:
            batch, self.trouble = [], error
        if not batch:
            self.passing = False
            self.due = time.monotonic() + RETRY_SECONDS if self.trouble else math.inf
            return
        messages = [Topics(self._settings, r.hive or self._hive).counts_message(r) for _, r in batch]
        for unsent, trouble in zip(batch, delivery.send(messages), strict=True):
            if trouble:
                # Records from before a hive was renamed must not hold up the rest for good.
                self._refused_hives.add(unsent.record.hive)
                self.trouble = trouble
            else:
                self._accepted.append(unsent)
        self._size = BATCH if self._accepted else 1
        self.due = began + (len(batch) - 1) / RECORDS_PER_SECOND

    def settle(self) -> None:
        """Strike off what the last batch delivered, before the publisher closes."""
        if self._accepted:
            self._next_batch()

    def _next_batch(self) -> list[Unsent]:
        # Never created here, and never held open: the service may be setting a damaged one aside.
        if not self._database.exists():
            return []
        with Store(self._database, LOCK_WAIT_SECONDS) as store:
            if self._accepted:
                mark_sent(store, self._accepted)
                self._accepted = []
            return oldest_unsent(store, self._size, self._refused_hives)
