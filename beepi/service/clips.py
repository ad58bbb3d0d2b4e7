"""The folder of kept clips: the quota, and the room that the database needs."""

import json
import os
import shutil
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from beepi.counting.kept_names import clip_name, parse_name
from beepi.system.files import put_in_place, write_whole

RESERVE_BYTES = 200_000_000
"""Clips leave this much of the disk free."""
DRAFT = ".recording.part"
_SPARED = "spared-clips.json"  # beside the folder


class KeptClip(NamedTuple):
    started_at: datetime
    hive: str
    name: str
    size: int


def list_clips(folder: Path) -> list[KeptClip]:
    """beepi's own, oldest first."""
    clips = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):  # deleted meanwhile
                if (named := parse_name(entry.name)) and entry.is_file(follow_symlinks=False):
                    clips.append(KeptClip(*named, entry.name, entry.stat().st_size))
    return sorted(clips)


def spare(folder: Path, names: set[str]) -> None:
    """The quota leaves these, and only these, alone. A full disk takes them last."""
    if names != _spared(folder):
        with suppress(OSError):
            write_whole(folder.with_name(_SPARED), json.dumps(sorted(names)))


def free_space(folder: Path) -> bool:
    """Deletes beepi's oldest clip. False when there is none that can be deleted."""
    return any(_delete(folder / clip.name) for clip in _spared_last(folder))


def make_room(folder: Path, wanted: int) -> int:
    """Deletes old clips until `wanted` bytes fit above the reserve. Returns how many bytes do."""
    folder.mkdir(parents=True, exist_ok=True)
    room = shutil.disk_usage(folder).free - RESERVE_BYTES
    if room < wanted:
        _delete_oldest(folder, _spared_last(folder), wanted - room)
        room = shutil.disk_usage(folder).free - RESERVE_BYTES
    return room


def keep(draft: Path, hive: str, started_at: datetime, quota: int) -> str:
    """Names a finished draft, and deletes the oldest clips that it pushes over the quota."""
    folder, repeat = draft.parent, 0
    while os.path.lexists(target := folder / clip_name(hive, started_at, repeat)):  # a clock can repeat
        repeat += 1
    clips = list_clips(folder)
    excess, spared = sum(clip.size for clip in clips) + draft.stat().st_size - quota, _spared(folder)
    _delete_oldest(folder, [clip for clip in clips if clip.name not in spared], excess)
    put_in_place(draft, target)
    return target.name


def _spared(folder: Path) -> set[str]:
    with suppress(OSError, ValueError, TypeError):
        return set(json.loads(folder.with_name(_SPARED).read_bytes()))
    return set()


def _spared_last(folder: Path) -> list[KeptClip]:
    spared = _spared(folder)
    return sorted(list_clips(folder), key=lambda clip: clip.name in spared)


def _delete_oldest(folder: Path, clips: list[KeptClip], excess: int) -> None:
    for clip in clips:
        if excess > 0 and _delete(folder / clip.name):
            excess -= clip.size


def _delete(path: Path) -> bool:
    try:
        path.unlink()
    except OSError:
        return False
    return True
