"""Checks the database and heals it, in a thread, so that captures go on whatever its size."""

import logging
import threading
import time
from pathlib import Path

from beepi.errors import OutputError
from beepi.records.damage import note_damage, noted_damage
from beepi.records.healing import find_damage, heal, room_lacking, settle
from beepi.records.reading import explained
from beepi.service.clips import free_space, list_clips

log = logging.getLogger(__name__)

_EVERY_SECONDS = 86400
_RETRY_SECONDS = 600


class Checkup:
    def __init__(self, database: Path, clips_dir: Path) -> None:
        self._path, self._clips_dir = database, clips_dir
        self._thread: threading.Thread | None = None
        self._stopping = False
        self.damage: str | None = None
        """Known, and not yet healed. The writer sets it too: a full disk has no room for a note."""
        self._next = self._not_before = 0.0

    @property
    def running(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    @property
    def due(self) -> bool:
        """At the start, daily, and once any process has noted damage."""
        now = time.monotonic()
        wanted = now >= self._next or self.damage or noted_damage(self._path) is not None
        return bool(wanted) and now >= self._not_before and not self.running

    def start(self) -> None:
        """The caller has closed the database."""
        self._next = time.monotonic() + _EVERY_SECONDS
        self._thread = threading.Thread(target=self._run, name="checkup", daemon=True)
        self._thread.start()

    def wait(self, seconds: float) -> None:
        if self._thread:
            self._thread.join(seconds)

    def stop(self, seconds: float) -> None:
        """A healing that is cut short leaves the damaged file as it was."""
        self._stopping = True
        self.wait(seconds)

    def _run(self) -> None:
        self._not_before = time.monotonic() + _RETRY_SECONDS
        try:
            settle(self._path)
            self.damage = (
                self.damage or noted_damage(self._path) or find_damage(self._path, self._end_if_stopping)
            )
            if self.damage:
                self._heal(self.damage)
            self.damage, self._not_before = None, 0.0
        except OutputError as error:
            self._next = time.monotonic() + _RETRY_SECONDS
            if not self.damage:  # the writer meets the same trouble, and reports it
                self._not_before = 0.0
            elif not self._stopping:
                log.error("%s", error)
                note_damage(self._path, str(error).removeprefix(f"{self._path}: "))

    def _heal(self, damage: str) -> None:
        if self._path.exists():
            log.warning("%s: %s; healing it", self._path, damage)
            note_damage(self._path, damage)
            self._make_room()
        log.error("%s", heal(self._path, self._end_if_stopping).summary)

    def _make_room(self) -> None:
        """Records outrank clips, but no clip goes in vain."""
        with explained(self._path):
            if room_lacking(self._path) <= sum(clip.size for clip in list_clips(self._clips_dir)):
                while room_lacking(self._path) and free_space(self._clips_dir):
                    self._end_if_stopping()

    def _end_if_stopping(self) -> None:
        if self._stopping:
            raise OutputError("the service is stopping")
