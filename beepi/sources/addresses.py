"""A network camera's address, and how a mistyped one is told from a file, so that it is never quoted."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from beepi.errors import UsageError

# A scheme, a password or port, a query, or a login or host before a path.
_ADDRESS = re.compile(r"^\W*(rtsp|rtmp|http)|[:;?=]|@[^/]*/|^[^/]*\w\.\w[^/]*/|@[^@]*\d\.\d+$", re.IGNORECASE)
_PARTS = re.compile(
    r"(?P<scheme>rtsps?|https?)://(?:(?P<login>[^/?#]*)@)?(?P<host>[\w.-]+|\[[\w:.%]+\])(?::(?P<port>\d{1,5}))?"
    r"(?P<target>(?:/[^?#@]*)?(?:[?#][^@]*)?)"
)
_USUAL_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}


@dataclass(frozen=True, repr=False)
class Address:
    """Its parts as written. Any but the scheme may hold a secret."""

    scheme: str
    login: str | None
    host: str
    port: str | None
    target: str

    @property
    def endpoint(self) -> tuple[str, int]:
        return self.host.strip("[]"), int(self.port or _USUAL_PORTS[self.scheme])

    @property
    def place(self) -> str:
        return f"{self.host}:{self.port}" if self.port else self.host

    @property
    def url(self) -> str:
        return f"{self.scheme}://{f'{self.login}@' if self.login else ''}{self.place}{self.target}"

    @property
    def uses_tls(self) -> bool:
        return self.scheme in ("rtsps", "https")


def parse_address(text: str) -> Address | None:
    parts = _PARTS.fullmatch(text)
    return Address(**parts.groupdict()) if parts and int(parts["port"] or 0) < 1 << 16 else None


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
