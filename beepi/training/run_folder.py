"""The folder of one training run, and the work that it or a cache keeps."""

import json
import pickle
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, TypeVar

from beepi.classifiers.loading import SHIPPED
from beepi.errors import UsageError
from beepi.system.files import os_errors, write_whole

_SETTINGS = "settings.json"
_DAMAGE = EOFError, pickle.UnpicklingError, zipfile.BadZipFile, zlib.error

Work = TypeVar("Work")


def open_run(out: Path, settings: dict[str, Any]) -> Path:
    """Return the folder for work in progress. Only a run with the same settings may already be there."""
    work = out / "work"
    wanted = json.dumps(settings, indent=2, default=str)
    with os_errors(out):
        results = any(out.glob("*.onnx")) or any(out.glob("report.*"))
        if (work / _SETTINGS).exists():
            # A run that failed before it learnt anything has nothing to lose.
            begun = results or any(path.name != _SETTINGS for path in work.iterdir())
            if begun and (work / _SETTINGS).read_bytes() != wanted.encode():
                raise UsageError(f"{out}: holds a run with other settings or data; choose another --out")
        elif results and not _is_shipped(out):
            raise UsageError(f"{out}: already holds a model or a report; choose another --out")
    make_folder(out)
    make_folder(work)
    save(work / _SETTINGS, wanted)
    return work


def make_folder(folder: Path) -> Path:
    if _is_shipped(folder):
        raise UsageError(f"{folder}: this holds the shipped models; train elsewhere, and copy from there")
    with os_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def save(path: Path, content: str | bytes) -> None:
    with os_errors(path):
        write_whole(path, content)


def kept(path: Path, load: Callable[[IO[bytes]], Work]) -> Work | None:
    """None if it is missing or damaged: either way, the work is done again."""
    try:
        with path.open("rb") as file:
            return load(file)
    except (OSError, ValueError, TypeError, KeyError, RuntimeError, *_DAMAGE):
        return None


def remembered(path: Path, compute: Callable[[], Any]) -> Any:
    """As JSON gives it back, so that a resumed run sees what the first one did."""
    if (value := kept(path, json.load)) is None:
        save(path, text := json.dumps(compute()))
        value = json.loads(text)
    return value


def _is_shipped(folder: Path) -> bool:
    return folder.resolve().is_relative_to(SHIPPED.resolve())
