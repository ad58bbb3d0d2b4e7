"""An archive's settings file: a section for each hive."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import Field

from beepi.classifiers.loading import shipped_names
from beepi.config.hive_settings import Clock, HiveSettings, hive_key
from beepi.config.section import Section, Text, validated
from beepi.config.toml_file import read_toml
from beepi.errors import ConfigError, UsageError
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
    dated: dict[str, DatedSection] = Field({}, alias="from")

    def over(self, earlier: HiveSettings, folder: Path) -> HiveSettings:
        settings = latest = super().over(earlier, folder)
        for date in sorted(self.dated, key=_clock):
            latest = self.dated[date].over(latest, folder)
            settings.later.append((_clock(date), latest))
        return settings


def _clock(date: str) -> Clock:
    with suppress(ValueError):
        if not (start := datetime.fromisoformat(date)).tzinfo:
            return start.timetuple()[:6]
    raise UsageError(f'from.{date}: must be a date such as 2024-06-15 or "2024-06-15 14:00", without a zone')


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
