"""Where an export goes. A file appears whole or not at all, and never in place of a database or a clip."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from beepi.errors import UsageError
from beepi.system.files import draft_of, os_errors

_SIDE_FILES = ("-wal", "-shm", "-journal")


def check_output(out: Path, inputs: Iterable[Path]) -> None:
    real = os.path.realpath(out)
    with os_errors(out, UsageError):
        if real in map(os.path.realpath, inputs) or real.endswith(_SIDE_FILES) or _is_binary(out):
            raise UsageError(
                f"{out}: this is an input, a database or other data; give the output another name"
            )


def _is_binary(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"\0" in file.read(1024)


def write_text(pieces: Iterable[str], out: Path | None) -> None:
    """As UTF-8, whatever the locale. A reader that has seen enough, such as `head`, is no error."""
    with os_errors(f"{out or 'standard output'}"), suppress(BrokenPipeError):
        if out is None:
            _write(pieces, os.dup(sys.stdout.fileno()))
        elif out.exists() and not out.is_file():  # a pipe or a device
            _write(pieces, out)
        else:
            with draft_of(out) as draft:
                _write(pieces, draft)


def _write(pieces: Iterable[str], target: Path | int) -> None:
    with open(target, "w", encoding="utf-8", newline="", buffering=1 << 16) as file:  # noqa: PTH123
        file.writelines(pieces)
