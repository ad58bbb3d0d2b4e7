"""Keeps the broker told of the present: availability, discovery and the latest record."""

import math
import random
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from beepi.errors import OutputError
from beepi.mqtt.connection import Connection, Message
from beepi.mqtt.delivery import refusal
from beepi.mqtt.discovery import birth_topics, discovery_message
from beepi.mqtt.topics import OFFLINE, ONLINE, Topics
from beepi.records.record import Record

# Home Assistant subscribes to the state only after it has read the discovery message.
STATE_DELAY_SECONDS = (1.0, 3.0)


class Latest(NamedTuple):
    record: Record
    announced: float  # by the monotonic clock


class Presence:
    """Lives as long as one connection. A refusal is reported and not retried, so it holds up no count."""

    def __init__(
        self,
        connection: Connection,
        database: Path,
        hive: str,
        longest_gap: float,
        halts: bool,
        pictures: bool,
        warn: Callable[[Exception], None],
    ) -> None:
        self._connection, self._longest_gap, self._warn = connection, longest_gap, warn
        self._settings, self._halts, self._database = connection.settings, halts, database
        self._topics = Topics(self._settings, hive)
        self._births = birth_topics(self._settings) if self._settings.discovery else set()
        self._discovery = discovery_message(self._settings, hive, longest_gap, halts, pictures)
        self._listening = self._discovered = False
        self._state: Latest | None = None
        self.due = math.inf

    def update(self, latest: Latest | None, counts_wait: bool) -> None:
        heard = set(self._connection.inbox)
        self._connection.inbox.clear()
        if greet := not self._listening or any(Message(topic, ONLINE) in heard for topic in self._births):
            self._discovered = False
        # A clone's will, or that of an earlier connection, can arrive while this one is well.
        if greet or Message(self._topics.status, OFFLINE) in heard:
            self._send(self._topics.status_message(ONLINE))
        # Counts go first: discovery is the topic most often refused, and some brokers then hang up.
        if self._settings.discovery and not (counts_wait or self._discovered):
            self._discovered = True
            self._send(self._discovery)
            if latest:
                self.due = time.monotonic() + random.uniform(*STATE_DELAY_SECONDS)
        self._send_state(latest)
        if not self._listening:
            for topic in (self._topics.status, *self._births):
                self._connection.subscribe(topic)
            self._listening = True

    def leave(self) -> None:
        """A clean disconnection sends no will."""
        self._send(self._topics.status_message(OFFLINE))

    def _send_state(self, latest: Latest | None) -> None:
        now = time.monotonic()
        if again := now >= self.due:
            self.due = math.inf
        if latest and (again or latest is not self._state):
            self._state = latest
            if now - latest.announced < self._longest_gap + 120:  # an older record is no longer the present
                self._send(self._topics.state_message(latest.record, self._halts))
                if self._settings.discovery and latest.record.started_at:
                    with suppress(OutputError):  # the backlog reports a database that cannot be read
                        self._send(self._topics.days_message(self._database, latest.record, self._halts))

    def _send(self, message: Message) -> None:
        if reason := self._connection.publish([message])[0]:
            self._warn(refusal(self._connection, message.topic, reason))
