"""One capture's result. The keys are the same in JSON, in SQLite and on MQTT; docs/record.md explains each.

None means not known, and never zero. A new key goes into the part that knows it, as `added`, and needs a
migration.
"""

import json
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self, get_args, get_type_hints

from beepi.version import __version__

Status = Literal["ok", "partial", "dark", "blind", "failed"]
BeeLengthOrigin = Literal["given", "estimated", "settled", "unknown"]


def added(place: int, older: int | None = None) -> Any:
    """A key that 0.1.0 lacked. Such keys come last, by `place`. Records from before it read as `older`."""
    return field(default=None, metadata={"place": place, "older": older})


@dataclass(frozen=True, kw_only=True)
class _Part:
    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        """This part of a stored row. SQLite has no booleans, and an older database lacks the newer keys."""
        row = {**OLDER, **row}
        values = {key: row[key] for key in cls.__dataclass_fields__ if key in row}
        flags = {key: bool(values[key]) for key in FLAGS if values.get(key) is not None}
        return cls(**values | flags)


@dataclass(frozen=True, kw_only=True)
class Origin(_Part):
    """Where and when: known before a frame is read."""

    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    hive: str | None = None
    started_at: str | None = None
    clock_synced: bool | None = None
    source: str


@dataclass(frozen=True, kw_only=True)
class _Outcome(_Part):
    status: Status
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class _Filing(_Part):
    clip: str | None = None
    superseded: bool = False
    """Only the database sets this, in `standing.py`."""


@dataclass(frozen=True, kw_only=True)
class Measurement(_Outcome):
    """What the footage showed, how it was counted, and what that took."""

    frames: int | None = None
    dropped_frames: int | None = None
    dark_frames: int | None = None
    blind_frames: int | None = added(2)
    fps: float | None = None
    fps_guessed: bool | None = None
    seconds: float | None = None
    width: int | None = None
    height: int | None = None
    view: str | None = added(3)
    camera_shift: str | None = added(4)

    motions: int | None = None
    moving_bees: float | None = None
    bees_in: int | None = None
    bees_out: int | None = None
    upward: int | None = None
    downward: int | None = None
    lateral: int | None = None
    hornets: int | None = added(8)

    model: str
    model_sha256: str | None = None
    tier1: str
    bee_length: float | None = None
    bee_length_from: BeeLengthOrigin = "unknown"
    entrance: str | None = None
    entrance_from: Literal["given", "found", "followed"] | None = added(5)
    hive_side: str | None = None
    mask: str | None = None
    version: str = __version__
    revision: int | None = added(1, older=1)

    cpu_seconds: float | None = None
    analysis_seconds: float | None = None
    classifier_seconds: float | None = None
    crops: int | None = None


@dataclass(frozen=True, kw_only=True)
class Energy(_Part):
    """What only the box knows."""

    joules: float | None = None
    joules_from: Literal["measured", "estimated"] | None = None
    plan: str | None = None
    plan_reason: str | None = None
    every_seconds: float | None = None
    battery_percent: float | None = None
    power_fault: str | None = None
    disk_free_mb: int | None = added(6)
    broker_fault: str | None = added(7)


@dataclass(frozen=True, kw_only=True)
class Record(Energy, Measurement, _Filing, _Outcome, Origin):
    """Flat, with the keys of its last base first."""

    @classmethod
    def of(
        cls, origin: Origin, measurement: Measurement, energy: Energy | None = None, clip: str | None = None
    ) -> Self:
        return cls(**vars(origin), **vars(measurement), **vars(energy or Energy()), clip=clip)

    def as_dict(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in KEYS}

    def as_json(self) -> str:
        return json.dumps(self.as_dict(), allow_nan=False)


KEYS = tuple(key.name for key in sorted(fields(Record), key=lambda key: key.metadata.get("place", 0)))
OLDER = {key.name: key.metadata["older"] for key in fields(Record) if key.metadata}
"""What each added key reads as in a record, message or database that lacks it."""
FLAGS = tuple(key for key, hint in get_type_hints(Record).items() if bool in (hint, *get_args(hint)))
