"""Times as text, zones by name, and how far they can be trusted."""

import time
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from beepi.errors import UsageError

TIMESYNC_FOLDER = Path("/run/systemd/timesync")


def time_text(moment: datetime) -> str:
    """As `started_at` holds it. Times are compared as text, so they must all be written alike."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def utc_text(when: float) -> str:
    return time_text(datetime.fromtimestamp(when, UTC))


def local_text(when: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(when))


def clock_synced() -> bool | None:
    """None where systemd-timesyncd does not keep the time."""
    return (TIMESYNC_FOLDER / "synchronized").exists() if TIMESYNC_FOLDER.is_dir() else None


def find_zone(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo, available_timezones

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        for known in available_timezones():
            if known.lower() == name.lower():
                return ZoneInfo(known)
    raise UsageError(f"unknown time zone {name!r}; give one such as Europe/Berlin or UTC")
