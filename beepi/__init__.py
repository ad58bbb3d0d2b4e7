"""Counts bee traffic in hive video: `beepi.count("clip.mp4")`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from beepi.errors import BeepiError
from beepi.version import __version__

if TYPE_CHECKING:
    from beepi.archive.api import count, count_folder
    from beepi.records.api import read

__all__ = ["BeepiError", "__version__", "count", "count_folder", "read"]
_HOMES = {"count": "beepi.archive.api", "count_folder": "beepi.archive.api", "read": "beepi.records.api"}


def __getattr__(name: str) -> Any:
    # numpy, OpenCV and PyAV take seconds to load on a Pi, and `beepi --help` needs none of them.
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
