"""Counts bee traffic in hive video: `beepi.count("clip.mp4")`."""

from typing import TYPE_CHECKING, Any

from beepi.errors import BeepiError
from beepi.version import __version__

if TYPE_CHECKING:
    from beepi.archive.api import count

__all__ = ["BeepiError", "__version__", "count"]


def __getattr__(name: str) -> Any:
    # numpy, OpenCV and PyAV take seconds to load on a Pi, and `beepi --help` needs none of them.
    if name == "count":
        from beepi.archive.api import count

        return count
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
