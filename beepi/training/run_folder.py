"""The folder of one training run."""

import json
from pathlib import Path
from typing import Any

from beepi.classifiers.loading import SHIPPED
from beepi.errors import UsageError
from beepi.system.files import os_errors, write_whole

_SETTINGS = "settings.json"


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
    with os_errors(work / _SETTINGS):
        write_whole(work / _SETTINGS, wanted)
    return work


def make_folder(folder: Path) -> Path:
    if _is_shipped(folder):
        raise UsageError(f"{folder}: this holds the shipped models; train elsewhere, and copy from there")
    with os_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def _is_shipped(folder: Path) -> bool:
    return folder.resolve().is_relative_to(SHIPPED.resolve())
