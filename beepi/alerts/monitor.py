"""Follows a database as it grows, so that its alerts cost only the new rows."""

import math
from datetime import datetime

from beepi.alerts.alert import DAY, Alert
from beepi.alerts.apiary import MEMORY_SECONDS, Hive, current_alerts
from beepi.records.observations import Mark, last_mark, observations, stored_since, time_span
from beepi.records.queries import list_hives
from beepi.records.reading import Connection, has_table

SEASON_SECONDS = 185 * DAY  # the longest chart, with room for any time zone
AHEAD_SECONDS = 600  # a box's clock may be a little fast. Later records wait for their time.


class Monitor:
    """Gives the alerts that are open, or that ended within `seconds` of their hive's last record."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._seconds = seconds
        self._hives: dict[str | None, Hive] = {}
        self._mark = Mark()
        self._ahead: set[str | None] = set()
        self._tidied = -math.inf

    def alerts(self, connection: Connection, now: float) -> list[Alert]:
        if not has_table(connection, "counts"):
            return []
        mark, news = last_mark(connection), stored_since(connection, self._mark)
        if news is None:
            self._hives, self._ahead = {}, set()
            news = {hive.name: hive.last_at for hive in list_hives(connection) if hive.last_at}
        for name in {*news, *self._ahead}:
            hive = self._hives.get(name)
            if hive and (name not in news or _seconds(news[name]) > hive.last):
                self._read(connection, name, hive, hive.last, now)
            else:  # a backlog, a recount, or a clock that stepped back
                self._start(connection, name, now)
        self._mark = mark
        found = current_alerts(self._hives, now)
        if abs(now - self._tidied) > DAY and self._seconds < math.inf:
            self._tidied = now
            for hive in self._hives.values():
                hive.forget(max(hive.last, 0) - self._seconds - MEMORY_SECONDS)
        return [
            alert
            for alert in found
            if not alert.end or alert.end >= self._hives[alert.hive].last - self._seconds
        ]

    def _start(self, connection: Connection, name: str | None, now: float) -> None:
        """Reads further back while a trouble that is still open may be older than what was read."""
        first, last = time_span(connection, name, now + AHEAD_SECONDS)
        span = self._seconds + MEMORY_SECONDS
        while True:
            self._hives[name] = hive = Hive(name)
            self._read(connection, name, hive, last - span, now)
            lasting = (alert for alert in hive.alerts.all() if (alert.end or last) >= last - self._seconds)
            if last - span < first or all(alert.start > last - span + 7 * DAY for alert in lasting):
                return
            span *= 2

    def _read(self, connection: Connection, name: str | None, hive: Hive, after: float, now: float) -> None:
        self._ahead.discard(name)
        for seen in observations(connection, name, max(after, 0)):
            if seen.at > now + AHEAD_SECONDS:
                self._ahead.add(name)
                return
            if seen.at > after:
                hive.add(seen)


def _seconds(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
