"""Locks that the kernel frees when their holder ends, even after kill -9."""

import errno
import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path

from beepi.errors import BeepiError, ConfigError
from beepi.system.files import cause_of, opened, os_errors

_NOTE_BYTES = 24  # always overwritten in place, which works on a full disk too
_PROBE_SECONDS = 0.5  # `holders_note` has the lock for an instant


def try_lock(descriptor: int, patience: float = 0, kind: int = fcntl.LOCK_EX) -> bool:
    deadline = time.monotonic() + patience
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.05)


class FolderLock:
    """One holder of each `role` to a data folder. The holder can leave others a short note."""

    def __init__(self, folder: Path, role: str) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._descriptor = os.open(folder / f"{role}.lock", os.O_RDWR | os.O_CREAT, 0o644)
        except OSError as error:
            # A full disk can mend itself, so it must not stop systemd's restarts.
            kind = BeepiError if error.errno == errno.ENOSPC else ConfigError
            raise kind(f"data_dir: cannot write to {folder}: {cause_of(error)}") from error
        if not try_lock(self._descriptor, _PROBE_SECONDS):
            self.close()
            raise BeepiError(f"another beepi {role} is running on {folder}; stop it, or change data_dir")
        self.note = _read_note(self._descriptor)
        """At first, what the last holder left."""

    def leave_note(self, note: str) -> None:
        if note != self.note:
            self.note = note
            with suppress(OSError):
                os.pwrite(self._descriptor, f"{note:<{_NOTE_BYTES}}\n".encode(), 0)

    def close(self) -> None:
        os.close(self._descriptor)


def holders_note(folder: Path, role: str) -> str | None:
    """None when nobody holds the lock. It takes no write access."""
    with os_errors(folder, BeepiError), suppress(FileNotFoundError), opened(folder / f"{role}.lock") as file:
        if not try_lock(file, kind=fcntl.LOCK_SH):
            return _read_note(file)
    return None


def _read_note(descriptor: int) -> str:
    return os.pread(descriptor, _NOTE_BYTES, 0).decode(errors="replace").strip()
