"""Publishes from a thread of its own, so that counting never waits for the network."""

import logging
import math
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from beepi.config.mqtt import MqttSection
from beepi.errors import BeepiError, OutputError
from beepi.mqtt.backlog import Backlog
from beepi.mqtt.connection import BrokerTrouble, Connection, new_client_id
from beepi.mqtt.delivery import Delivery
from beepi.mqtt.fault import note_fault, noted_fault
from beepi.mqtt.presence import Latest, Presence
from beepi.mqtt.resending import Resending
from beepi.mqtt.topics import OFFLINE, Topics
from beepi.records.record import Record

log = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1.0, 120.0
_CLOSE_SECONDS = 0.7


class Publisher:
    """A record leaves the outbox only when the broker has accepted it."""

    def __init__(
        self,
        database: Path,
        hive: str,
        settings: MqttSection,
        longest_gap_seconds: float,
        halts: bool = False,
        pictures: bool = False,
        on_caught_up: Callable[[], None] = lambda: None,
    ) -> None:
        """`on_caught_up` is called once a connection, when the backlog and discovery are out."""
        self._pictures, self._on_caught_up = pictures, on_caught_up
        self._hive, self._settings, self._longest_gap = hive, settings, longest_gap_seconds
        self._database, self._halts = database, halts
        self._backlog = Backlog(database, hive, settings)
        self._client_id = new_client_id()
        self._warned: set[str] = set()
        self._fault = noted_fault(database.parent)  # a restart mends nothing
        self._thread = threading.Thread(target=self._run, name="beepi-mqtt", daemon=True)

        self._changed = threading.Condition()  # guards the fields below
        self._closing = False
        self._latest: Latest | None = None
        self._asked = self._answered = 0  # requests for a pass over the outbox, and the last one finished
        self._all_sent = False
        self._flushed = 0  # the last of those requests that came from `flush`

    def __enter__(self) -> Self:
        self._wakeup, self._wakeup_sender = socket.socketpair()
        self._wakeup.setblocking(False)
        self._wakeup_sender.setblocking(False)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closing = True
            self._ask()
        # A name look-up cannot be interrupted. A thread left behind ends when its call returns.
        self._thread.join(_CLOSE_SECONDS)

    def announce(self, record: Record) -> None:
        """Call after adding `record` to the outbox. It becomes the state."""
        with self._changed:
            self._latest = Latest(record, time.monotonic())
            self._ask()

    def flush(self, timeout: float) -> bool:
        """Wait until everything is published, or the broker turns out to be away. True if it all was."""
        with self._changed:
            request = self._flushed = self._ask()
            return self._changed.wait_for(lambda: self._answered >= request, timeout) and self._all_sent

    def _ask(self) -> int:
        self._asked += 1
        self._changed.notify_all()
        with suppress(OSError):  # it has been rung enough, or the thread has ended
            self._wakeup_sender.send(b"!")
        return self._asked

    def _answer(self, request: int, all_sent: bool) -> None:
        with self._changed:
            self._answered, self._all_sent = request, all_sent
            self._changed.notify_all()

    def _run(self) -> None:
        will = Topics(self._settings, self._hive).status_message(OFFLINE)
        pause = FIRST_PAUSE_SECONDS
        while not self._closing:
            began = time.monotonic()
            try:
                with Connection.open(self._settings, self._client_id, will) as connection:
                    self._serve(connection)
            except Exception as error:  # whatever it was, a new connection is the cure
                self._warn(error)
                self._note(error)
            if time.monotonic() - began > LONGEST_PAUSE_SECONDS:
                pause = FIRST_PAUSE_SECONDS
            with self._changed:
                self._answer(self._asked, all_sent=False)
                self._changed.wait_for(lambda: self._closing or self._asked > self._answered, pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
        with suppress(OutputError):  # those records go again, which is allowed
            self._backlog.settle()
        with self._changed:
            self._wakeup.close()
            self._wakeup_sender.close()

    def _serve(self, connection: Connection) -> None:
        log.info(
            "connected to %s, version %s", connection.name, "5" if connection.reports_refusals else "3.1.1"
        )
        backlog, delivery = self._backlog, Delivery(connection)
        presence = Presence(
            connection, self._database, self._hive, self._longest_gap, self._halts, self._pictures, self._warn
        )
        resending = Resending(connection, self._database, self._hive, self._warn)
        request, opened, caught_up = None, time.monotonic(), False
        while not self._closing:
            with self._changed:
                with suppress(BlockingIOError):
                    self._wakeup.recv(4096)
                asked, flushed, latest = self._asked, self._flushed, self._latest
            if request is None or (asked != request and not backlog.passing):
                resending.expect_records(last=flushed > (request or 0))
                request = asked
                backlog.start()
            if time.monotonic() >= backlog.due:
                backlog.step(delivery)
            resending.hear()
            presence.update(latest, counts_wait=backlog.passing)
            if not backlog.passing and resending.update():
                backlog.start()
            if not backlog.passing:
                if backlog.trouble:
                    self._warn(backlog.trouble)
                elif time.monotonic() - opened > LONGEST_PAUSE_SECONDS:
                    self._warned.clear()  # all is well, so the next trouble is news
                if not caught_up:
                    caught_up = True
                    self._on_caught_up()
                self._note(backlog.trouble)
                self._answer(request, all_sent=not backlog.trouble)
            if not connection.inbox and (backlog.passing or asked == request):
                due = min(backlog.due, presence.due, math.inf if backlog.passing else resending.due)
                connection.wait(due - time.monotonic(), self._wakeup)
        presence.leave()

    def _note(self, error: Exception | None) -> None:
        fault = str(error) if isinstance(error, BrokerTrouble) else None
        if fault != self._fault and not self._closing:
            self._fault = fault
            note_fault(self._database.parent, fault)

    def _warn(self, error: Exception) -> None:
        """Once for each kind of trouble: a broker can be away for weeks."""
        if not self._closing and (text := str(error)) not in self._warned:
            self._warned.add(text)
            log.warning("MQTT: %s", text, exc_info=None if isinstance(error, BeepiError) else error)
