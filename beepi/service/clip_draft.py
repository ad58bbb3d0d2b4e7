"""One capture's clip, from an empty draft to a kept file. Nothing that goes wrong here stops the count."""

import logging
from contextlib import suppress
from datetime import datetime
from typing import Self

from beepi.errors import SourceError
from beepi.service import clips
from beepi.service.orders import CaptureSettings
from beepi.sources.live import Recording

log = logging.getLogger(__name__)

_EXPECTED_BYTES_PER_SECOND = 1_000_000


class ClipDraft:
    def __init__(self, settings: CaptureSettings, wanted: bool) -> None:
        self._settings, self._quota = settings, settings.quota_bytes
        self._wanted = wanted and settings.camera.is_live and self._quota > 0
        self._path = settings.clips_dir / clips.DRAFT
        self.recording: Recording | None = None

    def __enter__(self) -> Self:
        if self._wanted:
            self._discard()  # one that a killed process left
            expected = min(self._quota, round(self._settings.camera.seconds * _EXPECTED_BYTES_PER_SECOND))
            try:
                if (room := clips.make_room(self._path.parent, expected)) < expected:
                    log.warning("no clip is kept: the disk is nearly full")
                else:
                    self.recording = Recording(self._path, min(room, self._quota))
            except OSError as error:
                log.warning("no clip is kept: %s", error)
        return self

    def __exit__(self, *_: object) -> None:
        if self._wanted:
            self._discard()

    def keep(self, started_at: str) -> str | None:
        """The clip's file name."""
        if not self.recording:
            return None
        if self.recording.is_open:
            self.recording.fail("the camera has not finished it")
        if self.recording.goes_on():
            from beepi.sources.video_file import VideoFile  # FFmpeg is loaded only to record

            try:
                VideoFile(self._path).comment()  # only a file that opens is kept
                start = datetime.fromisoformat(started_at)
                return clips.keep(self._path, self._settings.hive, start, self._quota)
            except (OSError, SourceError, ValueError) as error:
                self.recording.fail(error)
        log.warning("no clip is kept: %s", self.recording.fault)
        return None

    def _discard(self) -> None:
        with suppress(OSError):
            self._path.unlink()
