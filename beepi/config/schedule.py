"""The `[schedule]` section, and the times that it gives. All times are Unix seconds."""

import math
import re
import time
from typing import Self

from pydantic import Field, field_validator, model_validator

from beepi.config import sun
from beepi.config.section import Section

HOUR, DAY = 3600, 86400
_TIME = r"\s*([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)\s*"
_LEAST_DAY = HOUR  # so that a box in the polar night still shows that it is alive


class ScheduleSection(Section):
    every_seconds: float = Field(default=900, ge=0.001, le=7 * DAY)
    hours: str | None = None
    latitude: float | None = Field(default=None, ge=-90, le=90)
    longitude: float | None = Field(default=None, ge=-180, le=180)

    @field_validator("hours")
    @classmethod
    def _check_hours(cls, hours: str) -> str:
        _window(hours)
        return hours

    @model_validator(mode="after")
    def _check_place(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("give both latitude and longitude")
        if self.hours and self.latitude is not None:
            raise ValueError("give hours, or latitude and longitude, not both")
        return self

    def next_slot(self, earliest: float, origin: float = 0) -> float:
        """The first multiple of the interval, from `earliest` on, that is within the active hours."""
        slot = self._round_up(earliest, origin)
        if self.is_active(slot):
            return slot
        opening = math.ceil(slot / 60) * 60
        while not self.is_active(opening):
            opening += 60
        slot = self._round_up(opening, origin)
        return slot if self.is_active(slot) else opening  # a long interval can step over a short day

    def active_seconds(self, when: float) -> float:
        """In the day around `when`."""
        if self.latitude is not None:
            return max(_LEAST_DAY, sun.day_length(self.latitude, sun.declination(when)))
        return _window(self.hours)[1] if self.hours else DAY

    @property
    def longest_night(self) -> float:
        if self.latitude is not None:
            return DAY - max(_LEAST_DAY, sun.day_length(abs(self.latitude), -sun.TILT))
        night = DAY - self.active_seconds(0)
        return night and night + HOUR  # when daylight saving ends

    def _round_up(self, when: float, origin: float) -> float:
        return origin + math.ceil((when - origin) / self.every_seconds) * self.every_seconds

    def is_active(self, when: float) -> bool:
        if self.longitude is not None:
            return abs(sun.seconds_after_noon(when, self.longitude)) <= self.active_seconds(when) / 2
        if self.hours:
            start, length = _window(self.hours)
            local = when + time.localtime(when).tm_gmtoff
            return (local - start) % DAY < length
        return True


def _window(hours: str) -> tuple[int, int]:
    """Its start after local midnight, and its length."""
    if not (match := re.fullmatch(f"{_TIME}-{_TIME}", hours)):
        raise ValueError(f'must be like "06:00-21:00", not {hours!r}')
    start, end = (int(match[i]) * HOUR + int(match[i + 1]) * 60 for i in (1, 3))
    if start == end:
        raise ValueError("must end at another time than it starts; leave it out for all day")
    return start, (end - start) % DAY or DAY
