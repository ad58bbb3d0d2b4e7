"""The small pictures that the page and a phone show."""

import logging
import math
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np

from beepi.counting.kept_names import hornet_picture
from beepi.system.files import cause_of, write_whole
from beepi.vision.frame import Frame

log = logging.getLogger(__name__)

SIDE, QUALITY = 640, 75
HORNETS_KEPT = 2000  # about 60 MB: more than a whole day of them, even without a pause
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
        _write(self._path, frame.to_bgr_within(SIDE))


def keep_hornet(data_dir: Path, started_at: str, picture: np.ndarray) -> None:
    path = hornet_picture(data_dir, datetime.fromisoformat(started_at).timestamp())
    scale = SIDE / max(picture.shape)
    with suppress(OSError):  # writing says why
        path.parent.mkdir(exist_ok=True)
        for old in sorted(path.parent.glob("*.jpg"))[: 1 - HORNETS_KEPT]:
            old.unlink()
    _write(
        path, cv2.resize(picture, None, None, scale, scale, cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA)
    )


def _write(path: Path, image: np.ndarray) -> None:
    try:
        write_whole(path, cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes())
    except (OSError, cv2.error) as error:
        log.warning("no picture is kept: %s: %s", path, cause_of(error))
