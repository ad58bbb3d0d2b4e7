"""From paths to clips that know their hive, time and settings."""

from collections.abc import Callable, Sequence
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

from beepi.archive.names import Naming, capture_name, utc_start
from beepi.config.hive_settings import HiveSettings, hive_key
from beepi.sources.folders import as_text


class Clip(NamedTuple):
    path: Path
    source: str
    hive: str | None
    started_at: str | None
    settings: HiveSettings
    capture: str | None
    """The same for all files of one recording, wherever they lie. None unless the path has a time."""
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
) -> list[Clip]:
    clips, here = [], Path.cwd()
    for path in paths:
        source = as_text(path if path.is_absolute() else here / path)
        hive, clock, kept = naming.read(source)
        settings = hives.get(hive_key(hive or ""), common)
        started_at = capture = None
        if clock:
            if hive:
                capture = f"{hive}/{clock}/{capture_name(source.rpartition('/')[2])}"
            try:
                started_at = utc_start(clock, UTC if kept else settings.zone)
            except ValueError as error:
                warn(f"{path}: {error}; its time is left empty")
        clips.append(Clip(path, source, hive, started_at, settings, capture, kept))

    if naming.pattern and (missed := [clip for clip in clips if not naming.pattern.search(clip.source)]):
        warn(f"the pattern does not fit {len(missed)} of {len(clips)} clips, such as {missed[0].path}")
    found = {hive_key(hive or ""): hive for hive in {clip.hive for clip in clips}}
    if (unused := hives.keys() - found.keys()) and (bare := found.keys() - hives.keys()):
        names = ", ".join(sorted(found[key] or "(no name)" for key in bare))
        warn(f"there are settings but no clips for {', '.join(sorted(unused))}, and no settings for {names}")
    return clips
