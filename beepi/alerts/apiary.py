"""The alerts of some hives, as a pure function of their records and the time."""

from collections import deque
from collections.abc import Iterable, Mapping
from functools import cache, partial

from beepi.alerts.alert import DAY, HOUR, Alert, Alerts, clock_time
from beepi.alerts.equipment import Equipment
from beepi.alerts.quiet import FLYING_SHARE, LONGEST_DAYS, MOST_DAYS_WITH_GAPS, Neighbours, Quiet, judged_day
from beepi.alerts.surge import Surge
from beepi.alerts.traffic import LOOK_BACK_DAYS, SLOT, Traffic, passages, slot_of
from beepi.records.observations import Observation

MEMORY_SECONDS = (LONGEST_DAYS + MOST_DAYS_WITH_GAPS + 2 * LOOK_BACK_DAYS + 1) * DAY
"""Older records have no part in an alert that is open now, unless its trouble has lasted ever since."""
MOST_OTHERS = 0.8
HORNET_SECONDS = 15 * HOUR  # a day of visits, wherever its midnight is


class Hive:
    """Takes one hive's records in order of time."""

    def __init__(self, name: str | None) -> None:
        self.alerts, self.last = Alerts(name), float("-inf")
        self.equipment = Equipment(self.alerts)
        self._surge, self._quiet = Surge(self.alerts), Quiet(self.alerts)
        self._traffic: dict[tuple[str, str, bool], Traffic] = {}
        self._unjudged: deque[tuple[int, Traffic]] = deque()

    def add(self, seen: Observation) -> None:
        self.last = seen.at
        self.alerts.pass_time(seen.at)
        self.equipment.add(seen)
        if seen.hornets:
            self._note_hornet(seen)
        if (count := passages(seen)) is None or not seen.seconds:
            return
        key = seen.view, seen.method, seen.bees_in is None
        traffic = self._traffic.get(key) or self._traffic.setdefault(key, Traffic(seen.view))
        if slot_of(seen.at) not in traffic.slots:
            self._unjudged.append((slot_of(seen.at) + 1, traffic))
        traffic.add(seen, count)
        self._surge.add(seen, count, traffic)

    def _note_hornet(self, seen: Observation) -> None:
        if "hornet" not in self.alerts.open:
            what = "A possible hornet" if seen.hornets == 1 else f"{seen.hornets} possible hornets"
            self.alerts.begin(
                "hornet", "hornet", seen.at, f"{what} at the entrance at {clock_time(seen.at)}.", seen
            )
            self.alerts.lapse("hornet", seen.at + HORNET_SECONDS)

    def judge(self, others_flew: Neighbours, until: float) -> None:
        while self._unjudged and self._unjudged[0][0] * SLOT <= min(self.last, until):
            end, traffic = self._unjudged.popleft()
            self._quiet.judge(traffic, end, others_flew)

    def flew(self, end: int) -> bool | None:
        """In the day before that slot. None where it is not known."""
        if self.last >= end * SLOT - DAY:  # or a slot that is still filling would be remembered as usual
            for traffic in self._traffic.values():
                if day := judged_day(traffic, end):
                    return day.share >= FLYING_SHARE
        return None

    def forget(self, before: float) -> None:
        self.alerts.forget(before)
        for traffic in self._traffic.values():
            traffic.forget(slot_of(before))
        self._traffic = {key: traffic for key, traffic in self._traffic.items() if traffic.slots}


def current_alerts(hives: Mapping[str | None, Hive], now: float) -> list[Alert]:
    """Oldest first. Hives that are judged together count as neighbours."""

    @cache
    def flying(end: int) -> dict[str | None, bool]:
        return {name: flew for name, hive in hives.items() if (flew := hive.flew(end)) is not None}

    def others_flew(name: str | None, end: int) -> bool:
        others = [flew for other, flew in flying(end).items() if other != name]
        return bool(others) and sum(others) >= MOST_OTHERS * len(others)

    found = []
    for name, hive in hives.items():
        hive.judge(partial(others_flew, name), now)
        found += [*hive.alerts.all(now), *hive.equipment.silence(now)]
    return sorted(found, key=lambda alert: (alert.start, alert.hive or "", alert.cause))


def alerts_of(records: Mapping[str | None, Iterable[Observation]], now: float) -> list[Alert]:
    hives = {name: Hive(name) for name in records}
    for name, hive in hives.items():
        for seen in records[name]:
            hive.add(seen)
    return current_alerts(hives, now)
