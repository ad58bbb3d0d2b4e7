"""A hive's traffic by time of day, and what is usual for it.

Days are any 24 hours, and slots go by UTC, so no time zone is needed.
"""

from dataclasses import dataclass
from functools import lru_cache
from statistics import median
from typing import NamedTuple

from beepi.alerts.alert import DAY, HOUR
from beepi.records.observations import Observation

SLOT = 2 * HOUR
SLOTS_A_DAY = DAY // SLOT
USUAL_DAYS, FEWEST_DAYS, LOOK_BACK_DAYS = 7, 2, 14
_REMEMBERED = 2 * LOOK_BACK_DAYS * SLOTS_A_DAY
PASSAGES_PER_BEE_SECOND = 0.7  # roughly; it only places the floors for a view without an entrance
FLYING_PASSAGES = 2000  # a day, both ways. Under this, a hive's pauses cannot be told from winter.


def slot_of(when: float) -> int:
    return int(when // SLOT)


def passages(seen: Observation) -> float | None:
    if seen.bees_in is not None and seen.bees_out is not None:
        return seen.bees_in + seen.bees_out
    if seen.moving_bees is not None and seen.seconds:
        return seen.moving_bees * seen.seconds * PASSAGES_PER_BEE_SECOND
    return None


@dataclass(slots=True)
class Slot:
    shown_by: Observation
    passages: float = 0
    seconds: float = 0
    rate: float = 0


class Day(NamedTuple):
    share: float
    """Its traffic over the usual, at the times that it was watched."""
    watched: float
    """The part of a usual day's flight that those times hold."""


Usual = dict[int, float]
"""Passages a second, by slot of the day."""


class Traffic:
    """Of one view, counted in one way. A slot that is dark, blind or missing is unknown, and is left out."""

    def __init__(self, view: str) -> None:
        self.view = view
        self.slots: dict[int, Slot] = {}
        # Asked again and again, and only of slots that are complete.
        self.usual, self.peak_rate = lru_cache(_REMEMBERED)(self._usual), lru_cache(1)(self._peak_rate)
        self._usual_rate = lru_cache(_REMEMBERED)(self._median_rate)

    def add(self, seen: Observation, count: float) -> None:
        number = slot_of(seen.at)
        slot = self.slots.get(number) or self.slots.setdefault(number, Slot(seen))
        slot.passages += count
        slot.seconds += seen.seconds or 0
        slot.rate = slot.passages / slot.seconds

    def forget(self, before: int) -> None:
        self.slots = {number: slot for number, slot in self.slots.items() if number >= before}

    def _usual(self, before: int) -> Usual:
        """Medians of the latest days before that slot."""
        rates = ((latest, self._usual_rate(latest)) for latest in range(before - SLOTS_A_DAY, before))
        return {latest % SLOTS_A_DAY: rate for latest, rate in rates if rate is not None}

    def _median_rate(self, latest: int) -> float | None:
        numbers = range(latest, latest - LOOK_BACK_DAYS * SLOTS_A_DAY, -SLOTS_A_DAY)
        rates = [slot.rate for slot in map(self.slots.get, numbers) if slot][:USUAL_DAYS]
        return median(rates) if len(rates) >= FEWEST_DAYS else None

    def day(self, end: int, usual: Usual) -> Day:
        """The 24 hours before the slot `end`."""
        seen = expected = 0.0
        for number in range(end - SLOTS_A_DAY, end):
            if (slot := self.slots.get(number)) and (rate := usual.get(number % SLOTS_A_DAY)) is not None:
                seen, expected = seen + slot.rate, expected + rate
        return Day(seen / expected, expected / sum(usual.values())) if expected else Day(0, 0)

    def _peak_rate(self, before: int) -> float | None:
        """The busiest slot of a good day among the latest: orientation flights are usual too."""
        days = (
            range(end - SLOTS_A_DAY, end)
            for end in range(before, before - LOOK_BACK_DAYS * SLOTS_A_DAY, -SLOTS_A_DAY)
        )
        rates = ([slot.rate for slot in map(self.slots.get, day) if slot] for day in days)
        peaks = sorted(map(max, filter(None, rates)))
        return peaks[3 * len(peaks) // 4] if len(peaks) > FEWEST_DAYS else None


def daily_passages(usual: Usual) -> float:
    return SLOT * sum(usual.values())
