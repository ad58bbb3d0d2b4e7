"""An archive's settings file: a section for each hive."""

from pathlib import Path
from typing import Any

from beepi.config.hive_settings import HiveSettings, hive_key
from beepi.config.section import Section, Text, validated
from beepi.config.toml_file import read_toml
from beepi.errors import ConfigError, UsageError
from beepi.vision.view import HiveSide, View


class HiveSection(Section):
    bee_length: float | None = None
    fps: float | None = None
    entrance: Any = None
    hive_side: HiveSide | None = None
    mask: Any = None
    timezone: Text | None = None

    def over(self, common: HiveSettings) -> HiveSettings:
        view = {"bee_length": common.view.bee_length, **common.view.describe()}
        view |= self.model_dump(include=set(view), exclude_unset=True)
        fps = common.fps if self.fps is None else self.fps
        return HiveSettings(View.parse(**view), fps, self.timezone or common.timezone)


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
                hives[hive_key(hive)] = validated(HiveSection, section, place).over(common)
            except UsageError as error:
                raise ConfigError(f"{place}: {error}") from error
    return hives
