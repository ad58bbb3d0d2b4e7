"""Where a command may write. Only beepi's own output of that kind is ever replaced."""

import json
import os
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from beepi.errors import SourceError, UsageError
from beepi.system.files import draft_of, os_errors

_SIDE_FILES = ("-wal", "-shm", "-journal")
_LONGEST_HEADER = 1 << 17


class OutputKind(NamedTuple):
    name: str
    is_own: Callable[[Path], bool]
    """Asked of a file that is there already, and not empty."""


def table_kind(name: str, *layouts: Sequence[str]) -> OutputKind:
    """Known by its columns: the first ones of a layout, and no others. One that a user has added keeps it."""

    def is_own(path: Path) -> bool:
        columns = _columns(path)
        return any(columns[:4] == [*layout[:4]] and {*columns} <= {*layout} for layout in layouts)

    return OutputKind(name, is_own)


def _columns(path: Path) -> list[str]:
    """Of CSV or JSON lines. A table that a spreadsheet has saved again may hold a user's work."""
    with path.open("rb") as file:
        line = file.readline(_LONGEST_HEADER).decode(errors="replace").rstrip("\r\n")
    if line.startswith("{"):
        with suppress(ValueError, RecursionError):
            return list(json.loads(line))
    return line.replace('"', "").split(",")


def _is_own_video(path: Path) -> bool:
    from beepi.counting import mp4  # FFmpeg takes much memory, and a Pi camera needs none of it
    from beepi.sources.video_file import VideoFile

    with suppress(SourceError):
        return VideoFile(path).comment() == mp4.COMMENT
    return False


VIDEO = OutputKind("a video", _is_own_video)
DATABASE = OutputKind("a database", lambda _: True)  # it is added to, and `Store` refuses any other file


def check_destinations(outputs: Sequence[tuple[Path, OutputKind]], inputs: Collection[Path] = ()) -> None:
    """Refuse, before any work, what could not be written or would destroy something."""
    names = {Path(os.path.realpath(path)).name for path, _ in outputs}
    # Resolving every clip of an archive would take seconds.
    read = {os.path.realpath(path) for path in inputs if len(inputs) == 1 or path.name in names}
    taken: set[str] = set()
    for path, kind in outputs:
        real = os.path.realpath(path)
        if real in read:
            raise UsageError(f"{path}: this is an input; give the output another name")
        if real in taken:
            raise UsageError(f"{path}: named for two outputs")
        taken.add(real)
        with os_errors(path, UsageError):
            _check_replaceable(path, Path(real), kind)


def _check_replaceable(path: Path, real: Path, kind: OutputKind) -> None:
    if real.exists() and not real.is_file():
        raise UsageError(f"{path}: an output must be a regular file")
    if not real.parent.is_dir():
        raise UsageError(f"{path}: the folder {real.parent} does not exist")
    if not os.access(real.parent, os.W_OK):
        raise UsageError(f"{path}: no permission to write in {real.parent}")
    if real.name.endswith(_SIDE_FILES):
        raise UsageError(f"{path}: SQLite would take this for part of a database; choose another name")
    if real.exists() and real.stat().st_size and not kind.is_own(real):
        raise UsageError(
            f"{path}: it is already there, and is not {kind.name} as beepi wrote it; choose another name"
        )


def write_text(pieces: Iterable[str], out: Path | None, kind: OutputKind) -> None:
    """As UTF-8, whatever the locale. A reader that has seen enough, such as `head`, is no error."""
    with os_errors(out or "standard output"), suppress(BrokenPipeError):
        if out is None:
            _write(pieces, os.dup(sys.stdout.fileno()))
        elif out.is_fifo() or out.is_char_device():
            _write(pieces, out)
        else:
            check_destinations([(out, kind)])
            with draft_of(out) as draft:
                _write(pieces, draft)


def _write(pieces: Iterable[str], target: Path | int) -> None:
    with open(target, "w", encoding="utf-8", newline="", buffering=1 << 16) as file:  # noqa: PTH123
        file.writelines(pieces)
