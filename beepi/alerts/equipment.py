"""Alerts about the camera and the box."""

from collections import deque
from dataclasses import dataclass

from beepi.alerts.alert import DAY, HOUR, Alert, Alerts, clock_time
from beepi.records.observations import Observation

LASTING_SECONDS, LASTING_CAPTURES = HOUR, 3  # dew clears, and a driver or a broker restarts
LONGEST_STEP = 4 * HOUR  # the power budget's longest interval; a longer wait is a gap
LOW_BATTERY, GOOD_BATTERY = 15, 50  # far apart, or each night of a dull week would be news
LOW_DISK_MB, GOOD_DISK_MB = 100, 150  # kept clips give way at 200
AIMING_SECONDS = 7 * DAY
PAUSES_REMEMBERED, LATE_SECONDS, LONGEST_NIGHT = 3 * DAY, 2 * HOUR, DAY


@dataclass
class _Spell:
    """Captures in a row that share a trouble."""

    start: float
    seconds: float = 0
    captures: int = 0


class Equipment:
    def __init__(self, alerts: Alerts) -> None:
        self._alerts = alerts
        self._spells: dict[str, _Spell] = {}
        self._last: Observation | None = None
        self._counted: Observation | None = None
        self._moved: tuple[Observation, Observation] | None = None
        self._pauses: deque[tuple[float, float]] = deque()  # when each ended and its length, longest first
        self._live_since, self._blind = 0.0, False

    def add(self, seen: Observation) -> None:
        self._follow_pauses(seen)
        self._follow_picture(seen)
        self._follow_light(seen)
        self._follow_view(seen)
        self._follow_supplies(seen)
        self._last = seen

    def silence(self, now: float) -> list[Alert]:
        """The one alert that no record announces."""
        pending = self._alerts.empty()
        self._note_silence(pending, now)
        return pending.all()

    def _note_silence(self, alerts: Alerts, now: float) -> None:
        if (last := self._last) and last.live:
            # Records do not say when the box sleeps, so the night is learnt from the last days.
            night = self._pauses[0][1] if last.at - self._live_since > 2 * DAY else LONGEST_NIGHT
            due = last.at + max(min(night, LONGEST_NIGHT), 2 * (last.every_seconds or 0)) + LATE_SECONDS
            if now > due:
                since = clock_time(last.at, with_date=True)
                text = f"No record has come since {since}. Does the box have power and a network?"
                alerts.begin("box", "silent", due, text, last)

    def _follow_pauses(self, seen: Observation) -> None:
        self._note_silence(self._alerts, seen.at)
        if "silent" in self._alerts.open or not (self._last and self._last.live):
            self._alerts.end("silent", seen.at)
            self._live_since = seen.at
            self._pauses.clear()
            return
        pause = seen.at - self._last.at
        while self._pauses and self._pauses[-1][1] <= pause:
            self._pauses.pop()
        self._pauses.append((seen.at, pause))
        while self._pauses[0][0] < seen.at - PAUSES_REMEMBERED:
            self._pauses.popleft()

    def _follow_picture(self, seen: Observation) -> None:
        if seen.status == "dark" and self._blind:  # the dark hides a misted lens
            return
        self._blind, unusable = seen.status == "blind", seen.status in ("blind", "failed")
        if spell := self._lasting("picture", seen, unusable, LASTING_SECONDS):
            trouble = "been blind" if self._blind else "failed"
            text = f"The camera has {trouble} since {clock_time(spell.start)}: {seen.reason or 'unknown'}"
            self._alerts.begin("camera", "picture", seen.at, text, seen)

    def _follow_light(self, seen: Observation) -> None:
        if seen.status != "failed" and (spell := self._lasting("dark", seen, seen.status == "dark", DAY)):
            since = clock_time(spell.start, with_date=True)
            text = f"Every picture has been dark since {since}. Is the lens covered?"
            self._alerts.begin("camera", "dark", seen.at, text, seen)

    def _follow_view(self, seen: Observation) -> None:
        """A new view mends itself, unless its entrance is lost or it was set up by hand."""
        if seen.moving_bees is None or not seen.live:
            return
        before, self._counted = self._counted, seen
        if before and before.view != seen.view and not self._moved:
            self._moved = before, seen
        if not self._moved:
            return
        old, first = self._moved
        stale = seen.aim is not None and seen.aim == first.aim and old.aim is not None
        lost = old.bees_in is not None and seen.bees_in is None
        if seen.view != old.view and (stale or lost) and seen.at < first.at + AIMING_SECONDS:
            text = f"The view changed at {clock_time(first.at)}. Check the camera's mount, and aim it again."
            self._alerts.begin("camera", "moved", seen.at, text, seen)
        else:
            self._alerts.end("moved", seen.at)
            self._moved = None

    def _follow_supplies(self, seen: Observation) -> None:
        for cause, level, low, good, text in (
            ("battery", seen.battery_percent, LOW_BATTERY, GOOD_BATTERY, "The battery is down to {:.0f}%."),
            ("disk", seen.disk_free_mb, LOW_DISK_MB, GOOD_DISK_MB, "The disk has only {:.0f} MB free."),
        ):
            if level is not None and level <= low:
                self._alerts.begin("box", cause, seen.at, text.format(level), seen)
            elif cause in self._alerts.open and (seen.status != "failed" if level is None else level >= good):
                self._alerts.end(cause, seen.at)
        if spell := self._lasting("broker", seen, bool(seen.broker_fault), LASTING_SECONDS):
            text = f"Records have waited for the broker since {clock_time(spell.start)}: {seen.broker_fault}"
            self._alerts.begin("box", "broker", seen.at, text, seen)

    def _lasting(self, cause: str, seen: Observation, present: bool, seconds: float) -> _Spell | None:
        """The spell of this trouble, once it has lasted. Its alert ends with it."""
        if not present:
            if self._spells.pop(cause, None):
                self._alerts.end(cause, seen.at)
            return None
        spell = self._spells.setdefault(cause, _Spell(seen.at))
        if spell.captures and self._last:
            spell.seconds += min(seen.at - self._last.at, LONGEST_STEP)
        spell.captures += 1
        is_news = cause not in self._alerts.open
        return spell if is_news and spell.seconds >= seconds and spell.captures >= LASTING_CAPTURES else None
