"""Gathers the records of many boxes. A message is acknowledged only after its record is committed."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NoReturn, Self, TypeVar

from pydantic import ValidationError

from beepi.config.mqtt import MqttSection
from beepi.mqtt.audit import Audit
from beepi.mqtt.connection import BrokerTrouble, new_client_id
from beepi.mqtt.delivery import refusal
from beepi.mqtt.session import Arrival, Session
from beepi.mqtt.topics import all_counts, tally_beside
from beepi.records.collector_state import CollectorState
from beepi.records.fleet_database import FleetDatabase
from beepi.records.healing import find_damage, heal
from beepi.records.incoming import Incoming, NotARecord, parse_record
from beepi.records.reading import DatabaseError
from beepi.records.store import Replaced
from beepi.records.tallies import Tally
from beepi.system.clock import utc_text
from beepi.system.files import os_errors, write_whole

log = logging.getLogger(__name__)
T = TypeVar("T")

DROPPED_TOPIC = "$SYS/broker/publish/messages/dropped"  # mosquitto's count, for all its subscribers
# Short, since the broker's queue fills meanwhile, and a stop signal cannot end SQLite's wait.
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS, _LOCK_WAIT_SECONDS = 0.1, 1.0, 0.25
_REPORT_SECONDS, _DAMAGE_CHECK_SECONDS = 600, 86_400
_LOSSES_KEPT = 5


class Collector:
    def __init__(self, database: Path, settings: MqttSection, on_connect: Callable[[], None]) -> None:
        self._on_connect = on_connect
        self._path, self._settings, self._topic = database, settings, all_counts(settings)
        self._stored = self._repeats = self._passed_over = 0
        self._gaps: list[str] = []
        self._heard: set[str | None] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._report()

    def run(self) -> NoReturn:
        """A new connection brings again what was not acknowledged, and every box's tally."""
        replaced = just_healed = False
        while True:
            try:
                if self._path.exists() and (damage := _patiently(partial(find_damage, self._path))):
                    self._heal(f"{self._path}: {damage}")
                with _patiently(partial(FleetDatabase, self._path, _LOCK_WAIT_SECONDS)) as self._store:
                    self._begin(replaced)
                    replaced = just_healed = False
                    self._collect(until=time.monotonic() + _DAMAGE_CHECK_SECONDS)
            except Replaced:
                replaced = True
            except DatabaseError as error:
                if not error.damaged or just_healed:  # another try would only fill the disk with copies
                    raise
                self._heal(str(error))
                just_healed = True

    def _heal(self, damage: str) -> None:
        log.error("%s", damage)
        log.warning("%s", heal(self._path).summary)

    def _begin(self, replaced: bool) -> None:
        _patiently(self._store.prepare_to_collect)
        with self._store.explained():
            self._state = state = CollectorState.read(self._store.db.conn) or CollectorState(new_client_id())
        state.client_id, state.trouble = _lasting_id(self._path, state.client_id), None
        self._audit = Audit()
        if replaced:
            self._note_loss("the database was deleted or replaced")
        self._save_state()

    def _collect(self, until: float) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while True:
            began = time.monotonic()
            try:
                with Session.open(self._settings, self._state.client_id) as session:
                    self._subscribe(session)
                    self._on_connect()
                    return self._gather(session, until)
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
        session.subscribe(tally_beside(self._topic))
        session.subscribe(DROPPED_TOPIC, qos=0)
        if not session.resumed:
            self._audit = Audit()
        if state.topic and not session.resumed:
            self._note_loss("the broker had forgotten the collector, and with it any records that waited")
        elif state.topic and state.topic != self._topic:
            session.unfollow(state.topic)
            session.unfollow(tally_beside(state.topic))
        state.topic, state.trouble = self._topic, None
        self._save_state()
        log.info("collecting %s from %s into %s", self._topic, session.name, self._store.path)

    def _gather(self, session: Session, until: float) -> None:
        reported = time.monotonic()
        while (now := time.monotonic()) < until:
            batch = session.receive(min(_REPORT_SECONDS, self._audit.due - now))
            self._store.check_in_place()
            if records := [record for arrival in batch if (record := self._read(arrival))]:
                _patiently(partial(self._save, records), meanwhile=partial(_stay_connected, session))
            session.acknowledge(batch)
            # A collector that is behind asks for nothing more.
            if not batch and time.monotonic() >= self._audit.due:
                self._check_a_tally(session)
            if time.monotonic() - reported > _REPORT_SECONDS:
                reported = time.monotonic()
                self._report()
                self._report_gaps()

    def _read(self, arrival: Arrival) -> Incoming | None:
        if arrival.topic == DROPPED_TOPIC:
            with suppress(ValueError):
                self._note_dropped(int(arrival.payload))
        elif arrival.payload:  # the empty ones are from `beepi doctor`
            try:
                if arrival.topic != tally_beside(arrival.topic):
                    return parse_record(arrival.payload)
                self._audit.hear(arrival.topic, Tally.model_validate_json(arrival.payload))
            except (NotARecord, ValidationError) as error:
                self._passed_over += 1
                cause = error if isinstance(error, NotARecord) else "it is no tally"
                log.warning("passed over a message on %.200r: %s", arrival.topic, cause)
        return None

    def _save(self, records: list[Incoming]) -> None:
        new = self._store.add_collected(records)
        self._store.check_in_place()
        self._stored += new
        self._repeats += len(records) - new
        self._heard.update(record.hive for record, _ in records)

    def _check_a_tally(self, session: Session) -> None:
        shortfalls, request = self._audit.check_next(self._store)
        known = self._state.shortfalls
        if news := {hive: short for hive, short in shortfalls.items() if short != known.get(hive)}:
            for hive, (rows, since) in news.items():
                if rows:
                    log.warning("%.100r: %d of its records are missing, from %s on", hive, rows, since)
                elif hive in known:
                    log.info("%.100r: no record is missing any more", hive)
            known.update(news)
            self._save_state()
        if request and (reason := session.publish([request])[0]):
            log.warning("%s", refusal(session, request.topic, reason))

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
        _patiently(partial(self._state.save, self._store))

    def _report(self) -> None:
        log.info(
            "stored %d records; %d repeats, %d passed over", self._stored, self._repeats, self._passed_over
        )

    def _report_gaps(self) -> None:
        before, self._gaps = self._gaps, self._state.gaps(self._heard)
        for notice in self._gaps:
            if notice not in before:
                log.warning("%s", notice)


def _lasting_id(database: Path, otherwise: str) -> str:
    """In a file of its own, since what waits at the broker under it must outlast the database."""
    path = database.with_name("collector-id")
    with os_errors(path):
        with suppress(FileNotFoundError):
            if (kept := path.read_bytes().strip()).isalnum():
                return kept.decode()
        write_whole(path, f"{otherwise}\n")
    return otherwise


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
