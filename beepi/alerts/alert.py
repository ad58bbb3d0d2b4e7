"""An alert, and the list in which a rule opens and closes its own."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any, Literal

from beepi.records.observations import Observation
from beepi.system.clock import utc_text

MINUTE, HOUR, DAY = 60, 3600, 86400
Kind = Literal["camera", "box", "quiet", "surge", "hornet"]


@dataclass(frozen=True)
class Alert:
    hive: str | None
    kind: Kind
    cause: str
    """Which rule of its kind raised it. A hive has one open alert of a cause at most."""
    start: float
    """When the records first sufficed to raise it, in Unix seconds."""
    text: str
    record_id: str | None = None
    clip: str | None = None
    end: float | None = None

    def as_dict(self) -> dict[str, Any]:
        """docs/alerts.md explains each key."""
        times = {"started_at": utc_text(self.start), "ended_at": self.end and utc_text(self.end)}
        more = {"text": self.text, "cause": self.cause, "record_id": self.record_id, "clip": self.clip}
        return {"hive": self.hive, "kind": self.kind, **times, **more}


class Alerts:
    """Those of one hive."""

    def __init__(self, hive: str | None) -> None:
        self._hive = hive
        self._ended: list[Alert] = []
        self.open: dict[str, Alert] = {}
        self._lapses: dict[str, float] = {}

    def empty(self) -> "Alerts":
        return Alerts(self._hive)

    def all(self, now: float = -math.inf) -> list[Alert]:
        """With the ends that are due by `now`. They are not kept, since a late record may put them off."""
        due = {cause: when for cause, when in self._lapses.items() if when <= now}
        return [*self._ended, *(replace(alert, end=due.get(cause)) for cause, alert in self.open.items())]

    def lapse(self, cause: str, when: float) -> None:
        """The open alert of that cause will end then, even if no record comes."""
        self._lapses[cause] = when

    def pass_time(self, now: float) -> None:
        for cause, when in list(self._lapses.items()) if self._lapses else ():
            if when <= now:
                self.end(cause, self._lapses.pop(cause))

    def begin(self, kind: Kind, cause: str, start: float, text: str, shown_by: Observation) -> None:
        """While one of that cause is open, it only gains a clip if it has none: a watch keeps few."""
        if not (alert := self.open.get(cause)):
            self.open[cause] = Alert(self._hive, kind, cause, start, text, shown_by.id, shown_by.clip)
        elif not alert.clip:
            self.open[cause] = replace(alert, clip=shown_by.clip)

    def end(self, cause: str, when: float) -> None:
        if alert := self.open.pop(cause, None):
            self._ended.append(replace(alert, end=when))

    def forget(self, before: float) -> None:
        self._ended = [alert for alert in self._ended if (alert.end or 0) >= before]


def clock_time(when: float, with_date: bool = False) -> str:
    """With the zone, since a box, a collector and a phone may each have another."""
    return time.strftime("%H:%M %Z" + " on %Y-%m-%d" * with_date, time.localtime(when))
