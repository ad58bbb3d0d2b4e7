"""Far less traffic than the hive's usual, for longer than weather explains."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from beepi.alerts.alert import Alerts
from beepi.alerts.traffic import (
    FLYING_PASSAGES,
    LOOK_BACK_DAYS,
    SLOT,
    SLOTS_A_DAY,
    Day,
    Traffic,
    Usual,
    daily_passages,
)

QUIET_SHARE, RECOVERED_SHARE, FLYING_SHARE = 0.15, 0.35, 0.6
STEADY_SHARE = 0.4  # of two weeks earlier: a hive under this was already on its way down
QUIET_DAYS, MOST_DAYS_WITH_GAPS = 3, 7
GLIMPSED, WATCHED = 0.2, 0.6
"""Of a day's flight: enough as one of three days, and enough by itself."""
LONGEST_DAYS = 30  # by then the low traffic is the usual, as in winter

Neighbours = Callable[[int], bool]
"""Whether the other hives flew in the day before a slot."""


class _Fall(NamedTuple):
    slot: int
    traffic: Traffic
    usual: Usual


def judged_day(traffic: Traffic, end: int) -> Day | None:
    """A well-watched day of a hive that flies, against the days before it."""
    usual = traffic.usual(end - SLOTS_A_DAY)
    day = traffic.day(end, usual)
    return day if day.watched >= WATCHED and daily_passages(usual) >= FLYING_PASSAGES else None


class Quiet:
    def __init__(self, alerts: Alerts) -> None:
        self._alerts = alerts
        self._fall: _Fall | None = None

    def judge(self, traffic: Traffic, end: int, others_flew: Neighbours) -> None:
        """Call for each slot that has traffic, in turn, with the number of the next."""
        if self._fall:
            if _is_over(self._fall, traffic, end):
                self._alerts.end("quiet", end * SLOT)
                self._fall = None
        elif found := _fall(traffic, end, QUIET_DAYS):
            question = "Has the weather been fit for flight? If so, look at the hive."
            self._begin(traffic, end, *found, f"{QUIET_DAYS} days. {question}")
        elif (found := _fall(traffic, end, 1)) and _is_left_behind(traffic, end, others_flew):
            self._begin(traffic, end, *found, "a day, while the other hives are flying.")

    def _begin(self, traffic: Traffic, end: int, share: float, usual: Usual, rest: str) -> None:
        """Its clip is from the time of day that should have been busiest."""
        last_day = (number for number in range(end - SLOTS_A_DAY, end) if number in traffic.slots)
        busiest = max(last_day, key=lambda number: usual.get(number % SLOTS_A_DAY, 0))
        text = f"{share:.0%} of the usual traffic for {rest}"
        self._alerts.begin("quiet", "quiet", end * SLOT, text, traffic.slots[busiest].shown_by)
        self._fall = _Fall(end, traffic, usual)


def _is_over(fall: _Fall, traffic: Traffic, end: int) -> bool:
    day = traffic.day(end, fall.usual)
    recovered = traffic is fall.traffic and day.watched >= GLIMPSED and day.share >= RECOVERED_SHARE
    return recovered or traffic.view != fall.traffic.view or end - fall.slot >= LONGEST_DAYS * SLOTS_A_DAY


def _days(traffic: Traffic, end: int, usual: Usual, most: int) -> Iterator[Day]:
    """Back from `end`, less those that were hardly watched."""
    days = (traffic.day(end - back * SLOTS_A_DAY, usual) for back in range(most))
    return (day for day in days if day.watched >= GLIMPSED)


def _fall(traffic: Traffic, end: int, days: int) -> tuple[float, Usual] | None:
    """The share of its usual traffic that the hive has had for that many days, if each one was quiet."""
    for span in range(days, MOST_DAYS_WITH_GAPS + 1):
        start = end - span * SLOTS_A_DAY
        usual = traffic.usual(start)
        if (latest := traffic.day(end, usual)).share > QUIET_SHARE or latest.watched < GLIMPSED:
            return None
        if max(shares := [day.share for day in _days(traffic, end, usual, span)]) > QUIET_SHARE:
            return None
        if len(shares) >= days:
            is_fall = _is_sudden(traffic, start, max(shares))
            return (sum(shares) / len(shares), usual) if is_fall else None
    return None


def _is_sudden(traffic: Traffic, start: int, share: float) -> bool:
    """In autumn's slow fall, the days just before were already far under the weeks before them."""
    usual = traffic.usual(start)
    before = islice(_days(traffic, start, usual, LOOK_BACK_DAYS), QUIET_DAYS)
    level = min(max((day.share for day in before), default=0), 1)
    earlier = daily_passages(traffic.usual(start - LOOK_BACK_DAYS * SLOTS_A_DAY))
    was_flying = level * daily_passages(usual) >= max(FLYING_PASSAGES, STEADY_SHARE * earlier)
    return was_flying and share <= QUIET_SHARE * level


def _is_left_behind(traffic: Traffic, end: int, others_flew: Neighbours) -> bool:
    """Not where that has happened before without harm: those hives have other weather."""

    def is_alone(at: int) -> bool:
        day = judged_day(traffic, at)
        return bool(day and day.share <= QUIET_SHARE and others_flew(at))

    earlier = range(end - 2 * SLOTS_A_DAY, end - LOOK_BACK_DAYS * SLOTS_A_DAY, -SLOTS_A_DAY // 2)
    return is_alone(end) and not any(map(is_alone, earlier))
