"""The names that the service gives to the clips it keeps."""

import os
import re
import zlib
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, unquote

_TIME = "%Y-%m-%dT%H-%M-%SZ"
_NAME = re.compile(r"(?P<stem>(?P<hive>.+)_(?P<time>[\d-]{10}T[\d-]{8}Z)(?:-\d+)?)_(?P<check>\w{4})\.mp4")
_LONGEST_HIVE_BYTES = 200


def clip_name(hive: str, started_at: datetime, repeat: int = 0) -> str:
    """It ends in a checksum of the rest, so that no other file, and no renamed clip, passes for beepi's."""
    parts = [c if c.isalnum() or (i and c in "-_.") else _escaped(c) for i, c in enumerate(hive)]
    while len("".join(parts).encode()) > _LONGEST_HIVE_BYTES:
        parts.pop()
    stem = f"{''.join(parts)}_{started_at.astimezone(UTC):{_TIME}}" + (f"-{repeat}" if repeat else "")
    return f"{stem}_{_checksum(stem)}.mp4"


def parse_name(name: str) -> tuple[datetime, str] | None:
    """The start and the hive, or None for a name that beepi did not give."""
    if (match := _NAME.fullmatch(name)) and match["check"] == _checksum(match["stem"]):
        with suppress(ValueError):
            return datetime.strptime(match["time"], _TIME).replace(tzinfo=UTC), unquote(match["hive"])
    return None


def _escaped(character: str) -> str:
    return f"%{ord(character):02X}" if character.isascii() else quote(character, errors="replace")


def _checksum(stem: str) -> str:
    return f"{zlib.crc32(os.fsencode(stem)) & 0xFFFF:04x}"


def hornet_picture(data_dir: Path, started_at: float) -> Path:
    """Where the service keeps that of the capture which started then."""
    return data_dir / "hornets" / f"{datetime.fromtimestamp(int(started_at), UTC):%Y-%m-%d_%H-%M-%S}.jpg"
