"""Works out alerts beside the page's requests, since the first reading of a database takes a while."""

import threading
import time
from collections import deque
from concurrent.futures import Future, wait
from pathlib import Path

from beepi.alerts.alert import Alert
from beepi.alerts.monitor import AHEAD_SECONDS, SEASON_SECONDS, Monitor
from beepi.records.reading import read_only
from beepi.web.summary import LATELY_SECONDS

_PATIENCE_SECONDS, _FRESH_SECONDS = 0.1, 2


class Watch:
    """The alerts of the `seconds` that end at `until`, or else at each hive's last record."""

    def __init__(self, database: Path, seconds: float = SEASON_SECONDS, until: float | None = None) -> None:
        self._database, self.until = database, until
        self._monitor, self._lock = Monitor(seconds), threading.Lock()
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
    """Of one database: the last week, which is soonest read, the present season and two earlier ones."""

    def __init__(self, database: Path) -> None:
        self._database, self.present = database, Watch(database)
        self.lately = Watch(database, LATELY_SECONDS + AHEAD_SECONDS)
        self._past: deque[Watch] = deque(maxlen=2)

    def covering(self, start: float, end: float, hives_last: float) -> Watch:
        if start >= hives_last - SEASON_SECONDS:
            return self.present
        for watch in list(self._past):
            if watch.until and watch.until - SEASON_SECONDS <= start and end <= watch.until:
                return watch
        self._past.append(watch := Watch(self._database, until=end))
        return watch
