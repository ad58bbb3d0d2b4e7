"""Gets each record into the database, sooner or later, and never holds up the capture loop."""

import errno
import logging
import shutil
import time
from collections import deque
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from beepi.config.file import Config
from beepi.errors import OutputError
from beepi.records.reading import DatabaseError, read_only, recall
from beepi.records.record import Record
from beepi.records.store import Store, check
from beepi.service.clips import free_space
from beepi.service.notify import feed_watchdog
from beepi.service.unsaved import Unsaved
from beepi.system.files import cause_of

log = logging.getLogger(__name__)

_LOCK_WAIT_SECONDS = 0.25  # no signal gets through while SQLite waits
_NEARLY_FULL_BYTES = 200_000
_SAVES_BETWEEN_CHECKS = 100
_LARGEST_CHECKED_BYTES = 20_000_000  # a check cannot be interrupted, so it must be short


class RecordWriter:
    """Refuses a database that waiting cannot mend, such as a newer one, with OutputError."""

    def __init__(self, config: Config) -> None:
        self._path, self._clips_dir = config.database, config.clips_dir
        self.publish = config.mqtt is not None
        self.databases = 0
        """How many it has opened. When this grows, other connections are to a file that has gone."""
        self._store: Store | None = None
        self._inode = self._saves = 0
        self._trouble: str | None = None
        self._unsaved = Unsaved(config.data_dir)
        self._records = deque(self._unsaved.left_behind)
        self._state: dict[str, Any] = {}
        if (error := self._try_to_save()) and not (self._is_full(error) or getattr(error, "locked", False)):
            self.close()
            raise error

    def close(self) -> None:
        if self._store:
            self._store.close()
            self._store = None

    @property
    def waiting(self) -> int:
        return len(self._records)

    def expect(self, stand_in: Record) -> None:
        """If the process dies before it adds a record with this id, the next run stores this one."""
        self._write_file(stand_in)

    def add(self, record: Record) -> None:
        self._records.append(record)
        try:
            self.save()
        finally:  # also when a stop signal ends the wait for a locked database
            if self._records:
                self._write_file(record)

    def remember(self, key: str, value: Any) -> None:
        """Stored by the next `add` or `save`."""
        self._state[key] = value

    def recall(self, key: str) -> Any:
        if key in self._state:
            return self._state[key]
        with suppress(OutputError, ValueError), read_only(self._path, _LOCK_WAIT_SECONDS) as connection:
            return recall(connection, key)
        return None

    def save(self) -> bool:
        """True once nothing waits."""
        if not (self._records or self._state):
            return True
        error = self._try_to_save()
        if error and str(error) != self._trouble:
            log.warning("%s; records wait, and counting goes on", error)
        elif self._trouble and not error:
            log.info("%s takes records again", self._path)
        self._trouble = str(error) if error else None
        return not error

    def _try_to_save(self) -> OutputError | None:
        may_set_aside = True
        while True:
            try:
                self._write_database()
                return None
            except OutputError as error:
                if isinstance(error, DatabaseError) and error.damaged and may_set_aside:
                    may_set_aside = False
                    self._set_aside(error)
                elif not (self._is_full(error) and free_space(self._clips_dir)):
                    return error

    def _write_database(self) -> None:
        store = self._checked_store()
        while self._records:
            feed_watchdog()
            store.add(self._records[0], self.publish)
            self._unsaved.remove(self._records.popleft())
        for key, value in self._state.items():
            store.remember(key, value)
        self._state.clear()
        self._saves += 1

    def _checked_store(self) -> Store:
        """The check has a connection of its own: the writer's cache would hide damage on the disk."""
        inode, size = _identify(self._path)
        if inode != self._inode:  # someone moved or deleted it
            self.close()
        thorough = self._saves % _SAVES_BETWEEN_CHECKS == 0 and size <= _LARGEST_CHECKED_BYTES
        check(self._path, thorough and not self._trouble, _LOCK_WAIT_SECONDS)
        if not self._store:
            self._store = Store(self._path, _LOCK_WAIT_SECONDS)
            self._inode = _identify(self._path)[0]
            self.databases += 1
        return self._store

    def _set_aside(self, error: OutputError) -> None:
        """Before closing it, or SQLite would fold the log into the damaged file."""
        stem = f"{self._path.stem}-damaged-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"
        names = (self._path.with_name(f"{stem}{f'-{n}' if n else ''}.db") for n in count())
        aside = next(name for name in names if not any(name.parent.glob(f"{name.name}*")))
        try:
            for suffix in ("-wal", "-shm", "-journal", ""):
                with suppress(FileNotFoundError):
                    Path(f"{self._path}{suffix}").rename(f"{aside}{suffix}")
        except OSError as failure:
            log.error("%s, and it cannot be set aside: %s", error, cause_of(failure))
            return
        log.error("%s; it is kept as %s, and a new database takes its place", error, aside.name)
        self.close()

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


def _identify(path: Path) -> tuple[int, int]:
    """Inode and size."""
    try:
        status = path.stat()
    except OSError:
        return 0, 0
    return status.st_ino, status.st_size
