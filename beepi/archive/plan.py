"""From paths to clips that know their hive, time and settings."""

from collections.abc import Callable, Sequence
from datetime import UTC
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from beepi.archive.names import Naming, utc_start
from beepi.config.hive_settings import Clock, HiveSettings, hive_key
from beepi.sources.folders import as_text

if TYPE_CHECKING:
    from beepi.archive.memory import Memory


class Clip(NamedTuple):
    path: Path
    source: str
    hive: str | None
    started_at: str | None
    settings: HiveSettings
    clock: Clock | None
    kept: bool
    """The service recorded it."""

    @property
    def name(self) -> str:
        return self.source.rpartition("/")[2]


def hive_settings(file: Path | None, common: HiveSettings) -> dict[str, HiveSettings]:
    if not file:
        return {}
    from beepi.config.hives import read_hives  # pydantic is slow to import

    return read_hives(file, common)


def plan_clips(
    paths: Sequence[Path],
    naming: Naming,
    common: HiveSettings,
    hives: dict[str, HiveSettings],
    warn: Callable[[str], None],
    memory: "Memory | None" = None,
) -> list[Clip]:
    clips, here = [], Path.cwd()
    for path in paths:
        source = as_text(path if path.is_absolute() else here / path)
        named = naming.read(source)
        hive, clock, kept = named = memory.recall(path, source, named) if memory else named
        settings = hives.get(hive_key(hive or ""), common).at(clock)
        if memory:
            settings = memory.settings(source, named, settings)
        started_at = None
        if clock:
            try:
                started_at = utc_start(clock, UTC if kept else settings.zone)
            except ValueError as error:
                warn(f"{path}: {error}; its time is left empty")
        clips.append(Clip(path, source, hive, started_at, settings, clock, kept))

    if naming.pattern and (missed := [clip for clip in clips if not naming.pattern.search(clip.source)]):
        warn(f"the pattern does not fit {len(missed)} of {len(clips)} clips, such as {missed[0].path}")
    found = {hive_key(hive or ""): hive for hive in {clip.hive for clip in clips}}
    if (unused := hives.keys() - found.keys()) and (bare := found.keys() - hives.keys()):
        names = ", ".join(sorted(found[key] or "(no name)" for key in bare))
        warn(f"there are settings but no clips for {', '.join(sorted(unused))}, and no settings for {names}")
    return clips
