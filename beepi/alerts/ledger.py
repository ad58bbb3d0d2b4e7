"""Which alerts have been told, and the notices that still wait to go out.

It is a file of its own, so that a database that is locked, healed or replaced repeats nothing.
"""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter

from beepi.alerts.alert import DAY, Alert
from beepi.system.files import cause_of, write_whole

log = logging.getLogger(__name__)

NEWS_SECONDS = 7 * DAY
"""For so long an alert's end is news, and a notice is tried."""
BROKER, APPRISE = "broker", "apprise"


@dataclass(eq=False)
class Notice:
    """An alert's start, or its end."""

    alert: Alert
    made: float
    owed: set[str]
    """The outlets that it has yet to go through."""
    reached: set[str] = field(default_factory=set)
    """Digests of the addresses that have it."""


@dataclass
class _Entry:
    alert: Alert
    outlets: set[str]
    """Where its start went, and so where its end goes."""


@dataclass
class _Contents:
    since: float
    """What had ended before the first start is history."""
    told: list[_Entry] = field(default_factory=list)
    """The latest of each hive and cause."""
    waiting: list[Notice] = field(default_factory=list)


class Ledger:
    """Safe to share between threads."""

    def __init__(self, path: Path, now: float) -> None:
        self._path, self._lock = path, threading.Lock()
        self._format, self._saved = TypeAdapter(_Contents), b""
        self._contents = _Contents(since=now)
        with suppress(OSError, ValueError):
            self._saved = path.read_bytes()
            self._contents = self._format.validate_json(self._saved)

    def update(
        self, found: Iterable[Alert], now: float, outlets_of: Callable[[Alert, float], set[str] | None]
    ) -> list[Alert]:
        """Queues and returns the starts and ends that are new. One thread calls this.

        `outlets_of` also gets the time of the first start, and gives None for an alert that is no news.
        """
        since = min(self._contents.since, now)
        told = {(entry.alert.hive, entry.alert.cause): entry for entry in self._contents.told}
        groups: dict[tuple[str | None, str], list[Alert]] = defaultdict(list, {key: [] for key in told})
        for alert in found:
            if not alert.end or alert.end >= max(since, now - NEWS_SECONDS):
                groups[alert.hive, alert.cause].append(alert)
        notices = []
        for key, alerts in groups.items():
            for entry in _changes(told.get(key), alerts, now, lambda alert: outlets_of(alert, since)):
                told[key] = entry
                notices.append(Notice(entry.alert, now, set(entry.outlets)))
        with self._lock:
            self._contents.told = list(told.values())
            waiting = [*self._contents.waiting, *notices]
            self._contents.waiting = [notice for notice in waiting if notice.made > now - NEWS_SECONDS]
            self._save()
        return [notice.alert for notice in notices]

    def told(self, outlet: str | None = None) -> list[Alert]:
        """The latest alert of each hive and cause, or of those the ones that went through `outlet`."""
        with self._lock:
            return [entry.alert for entry in self._contents.told if not outlet or outlet in entry.outlets]

    def waiting(self, outlet: str) -> list[Notice]:
        """Oldest first."""
        with self._lock:
            return [notice for notice in self._contents.waiting if outlet in notice.owed]

    def note_reached(self, notice: Notice, address_digest: str) -> None:
        with self._lock:
            notice.reached.add(address_digest)
            self._save()

    def strike_off(self, notice: Notice, outlet: str) -> None:
        with self._lock:
            notice.owed.discard(outlet)
            self._save()

    def _save(self) -> None:
        self._contents.waiting = [notice for notice in self._contents.waiting if notice.owed]
        if (text := self._format.dump_json(self._contents)) != self._saved:
            self._saved = text
            try:
                write_whole(self._path, text)
            except OSError as error:
                self._saved = b""
                log.warning("%s: %s; a restart may repeat an alert", self._path, cause_of(error))


def _changes(
    told: _Entry | None, alerts: list[Alert], now: float, outlets_of: Callable[[Alert], set[str] | None]
) -> Iterator[_Entry]:
    """For one hive and cause. A backlog can move an open alert's start, or show that it never was."""
    if told and not told.alert.end:
        start = told.alert.start
        same = next((alert for alert in alerts if not alert.end or alert.end >= start), None)
        if same and not same.end:
            return
        told = replace(told, alert=replace(told.alert, end=same.end if same else max(now, start)))
        yield told
    for alert in alerts:
        told_until = (told and told.alert.end) or 0
        is_known = alert.end and (alert.start < told_until or alert.end == told_until)
        if not is_known and (outlets := outlets_of(alert)) is not None:
            yield _Entry(replace(alert, end=None), outlets)
            if alert.end:
                yield _Entry(alert, outlets)
