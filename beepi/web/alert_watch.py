"""Works out alerts beside the page's requests, since the first reading of a database takes a while."""

import threading
import time
from collections import deque
from concurrent.futures import Future, wait
from pathlib import Path

from beepi.alerts.alert import DAY, Alert
from beepi.alerts.monitor import Monitor
from beepi.records.reading import read_only

SEASON_SECONDS = 185 * DAY  # the longest chart, with room for any time zone
_PATIENCE_SECONDS, _FRESH_SECONDS = 0.1, 2


class Watch:
    """A season of alerts: the one that ends at `until`, or else each hive's latest."""

    def __init__(self, database: Path, until: float | None = None) -> None:
        self._database, self.until = database, until
        self._monitor, self._lock = Monitor(SEASON_SECONDS), threading.Lock()
        self._reading: Future[list[Alert]] | None = None
        self._finished = 0.0

    def alerts(self) -> list[Alert] | None:
        """None while they are being worked out: ask again."""
        with self._lock:
            reading = self._reading
            if not reading or (reading.done() and time.monotonic() > self._finished + _FRESH_SECONDS):
                reading = self._reading = Future()
                # Not an executor, whose threads would hold up the exit.
                threading.Thread(target=self._read, args=[reading], daemon=True).start()
        return reading.result() if wait([reading], _PATIENCE_SECONDS).done else None

    def _read(self, reading: Future[list[Alert]]) -> None:
        try:
            with read_only(self._database) as connection:
                found = self._monitor.alerts(connection, min(self.until or time.time(), time.time()))
            self._finished = time.monotonic()
            reading.set_result(found)
        except Exception as error:
            self._finished = time.monotonic()
            reading.set_exception(error)


class Watches:
    """Of one database: the present, and the earlier seasons of the two charts."""

    def __init__(self, database: Path) -> None:
        self._database, self.present = database, Watch(database)
        self._past: deque[Watch] = deque(maxlen=2)

    def covering(self, start: float, end: float, hives_last: float) -> Watch:
        if start >= hives_last - SEASON_SECONDS:
            return self.present
        for watch in list(self._past):
            if watch.until and watch.until - SEASON_SECONDS <= start and end <= watch.until:
                return watch
        self._past.append(watch := Watch(self._database, end))
        return watch
