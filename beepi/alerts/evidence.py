"""What shows an alert: its picture, and a link to its clip."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from beepi.alerts.alert import Alert
from beepi.config.file import Config


def picture_of(alert: Alert, config: Config) -> Path | None:
    """The picture that may leave the box with this alert."""
    wanted = config.alerts.pictures and not alert.end and alert.hive == config.hive
    return config.latest_picture if wanted and config.latest_picture.exists() else None


def link_to(alert: Alert, config: Config) -> str | None:
    """Its clip where the page has that, and else the page."""
    if (page := config.alerts.page_url) and alert.clip:
        with suppress(OSError):
            if (config.clips_dir / alert.clip).is_file():
                return f"{page}/clips/{quote(alert.clip, safe='')}"
    return page
