"""What shows an alert: its picture, and a link to its clip."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from beepi.alerts.alert import Alert
from beepi.config.file import Config
from beepi.counting.kept_names import hornet_picture


def own_picture(alert: Alert, config: Config) -> Path | None:
    """One of what raised the alert, if this box has it."""
    path = hornet_picture(config.data_dir, alert.start)
    return path if alert.kind == "hornet" and alert.hive == config.hive and path.is_file() else None


def picture_of(alert: Alert, config: Config) -> Path | None:
    """The picture that may leave the box with this alert."""
    if not config.alerts.pictures or alert.end or alert.hive != config.hive:
        return None
    latest = config.latest_picture if config.latest_picture.exists() else None
    return own_picture(alert, config) if alert.kind == "hornet" else latest


def link_to(alert: Alert, config: Config) -> str | None:
    """Its clip where the page has that, and else the page."""
    if (page := config.alerts.page_url) and alert.clip:
        with suppress(OSError):
            if (config.clips_dir / alert.clip).is_file():
                return f"{page}/clips?clip={quote(alert.clip, safe='')}"
    return page
