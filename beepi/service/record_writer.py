"""Gets each record into the database, sooner or later, and never holds up the capture loop."""

import errno
import logging
import os
import shutil
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Any

from beepi.config.file import Config
from beepi.errors import OutputError
from beepi.mqtt.fault import noted_fault
from beepi.records.identity import check
from beepi.records.queries import count_unsent
from beepi.records.reading import DatabaseError, read_only, recall
from beepi.records.record import Record
from beepi.records.store import Store
from beepi.service.checkup import Checkup
from beepi.service.clips import free_space
from beepi.service.notify import feed_watchdog
from beepi.service.unsaved import Unsaved
from beepi.system.files import cause_of

log = logging.getLogger(__name__)

_LOCK_WAIT_SECONDS = 0.25  # no signal gets through while SQLite waits
_NEARLY_FULL_BYTES = 200_000
_CHECKUP_WAIT_SECONDS = 1  # enough for most; a longer one goes on while records wait


class RecordWriter:
    """Refuses a database that waiting cannot mend, such as a newer one, with OutputError."""

    def __init__(self, config: Config) -> None:
        self._path, self._clips_dir = config.database, config.clips_dir
        self.publish = config.mqtt is not None
        self.databases = 0
        """How many it has opened. When this grows, other connections are to a file that has gone."""
        self._store: Store | None = None
        self._file: os.stat_result | None = None
        self._checkup = Checkup(self._path, self._clips_dir)
        self._trouble: str | None = None
        self._unsaved = Unsaved(config.data_dir)
        self._records = deque(self._unsaved.left_behind)
        self._state: dict[str, Any] = {}
        self._unread: set[str] = set()
        error = self._try_to_save()
        if error and not (self._is_full(error) or getattr(error, "locked", False) or self._checkup.damage):
            self.close()
            raise error

    def close(self) -> None:
        self._checkup.stop(_CHECKUP_WAIT_SECONDS)
        self._close_store()

    @property
    def checking(self) -> bool:
        """Records wait while the database is checked or healed."""
        return self._checkup.running

    @property
    def waiting(self) -> int:
        return len(self._records)

    def expect(self, stand_in: Record) -> None:
        """If the process dies before it adds a record with this id, the next run stores this one."""
        self._write_file(self._with_box_troubles(stand_in))

    def add(self, record: Record) -> Record:
        """Returns it as it is stored."""
        record = self._with_box_troubles(record)
        self._records.append(record)
        try:
            self.save()
        finally:  # also when a stop signal ends the wait for a locked database
            if self._records:
                self._write_file(record)
        return record

    def remember(self, key: str, value: Any) -> None:
        """Stored by the next `add` or `save`."""
        self._state[key] = value

    def recall(self, key: str) -> Any:
        if key in self._state:
            return self._state[key]
        with suppress(OutputError), read_only(self._path, _LOCK_WAIT_SECONDS) as connection:
            with suppress(ValueError):
                return recall(connection, key)
            return None
        self._unread.add(key)
        return None

    def save(self) -> bool:
        """True once nothing waits."""
        if self._store and not (self._records or self._state or self._checkup.due):
            return True
        error = self._try_to_save()
        if error and str(error) != self._trouble:
            log.warning("%s; records wait, and counting goes on", error)
        elif self._trouble and not (error or self.checking):
            log.info("%s takes records again", self._path)
        self._trouble = str(error) if error else None
        return not (self._records or self._state)

    def _with_box_troubles(self, record: Record) -> Record:
        free, fault = None, noted_fault(self._path.parent) if self.publish else None
        with suppress(OSError):
            free = shutil.disk_usage(self._path.parent).free // 1_000_000
        if fault:
            with suppress(OutputError), read_only(self._path, _LOCK_WAIT_SECONDS) as connection:
                # A box that has just woken may still be joining its network.
                fault = fault if count_unsent(connection) else None
        return replace(record, disk_free_mb=free, broker_fault=fault)

    def _try_to_save(self) -> OutputError | None:
        may_heal = True
        while True:
            try:
                if self._checkup.due:
                    self._close_store()
                    self._checkup.start()
                    self._checkup.wait(_CHECKUP_WAIT_SECONDS)
                if not self.checking:
                    self._write_database()
                return None
            except OutputError as error:
                if isinstance(error, DatabaseError) and error.damaged and may_heal:
                    may_heal = False
                    self._checkup.damage = self._checkup.damage or error.cause
                elif not (self._is_full(error) and free_space(self._clips_dir)):
                    return error

    def _write_database(self) -> None:
        store = self._checked_store()
        while self._records:
            feed_watchdog()
            store.add(self._records[0], self.publish)
            self._unsaved.remove(self._records.popleft())
        for key, value in self._state.items():
            # A value that was worked out while the stored one could not be read must not displace it.
            if key not in self._unread or store.recall(key) is None:
                store.remember(key, value)
        self._state.clear()
        self._unread.clear()

    def _checked_store(self) -> Store:
        """The check has a connection of its own: the writer's cache would hide damage on the disk."""
        if self._store and self._store.moved:
            self._close_store()
        if self._store:
            check(self._path, _LOCK_WAIT_SECONDS)
        else:
            self._store = Store(self._path, _LOCK_WAIT_SECONDS)
            self.databases += not (self._file and os.path.samestat(self._file, self._store.file))
            self._file = self._store.file
        return self._store

    def _close_store(self) -> None:
        if self._store:
            self._store.close()
            self._store = None

    def _write_file(self, record: Record) -> None:
        while True:
            try:
                return self._unsaved.write(record)
            except OSError as error:
                if not (error.errno == errno.ENOSPC and free_space(self._clips_dir)):
                    return log.warning("a record is held only in memory: %s", cause_of(error))

    def _is_full(self, error: OutputError) -> bool:
        """SQLite reports some writes to a full disk as plain I/O errors."""
        if isinstance(error, DatabaseError) and not error.locked:
            with suppress(OSError):
                return error.full or shutil.disk_usage(self._path.parent).free < _NEARLY_FULL_BYTES
        return False
