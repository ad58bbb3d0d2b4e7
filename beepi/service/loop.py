"""The main process: it waits, has a capture made, and hands the record on. It loads nothing heavy."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from itertools import count, islice
from typing import Any, Self

from beepi.config.file import Config, ConfigFile
from beepi.config.schedule import ScheduleSection
from beepi.errors import BeepiError, ConfigError, OutputError
from beepi.power.ladder import Plan
from beepi.records.record import Record
from beepi.service.capture import Capturer
from beepi.service.locks import ServiceLock, is_camera_wanted
from beepi.service.notify import feed_watchdog, notify, tick_seconds
from beepi.service.publishing import Publishing
from beepi.service.record_writer import RecordWriter
from beepi.service.slots import Slots
from beepi.service.worker import Worker
from beepi.system import clock

log = logging.getLogger(__name__)

LAST_SAVE_SECONDS = 60
_WARM_UP_SECONDS = 30
_LONG_WAIT_SECONDS = 3600
_LEAST_MOVE_SECONDS = 1
_LENDING_SECONDS, _LENDING_POLL_SECONDS = 120, 0.2
_LEAST_FOOTAGE_SECONDS = 2


class Service:
    """Holds the data folder, the counting process and the broker for the length of a `with` block."""

    def __init__(self, file: ConfigFile) -> None:
        self._file, self._config = file, file.first
        self._worker = Worker(self._config)
        self._on_schedule = True
        self._halting = self._resumes = False
        self._edited: Config | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._lock = stack.enter_context(closing(ServiceLock(self._config.data_dir)))
            self._record_writer = stack.enter_context(closing(RecordWriter(self._config)))
            self._publishing = stack.enter_context(closing(Publishing(self._record_writer)))
            stack.callback(lambda: self._worker.stop())  # whichever it is by then
            self._start(self._worker)
            self._capturer = Capturer(self._config, self._worker, self._record_writer)
            self._publishing.update(self._config)
            self._resources = stack.pop_all()
        return self

    def __exit__(self, kind: Any, *_: object) -> None:
        notify("STOPPING=1")
        if kind in (None, KeyboardInterrupt) and not self._halting:
            self._lock.post(None)  # a service that was told to stop owes no capture
        self._resources.close()

    def run(self, captures: int | None = None) -> Iterator[Record]:
        """Each capture's record. A set number of them starts at once, ignores the hours, and never halts."""
        self._on_schedule = not captures
        start = time.time() if captures else 0
        self._slots = Slots(self._schedule, owed=start or self._lock.due, origin=start)
        self._check_slots("the service was not running")
        log.info("%s: the first capture is at %s", self._config.hive, clock.local_text(self._slots.due))
        notify("READY=1")
        for number in islice(count(1), captures):
            self._wait()
            goes_on = (
                number != captures and not self._edited and self._slots.is_open(self._config.camera.seconds)
            )
            record = self._capturer.capture(self._take_slot, goes_on)
            self._resumes = self._capturer.has_no_pause and self._has_footage(record)
            self._publishing.update(self._config, record)
            self._capturer.retime_if_due(record)
            yield record
        self._finish()

    @property
    def _schedule(self) -> ScheduleSection:
        schedule = self._config.schedule
        return schedule if self._on_schedule else ScheduleSection(every_seconds=schedule.every_seconds)

    def _take_slot(self, plan: Plan) -> None:
        self._slots.take(plan.every_seconds)
        self._lock.post(self._slots.due)
        notify("STATUS=Capturing")

    def _wait(self) -> None:
        self._attend("the capture before ran too long")
        self._lend_camera()
        if self._capturer.is_watching or (self._resumes and self._config.watches and self._slots.is_open()):
            self._slots.hurry()
        while self._slots.seconds_left:
            if not self._halting and self._may_halt(self._slots.seconds_left):
                self._halt()
            if self._pause(self._slots.seconds_left - _WARM_UP_SECONDS):
                with suppress(BeepiError):  # the capture tries again, and records the reason
                    self._worker.start()
                self._pause(self._slots.seconds_left)
                self._lend_camera()
        self._halting = False

    def _has_footage(self, record: Record) -> bool:
        """A camera that is dark, or fails at once, is tried once a slot and no oftener."""
        least = min(_LEAST_FOOTAGE_SECONDS, self._config.camera.seconds / 2)
        return record.status not in ("dark", "failed") and (record.seconds or 0) >= least

    def _lend_camera(self) -> None:
        """A schedule without a pause has to make one."""
        end = time.monotonic() + _LENDING_SECONDS
        while self._config.watches and not self._capturer.is_watching and time.monotonic() < end:
            if not is_camera_wanted(self._config.data_dir):
                return
            time.sleep(_LENDING_POLL_SECONDS)
            self._attend("the camera was lent")

    def _pause(self, seconds: float) -> bool:
        """False, and early, if the next capture has moved."""
        due, end = self._due_monotonic, time.monotonic() + seconds
        notify(f"STATUS=Next capture at {clock.local_text(self._slots.due)}")
        while (left := end - time.monotonic()) > 0:
            if self._slots.seconds_left > _LONG_WAIT_SECONDS:
                self._worker.stop()
            time.sleep(min(left, tick_seconds()))
            self._attend("the service was held up")
            if self._has_moved(due):
                return False
        return True

    @property
    def _due_monotonic(self) -> float:
        """A step of the clock changes this, even if the capture keeps its time of day."""
        return time.monotonic() + self._slots.seconds_left

    def _has_moved(self, due_monotonic: float) -> bool:
        return abs(self._due_monotonic - due_monotonic) > _LEAST_MOVE_SECONDS

    def _attend(self, cause_of_delay: str) -> None:
        feed_watchdog()
        self._reload()
        self._check_slots(cause_of_delay)
        self._record_writer.save()
        self._publishing.update(self._config)

    def _check_slots(self, cause_of_delay: str) -> None:
        gap = self._slots.check()
        self._lock.post(self._slots.due)
        back_to_back = self._config.schedule.every_seconds <= self._config.camera.seconds
        if gap and self._on_schedule and not back_to_back:
            cause = "the clock jumped ahead" if gap.clock_jumped else cause_of_delay
            self._capturer.miss(gap.due, f"{cause}; no capture until {clock.utc_text(self._slots.due)}")

    def _may_halt(self, seconds: float) -> bool:
        busy = self._record_writer.waiting or self._record_writer.checking
        return self._on_schedule and not busy and self._capturer.power.halts(seconds)

    def _halt(self) -> None:
        due, self._halting = self._due_monotonic, True
        self._publishing.flush()
        self._capturer.power.halt_for(self._slots.seconds_left, self._pause)
        self._halting = not self._has_moved(due)  # a capture that has moved needs a new request

    def _reload(self) -> None:
        try:
            self._edited = self._file.edited() or self._edited
            if self._capturer.is_watching:  # it ends with the capture under way
                return
            config, self._edited = self._edited, None
            if not config or config == self._config:
                return
            self._worker.stop()  # there is no memory for two
            self._start(worker := Worker(config))
        except BeepiError as error:
            log.warning("%s; keeping the settings from before", error)
            return
        self._config, self._worker = config, worker
        self._record_writer.publish = config.mqtt is not None
        self._capturer = Capturer(config, worker, self._record_writer)
        self._slots.follow(self._schedule)
        log.info("using the new settings in %s", self._file.path)

    def _start(self, worker: Worker) -> None:
        try:
            worker.start()
        except ConfigError as error:
            raise ConfigError(f"{self._file.path}: {error}") from error

    def _finish(self) -> None:
        self._worker.stop()
        deadline = time.monotonic() + LAST_SAVE_SECONDS
        while not self._record_writer.save() and self._record_writer.waiting:
            if self._record_writer.checking:  # healing a large database takes minutes on a Pi
                deadline = time.monotonic() + LAST_SAVE_SECONDS
            if time.monotonic() > deadline:
                raise OutputError(
                    f"{self._config.database}: cannot store {self._record_writer.waiting} record(s)"
                )
            feed_watchdog()
            time.sleep(0.25)
        self._publishing.update(self._config)
        self._publishing.flush()
