"""Gathers the records of many boxes. A message is acknowledged only after its record is committed."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import NoReturn, Self, TypeVar

from beepi.config.mqtt import MqttSection
from beepi.errors import OutputError
from beepi.mqtt.connection import new_client_id
from beepi.mqtt.credentials import BrokerTrouble
from beepi.mqtt.session import Arrival, Session
from beepi.mqtt.topics import all_counts
from beepi.records.collector_state import COLLECTOR_KEY, CollectorState
from beepi.records.incoming import Incoming, NotARecord, parse_record
from beepi.records.reading import DatabaseError
from beepi.records.store import Store
from beepi.system.clock import utc_text

log = logging.getLogger(__name__)
T = TypeVar("T")

DROPPED_TOPIC = "$SYS/broker/publish/messages/dropped"  # mosquitto's count, for all its subscribers
# Short, since the broker's queue fills meanwhile, and a stop signal cannot end SQLite's wait.
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS, _LOCK_WAIT_SECONDS = 0.1, 1.0, 0.25
_REPORT_SECONDS = 600
_LOSSES_KEPT = 5


class Collector:
    def __init__(self, database: Path, settings: MqttSection) -> None:
        self._settings, self._topic = settings, all_counts(settings)
        self._stored = self._repeats = self._passed_over = 0
        self._store = store = _patiently(partial(Store, database, _LOCK_WAIT_SECONDS))
        self._file = database.stat().st_ino
        self._state = _patiently(partial(_prepare, store))
        self._state.trouble = None
        self._save_state()  # the id must be safe before the broker keeps anything under it

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._report()
        self._store.close()

    def run(self) -> NoReturn:
        pause = _FIRST_PAUSE_SECONDS
        while True:
            began = time.monotonic()
            try:
                with Session.open(self._settings, self._state.client_id) as session:
                    self._subscribe(session)
                    self._gather(session)
            except BrokerTrouble as error:
                if str(error) != self._state.trouble:
                    log.warning("%s", error)
                    self._state.trouble = str(error)
                    self._save_state()
            if time.monotonic() - began > _LONGEST_PAUSE_SECONDS:
                pause = _FIRST_PAUSE_SECONDS
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _subscribe(self, session: Session) -> None:
        state = self._state
        session.follow(self._topic)
        session.subscribe(DROPPED_TOPIC, qos=0)
        if state.topic and not session.resumed:
            self._note_loss("the broker had forgotten the collector, and with it any records that waited")
        elif state.topic and state.topic != self._topic:
            session.unfollow(state.topic)
        state.topic, state.trouble = self._topic, None
        self._save_state()
        log.info("collecting %s from %s into %s", self._topic, session.name, self._store.path)

    def _gather(self, session: Session) -> NoReturn:
        reported = time.monotonic()
        while True:
            batch = session.receive(_REPORT_SECONDS)
            if records := [record for arrival in batch if (record := self._read(arrival))]:
                _patiently(partial(self._save, records), meanwhile=partial(_stay_connected, session))
            session.acknowledge(batch)
            if time.monotonic() - reported > _REPORT_SECONDS:
                reported = time.monotonic()
                self._report()

    def _read(self, arrival: Arrival) -> Incoming | None:
        if arrival.topic == DROPPED_TOPIC:
            with suppress(ValueError):
                self._note_dropped(int(arrival.payload))
        elif arrival.payload:  # the empty ones are from `beepi doctor`
            try:
                return parse_record(arrival.payload)
            except NotARecord as error:
                self._passed_over += 1
                log.warning("passed over a message on %.200r: %s", arrival.topic, error)
        return None

    def _save(self, records: list[Incoming]) -> None:
        store = self._store
        new = store.add_collected(records)
        with store.explained():
            # SQLite goes on writing to a file that was deleted, and nobody would see those records again.
            if store.path.stat().st_ino != self._file:
                raise OutputError(f"{store.path}: it was replaced while in use")
        self._stored += new
        self._repeats += len(records) - new

    def _note_dropped(self, total: int) -> None:
        before, self._state.dropped = self._state.dropped, total
        # A smaller total comes from a broker that has restarted.
        if before is not None and (more := total - before if total >= before else total):
            self._note_loss(f"the broker dropped {more:,} messages for this or another subscriber")
        if total != before:
            self._save_state()

    def _note_loss(self, cause: str) -> None:
        log.warning("records may be missing: %s; see docs/fleets.md", cause)
        self._state.losses = [*self._state.losses, [utc_text(time.time()), cause]][-_LOSSES_KEPT:]

    def _save_state(self) -> None:
        _patiently(partial(self._store.remember, COLLECTOR_KEY, asdict(self._state)))

    def _report(self) -> None:
        log.info(
            "stored %d records; %d repeats, %d passed over", self._stored, self._repeats, self._passed_over
        )


def _prepare(store: Store) -> CollectorState:
    store.prepare_to_collect()
    return CollectorState(**store.recall(COLLECTOR_KEY) or {"client_id": new_client_id()})


def _stay_connected(session: Session) -> None:
    session.wait_for(lambda: False, _LOCK_WAIT_SECONDS)


def _patiently(write: Callable[[], T], meanwhile: Callable[[], None] = lambda: time.sleep(0.25)) -> T:
    """Outwait a locked database or a full disk. Other trouble ends the collector, with nothing lost."""
    warned = False
    while True:
        try:
            result = write()
        except DatabaseError as error:
            if not (error.locked or error.full or error.unwritable):
                raise
            if not warned:
                log.warning("%s; records wait at the broker", error)
            warned = True
            meanwhile()
        else:
            if warned:
                log.info("the database can be written again")
            return result
