"""Tells a camera's mistyped address from a file's name, so that it is never quoted as one."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from beepi.errors import UsageError

# A scheme, a password or port, a query, or a login or host before a path.
_ADDRESS = re.compile(r"^\W*(rtsp|rtmp|http)|[:;?=]|@[^/]*/|^[^/]*\w\.\w[^/]*/|@[^@]*\d\.\d+$", re.IGNORECASE)


def is_address(path: str | Path, folder: Path = Path()) -> bool:
    """What exists is a file, whatever its name. A relative path starts from `folder`."""
    text = str(path)
    if text.startswith(("/", "~/", "./", "../")) or not _ADDRESS.search(text):
        return False
    return not os.path.lexists(folder / text)


def refuse_addresses(paths: Iterable[Path]) -> None:
    for number, path in enumerate(paths, 1):
        if is_address(path):
            raise UsageError(
                f"path {number} is no file, and looks like an address; a camera goes in camera.source"
            )
