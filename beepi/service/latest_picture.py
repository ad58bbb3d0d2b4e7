"""The small picture of the hive that the page and a phone show."""

import logging
import math
import time
from pathlib import Path

import cv2

from beepi.system.files import cause_of, write_whole
from beepi.vision.frame import Frame

log = logging.getLogger(__name__)

SIDE, QUALITY = 640, 75
REST_SECONDS = 240  # spares the card where records come faster


class LatestPicture:
    """A capture's last frame: the newest there is, and the exposure has long settled."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._frame: Frame | None = None
        self._written_at, self._was_blind = -math.inf, False

    def offer(self, frame: Frame) -> None:
        self._frame = frame

    def keep(self, status: str) -> None:
        """Call as each capture ends. A camera that goes blind, or sees again, shows at once."""
        frame, self._frame, is_blind = self._frame, None, status == "blind"
        is_due = time.monotonic() - self._written_at >= REST_SECONDS or is_blind != self._was_blind
        if frame is None or status in ("dark", "failed") or not is_due:
            return
        self._written_at, self._was_blind = time.monotonic(), is_blind
        scale = min(1, SIDE / max(frame.size))
        width, height = (max(1, round(side * scale)) for side in frame.size)
        try:
            _, data = cv2.imencode(".jpg", frame.to_bgr((width, height)), [cv2.IMWRITE_JPEG_QUALITY, QUALITY])
            write_whole(self._path, data.tobytes())
        except (OSError, cv2.error) as error:
            log.warning("no picture is kept: %s: %s", self._path, cause_of(error))
