"""A collector's part in keeping a fleet whole: it checks each box's tally, and asks for what differs."""

import math
import time
import uuid
from collections import Counter
from typing import NamedTuple

from beepi.mqtt.connection import Message
from beepi.mqtt.topics import wanted_beside
from beepi.records.collector_state import Shortfall
from beepi.records.store import Store
from beepi.records.tallies import Gap, Sum, Sums, Tally, Wanted, held_days, sums_by_period

FRUITLESS_TRIES = 2  # then the rows are ones that the collector refuses, or that only it has
# The broker holds what is asked for, so a whole fleet must not send its history at once.
ROWS_PER_SECOND, ROWS_PER_REQUEST = 1000, 3000
_PERIODS_PER_REQUEST = 40  # keeps it under 64 kB


class Finding(NamedTuple):
    shortfalls: dict[str, Shortfall]
    request: Message | None


class Audit:
    """Lives as long as one session at the broker and one database, so the loss of either starts it afresh."""

    def __init__(self) -> None:
        self._tallies: dict[str, Tally] = {}  # by topic, as the next
        self._asked: dict[str, Wanted] = {}
        self._fruitless: Counter[tuple[str, str]] = Counter()
        self._rested = 0.0

    @property
    def due(self) -> float:
        return self._rested if self._tallies else math.inf

    def hear(self, topic: str, tally: Tally) -> None:
        self._tallies[topic] = tally

    def check_next(self, store: Store) -> Finding:
        """Call once the records that came before the tally are stored."""
        topic, tally = next(iter(self._tallies.items()))
        asked = self._asked.pop(topic, None)
        if asked and asked.id == tally.answered:
            self._judge(store, asked)
            asked = None
        shortfalls, gaps, room = {}, list[Gap](), ROWS_PER_REQUEST
        for sums in tally.hives:
            days = held_days(store, sums)
            lacking = _lacking(sums, sums_by_period(days, sums.last))
            since = min((period for period, rows in lacking.items() if rows), default=None)
            shortfalls[sums.hive] = Shortfall(sum(lacking.values()), since and f"{since}-01"[:10])
            hopeful = [period for period in lacking if self._fruitless[sums.hive, period] < FRUITLESS_TRIES]
            periods = []
            for period in sorted(hopeful, reverse=True)[:_PERIODS_PER_REQUEST]:
                if room > 0:
                    periods.append(period)
                    room -= lacking[period]
            if periods:
                held = {day: own for day, own in days.items() if day.startswith(tuple(periods))}
                gaps.append(Gap(hive=sums.hive, first=sums.first, last=sums.last, periods=periods, held=held))
        del self._tallies[topic]
        if not gaps:
            return Finding(shortfalls, None)
        if not asked:
            self._rested = time.monotonic() + min(ROWS_PER_REQUEST - room, ROWS_PER_REQUEST) / ROWS_PER_SECOND
        # An open request keeps its id, since the box may be answering it at this moment.
        wanted = self._asked[topic] = asked or Wanted(id=uuid.uuid4().hex, gaps=gaps)
        message = Message(wanted_beside(topic), wanted.model_dump_json().encode(), retain=True)
        return Finding(shortfalls, message)

    def _judge(self, store: Store, asked: Wanted) -> None:
        for gap in asked.gaps:
            before = sums_by_period(gap.held, gap.last)
            after = sums_by_period(held_days(store, gap), gap.last)
            self._fruitless.update((gap.hive, p) for p in gap.periods if before.get(p) == after.get(p))


def _lacking(sums: Sums, held: dict[str, Sum]) -> dict[str, int]:
    """The periods that differ, each with the least number of rows that it lacks."""
    return {
        period: max(0, theirs.rows - held.get(period, Sum()).rows)
        for period, theirs in sums.periods.items()
        if theirs != held.get(period)
    }
