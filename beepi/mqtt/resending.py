"""A box's part in keeping a fleet whole: it says what it holds, and queues what a collector asks for."""

import logging
import math
import time
from collections.abc import Callable
from pathlib import Path

from pydantic import ValidationError

from beepi.errors import BeepiError, OutputError
from beepi.mqtt.backlog import LOCK_WAIT_SECONDS, RETRY_SECONDS
from beepi.mqtt.connection import Connection, Message
from beepi.mqtt.delivery import refusal
from beepi.mqtt.topics import Topics
from beepi.records.reading import read_only
from beepi.records.store import Store
from beepi.records.tallies import Wanted, answer, take_tally

log = logging.getLogger(__name__)

TALLY_SECONDS = 3600.0


class Resending:
    """Lives as long as one connection, so a broker that lost the tally gets it again."""

    def __init__(
        self, connection: Connection, database: Path, hive: str, warn: Callable[[Exception], None]
    ) -> None:
        self._connection, self._database, self._warn = connection, database, warn
        self._hive, self._topics = hive, Topics(connection.settings, hive)
        self._names_the_hive = True
        self._listening = False
        self._request: bytes | None = None
        self._tally: Message | None = None
        self._answered: str | None = None
        self._tallies = connection.settings.format == "record"
        self.due = 0.0 if self._tallies else math.inf

    def expect_records(self, last: bool) -> None:
        """A tally follows at once on a hive's first record, and on the last before a halt."""
        if self._tallies and (last or not self._names_the_hive):
            self.due = 0.0

    def hear(self) -> None:
        """Call before anything empties the inbox."""
        for message in self._connection.inbox:
            if message.topic == self._topics.wanted and message.payload:
                self._request = message.payload

    def update(self) -> bool:
        """Call between passes over the outbox, so that a tally follows its records. True asks for a pass."""
        try:
            if time.monotonic() >= self.due:
                self._send_tally()
            self.hear()
            request, self._request = self._request, None
            return bool(request and self._answer(request))
        except OutputError as error:
            self._warn(error)
            self._tally, self.due = None, time.monotonic() + RETRY_SECONDS  # which brings the request again
            return False

    def _send_tally(self) -> None:
        if not self._listening:
            # A retained request arrives before the tally is acknowledged, so in time for a box that halts.
            self._connection.subscribe(self._topics.wanted)
            self._listening = True
        with read_only(self._database, LOCK_WAIT_SECONDS) as connection:
            tally = take_tally(connection)
        self._answered, self.due = tally.answered, time.monotonic() + TALLY_SECONDS
        self._names_the_hive = any(sums.hive == self._hive for sums in tally.hives)
        message = Message(self._topics.tally, tally.model_dump_json().encode(), retain=True)
        if tally.hives and message != self._tally:
            self._tally = message
            if reason := self._connection.publish([message])[0]:
                self._warn(refusal(self._connection, message.topic, reason))

    def _answer(self, request: bytes) -> bool:
        try:
            wanted = Wanted.model_validate_json(request)
        except ValidationError:
            self._warn(BeepiError(f"passed over a message on {self._topics.wanted}: it is no request"))
            return False
        if wanted.id == self._answered or not self._database.exists():
            return False
        with Store(self._database, LOCK_WAIT_SECONDS) as store:
            if queued := answer(store, wanted):
                log.info("sending %d records that a collector asks for", queued)
        self._answered, self.due = wanted.id, 0.0
        return True
