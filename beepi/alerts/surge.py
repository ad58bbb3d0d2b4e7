"""Far more traffic than the hive's usual: mostly out, as in a swarm, or both ways, as in robbing."""

from collections import deque

from beepi.alerts.alert import HOUR, MINUTE, Alerts, clock_time
from beepi.alerts.traffic import FLYING_PASSAGES, Traffic, daily_passages, slot_of
from beepi.records.observations import Observation

TIMES_THE_PEAK = 4
LEAST_RATE = 150 / MINUTE  # a small swarm of 2,000 leaves at this rate for a quarter of an hour
UNKNOWN_PEAK = 200 / MINUTE  # both ways, at a strong hive in summer
OUT_PER_IN = 3
LEAST_FOOTAGE = 10
BOTH_WAYS_SECONDS = 45 * MINUTE  # longer than orientation flights
CALM_SECONDS = 2 * HOUR


def is_exodus(bees_in: int | None, bees_out: int | None, seconds: float | None) -> bool:
    """Whatever is usual at this hive."""
    return bool(bees_out and seconds and bees_out >= max(LEAST_RATE * seconds, OUT_PER_IN * (bees_in or 0)))


class Surge:
    def __init__(self, alerts: Alerts) -> None:
        self._alerts = alerts
        self._busy: deque[Observation] = deque()

    def add(self, seen: Observation, count: float, traffic: Traffic) -> None:
        """`traffic` is that of the capture's own view."""
        if (seen.seconds or 0) < LEAST_FOOTAGE:
            return
        if sign := self._sign(seen, count, traffic):
            self._alerts.begin("surge", "surge", seen.at, sign, seen)
            self._alerts.lapse("surge", seen.at + CALM_SECONDS)

    def _sign(self, seen: Observation, count: float, traffic: Traffic) -> str | None:
        assert seen.seconds
        rate, slot = count / seen.seconds, slot_of(seen.at)
        if rate < LEAST_RATE:
            self._busy.clear()
            return None
        peak = traffic.peak_rate(slot)
        left = (seen.bees_out or 0) / seen.seconds
        usual_out = (UNKNOWN_PEAK if peak is None else peak) / 2
        if is_exodus(seen.bees_in, seen.bees_out, seen.seconds) and left >= TIMES_THE_PEAK * usual_out:
            figure = f"{left * MINUTE:.0f} departures a minute"
            if peak and usual_out * MINUTE >= 1:
                figure = f"{left / usual_out:.0f} times the usual departures"
            return f"{figure} at {clock_time(seen.at)}, few returning: possibly a swarm."
        # After winter, any flight is many times the usual.
        if not peak or rate < TIMES_THE_PEAK * peak or daily_passages(traffic.usual(slot)) < FLYING_PASSAGES:
            self._busy.clear()
            return None
        self._busy.append(seen)
        while self._busy[0].at < seen.at - CALM_SECONDS:
            self._busy.popleft()
        if seen.at - self._busy[0].at < BOTH_WAYS_SECONDS:
            return None
        guess = "both ways: possibly robbing" if seen.bees_in is not None else "direction unknown"
        return f"{rate / peak:.0f} times the usual traffic since {clock_time(self._busy[0].at)}, {guess}."
