"""An archive's settings file: a section for each hive."""

import math
from contextlib import suppress
from datetime import date, datetime
from difflib import SequenceMatcher
from itertools import zip_longest
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, Field, model_validator

from beepi.classifiers.loading import shipped_names
from beepi.config.hive_settings import Clock, HiveSettings, hive_key
from beepi.config.section import Section, Text, validated
from beepi.config.toml_file import read_toml, shown_key
from beepi.errors import ConfigError, UsageError
from beepi.records.periods import DAY_COLUMNS
from beepi.records.record import KEYS
from beepi.vision.view import HiveSide


class DatedSection(Section):
    bee_length: float | None = None
    fps: float | None = None
    entrance: Any = None
    hive_side: HiveSide | None = None
    mask: Any = None
    timezone: Text | None = None
    model: Text | None = None

    def over(self, earlier: HiveSettings, folder: Path) -> HiveSettings:
        given = self.model_dump(include=set(DatedSection.model_fields), exclude_unset=True)
        if self.model and self.model not in shipped_names():
            given["model"] = str(folder / Path(self.model).expanduser())
        return HiveSettings.parse(earlier.given() | given)


class HiveSection(DatedSection):
    model_config = ConfigDict(extra="allow")
    dated: dict[str, DatedSection] = Field({}, alias="from")

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        for key, value in (self.model_extra or {}).items():
            if setting := _setting_meant(key):
                raise ValueError(f"{shown_key(key)}: unknown key (the nearest is {setting})")
            if key in (*KEYS, *DAY_COLUMNS, "local_time", "pattern", "jobs") or not key.strip():
                raise ValueError(f"{shown_key(key)}: no setting of a hive, and beepi's own name; use another")
            if not isinstance(value, str | int | date) and not (
                type(value) is float and math.isfinite(value)
            ):
                raise ValueError(f"{shown_key(key)}: unknown key; a column needs one text, number or date")
        return self

    def over(self, earlier: HiveSettings, folder: Path) -> HiveSettings:
        settings = latest = super().over(earlier, folder)
        extra = (self.model_extra or {}).items()
        settings.labels = {
            key: value.isoformat() if isinstance(value, date) else value for key, value in extra
        }
        for start in sorted(self.dated, key=_clock):
            latest = self.dated[start].over(latest, folder)
            latest.labels = settings.labels
            settings.later.append((_clock(start), latest))
        return settings


_OTHER_WORDS = {
    "bee_length": ("length", "bee_size", "bee_len"),
    "fps": ("frame_rate", "frames_per_second"),
    "entrance": ("entrance_line",),
    "timezone": ("tz",),
}


def _setting_meant(key: str) -> str | None:
    """The setting that a key is a slip of the finger for, or another word for."""
    for setting in (*DatedSection.model_fields, "from"):
        for name in (setting, *_OTHER_WORDS.get(setting, ())):
            slips = sum(a != b for a, b in zip_longest(key, name))
            if slips <= 1 or sorted(key) == sorted(name) or SequenceMatcher(None, key, name).ratio() > 0.8:
                return setting
    return None


def _clock(day: str) -> Clock:
    with suppress(ValueError):
        if not (start := datetime.fromisoformat(day)).tzinfo:
            return start.timetuple()[:6]
    raise UsageError(f'from.{day}: must be a date such as 2024-06-15 or "2024-06-15 14:00", without a zone')


def read_hives(path: Path, common: HiveSettings) -> dict[str, HiveSettings]:
    """By `hive_key`. What a hive's section leaves out comes from `common`."""
    hives = {}
    for title, sections in read_toml(path).items():
        is_table = title.lower() == "hives" and isinstance(sections, dict)
        if not is_table or not all(isinstance(section, dict) for section in sections.values()):
            raise ConfigError(f"{path}: every setting belongs in a section such as [hives.NAME]")
        for hive, section in sections.items():
            place = f"{path}: hives.{hive}"
            if hive_key(hive) in hives:
                raise ConfigError(f"{place} is given twice, in different letter case")
            try:
                hives[hive_key(hive)] = validated(HiveSection, section, place).over(common, path.parent)
            except UsageError as error:
                raise ConfigError(f"{place}: {error}") from error
    return hives
