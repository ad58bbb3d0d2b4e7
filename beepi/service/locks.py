"""Who is at work in a data folder. The service's lock also tells others when the next capture is due."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from beepi.system.files import opened
from beepi.system.locks import FolderLock, holders_note, try_lock

COLLECTOR = "collect"
"""The role of `beepi collect`. Two would share a client id, and throw each other off the broker."""
_SERVICE = "service"
CAMERA_LOCK = "camera.lock"
"""Borrowers share it, to ask a service that watches without a pause for the camera."""


class ServiceState(NamedTuple):
    running: bool
    due: float | None


class ServiceLock(FolderLock):
    def __init__(self, data_dir: Path) -> None:
        super().__init__(data_dir, _SERVICE)
        with suppress(OSError):  # borrowers may not write here
            (data_dir / CAMERA_LOCK).touch(0o644)

    @property
    def due(self) -> float | None:
        return _due_in(self.note)

    def post(self, due: float | None) -> None:
        self.leave_note(str(due or ""))


def service_state(data_dir: Path) -> ServiceState:
    note = holders_note(data_dir, _SERVICE)
    return ServiceState(running=note is not None, due=_due_in(note or ""))


def is_collecting(data_dir: Path) -> bool:
    return holders_note(data_dir, COLLECTOR) is not None


def is_camera_wanted(data_dir: Path) -> bool:
    with suppress(OSError), opened(data_dir / CAMERA_LOCK) as file:
        return not try_lock(file)
    return False


def _due_in(note: str) -> float | None:
    with suppress(ValueError):  # blank, or scrambled by a power cut
        if 0 < (due := float(note)) < 1e11:
            return due
    return None
