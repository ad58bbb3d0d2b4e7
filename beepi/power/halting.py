"""The service's side of halting. It has no right to halt, so it leaves a request for `halt_unit`."""

import time
from collections.abc import Callable
from pathlib import Path

from beepi.power.boards import SYSFS
from beepi.system.files import write_whole

REQUEST = Path("/run/beepi/halt")  # in memory, so that no request outlives a boot
BOOT_SECONDS = 60
MIN_HALT_SECONDS, MAX_HALT_SECONDS = 180, 86400
_HANDOVER_SECONDS = 20  # for systemd to start the unit
_ASK_AGAIN_SECONDS = 120


def wake_alarm(sysfs: Path = SYSFS) -> Path | None:
    """Only the Pi 5's own clock: one on a HAT takes an alarm too, but may have no way to start the board."""
    clock = sysfs / "class/rtc/rtc0"
    try:
        built_in = (clock / "name").read_bytes().startswith(b"rpi-rtc")
    except OSError:
        return None
    return clock / "wakealarm" if built_in and (clock / "wakealarm").exists() else None


def worth_halting(wait_seconds: float) -> bool:
    return wait_seconds >= BOOT_SECONDS + MIN_HALT_SECONDS + _HANDOVER_SECONDS


def keep_asking(wait_seconds: float, pause: Callable[[float], bool]) -> None:
    """Ask to be running again in `wait_seconds`, and repeat it: most causes of a refusal pass.

    The file holds the alarm's time on the monotonic clock. `pause` waits, and says if the time still holds.
    """
    wake = time.monotonic() + min(wait_seconds, MAX_HALT_SECONDS)
    while worth_halting(wake - time.monotonic()):
        write_whole(REQUEST, f"{wake - BOOT_SECONDS:.0f}\n")
        if not pause(_ASK_AGAIN_SECONDS):
            REQUEST.unlink(missing_ok=True)
            return
