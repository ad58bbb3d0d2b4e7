"""Finds the clips in folders."""

import errno
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from beepi.system.files import cause_of

CLIP_SUFFIXES = {".264", ".avi", ".h264", ".h265", ".hevc", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov"}
CLIP_SUFFIXES |= {".mp4", ".mpeg", ".mpg", ".mts", ".ts", ".webm"}
_STRAY_FOLDERS = {"$RECYCLE.BIN", "#recycle", "@eaDir", "lost+found", "System Volume Information"}


def as_text(path: str | Path) -> str:
    """File names need not be UTF-8, but SQLite's text must be."""
    return os.fsencode(path).decode(errors="backslashreplace")


def find_clips(paths: Iterable[Path]) -> tuple[list[Path], list[str]]:
    """Each clip once, in order, and a line about each folder that is unreadable or has none.

    A path that is no folder is kept whatever its name, so that reading it can say what is wrong.
    """
    clips: dict[str, Path] = {}
    problems: list[str] = []
    for path in paths:
        is_folder = os.path.isdir(path)  # noqa: PTH112 (never raises)
        found = list(_walk(path, problems)) if is_folder else [(os.path.realpath(path), path)]
        if not found:
            problems.append(f"{path}: no video files in this folder")
        for real, clip in found:
            clips.setdefault(real, clip)
    return list(clips.values()), problems


def _walk(folder: Path, problems: list[str]) -> Iterator[tuple[str, Path]]:
    """Each clip's real path, and the path that it was found by."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted((e for e in listing if not e.name.startswith(".")), key=lambda e: e.name)
    except OSError as error:
        problems.append(f"{folder}: {cause_of(error)}")
        return
    real, folders = os.path.realpath(folder), []
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            if entry.name not in _STRAY_FOLDERS:
                folders.append(folder / entry.name)
        elif entry.name[entry.name.rfind(".") :].lower() in CLIP_SUFFIXES:
            if not entry.is_symlink():
                yield f"{real}/{entry.name}", folder / entry.name
            elif not _links_to_folder_or_itself(entry):
                yield os.path.realpath(entry), folder / entry.name
    for inner in folders:
        yield from _walk(inner, problems)


def _links_to_folder_or_itself(link: os.DirEntry) -> bool:
    try:
        return link.is_dir()
    except OSError as error:
        return error.errno == errno.ELOOP
