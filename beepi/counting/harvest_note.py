"""What a harvest folder remembers of its clips. Harvesting writes it, and training reads it."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from beepi.errors import DataError

NOTE_FILE = "harvested.json"


@dataclass(frozen=True)
class HarvestedClip:
    path: Path
    fps: float | None
    bee_length: float
    mask: str | None
    given: int
    """How many of its crops were picked, so that one which the user deleted never comes back."""
    filed: dict[str, str]
    """The class that each crop was saved in, by `crop_key`."""


Note = dict[str, HarvestedClip]
"""By the checksum of the clip's file."""


def crop_key(crop: np.ndarray) -> str:
    """Outlasts a renaming of the crop's file."""
    return hashlib.sha256(crop.tobytes()).hexdigest()[:12]


def parse_note(content: bytes, path: Path) -> Note:
    try:
        return TypeAdapter(Note).validate_python(json.loads(content))
    except ValueError as error:
        raise DataError(f"{path}: damaged, or not beepi's; move it away") from error


def note_text(note: Note) -> str:
    return json.dumps({checksum: asdict(clip) for checksum, clip in note.items()}, indent=1, default=str)
