"""Finds the clips in folders."""

import errno
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from beepi.sources.addresses import refuse_addresses
from beepi.system.files import cause_of

CLIP_SUFFIXES = {".264", ".265", ".h264", ".h265", ".hevc", ".m2v", ".mjpeg", ".mjpg", ".y4m"}
CLIP_SUFFIXES |= {".3g2", ".3gp", ".f4v", ".m4v", ".mov", ".mp4", ".m2t", ".m2ts", ".mts", ".ts"}
CLIP_SUFFIXES |= {".asf", ".avi", ".dav", ".dv", ".flv", ".mkv", ".mpeg", ".mpg", ".mxf", ".ogv", ".vob"}
CLIP_SUFFIXES |= {".webm", ".wmv"}
_STRAY_FOLDERS = {"$recycle.bin", "recycler", "system volume information", "lost+found"}
_STRAY_FOLDERS |= {"#recycle", "#snapshot", "@eadir", "@sharesnap"}  # Synology
_STRAY_FOLDERS |= {"@recycle", "@recently-snapshot", "@__thumb", "@transcode"}  # QNAP
_STRAY_FOLDERS |= {"~snapshot", "network trash folder", "__macosx"}
_EXTENSION = re.compile(r"\.(?!\d+$)[a-z\d]{1,5}")


def as_text(path: str | Path) -> str:
    """File names need not be UTF-8, but SQLite's text must be."""
    return os.fsencode(path).decode(errors="backslashreplace")


def find_clips(
    paths: Iterable[Path], note: Callable[[str], None] = lambda _: None
) -> tuple[list[Path], list[str]]:
    """Each clip once, in order, and a line about each folder that is unreadable or has none.

    `note` is told what the folders held besides. A path that is no folder is kept whatever its name, so
    that reading it can say what is wrong.
    """
    refuse_addresses(paths := list(paths))
    clips: dict[str, Path] = {}
    problems: list[str] = []
    left_out: Counter[str] = Counter()
    for path in paths:
        is_folder = os.path.isdir(path)  # noqa: PTH112 (never raises)
        found = list(_walk(path, problems, left_out)) if is_folder else [(os.path.realpath(path), path)]
        if not found:
            problems.append(f"{path}: no video files in this folder")
        for real, clip in found:
            clips.setdefault(real, clip)
    if left_out:
        kinds = ", ".join(f"{kind} ({number})" for kind, number in left_out.most_common())
        note(f"left out, unless given by name: {kinds}")
    return list(clips.values()), problems


def _walk(folder: Path, problems: list[str], left_out: Counter[str]) -> Iterator[tuple[str, Path]]:
    """Each clip's real path, and the path that it was found by."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        problems.append(f"{folder}: {cause_of(error)}")
        return
    real, folders = os.path.realpath(folder), []
    for entry in entries:
        if kind := _stray_kind(entry):
            left_out[kind] += 1
        elif entry.is_dir(follow_symlinks=False):
            folders.append(folder / entry.name)
        else:
            yield (
                os.path.realpath(entry) if entry.is_symlink() else f"{real}/{entry.name}",
                folder / entry.name,
            )
    for inner in folders:
        yield from _walk(inner, problems, left_out)


def _stray_kind(entry: os.DirEntry) -> str | None:
    """None for a clip, and for a folder to search."""
    name = entry.name.lower()
    if name.startswith("."):
        return "hidden files and folders"
    if entry.is_dir(follow_symlinks=False):
        return f"{entry.name} folders" if name in _STRAY_FOLDERS else None
    if entry.is_symlink() and _links_to_folder_or_itself(entry):
        return "links to folders"
    suffix = name[name.rfind(".") :]
    if suffix in CLIP_SUFFIXES:
        return None
    # Numbered and dated endings would each be a kind of their own.
    return f"{suffix} files" if _EXTENSION.fullmatch(suffix) else "other files"


def _links_to_folder_or_itself(link: os.DirEntry) -> bool:
    try:
        return link.is_dir()
    except OSError as error:
        return error.errno == errno.ELOOP
