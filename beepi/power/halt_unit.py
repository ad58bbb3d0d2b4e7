"""What beepi-halt.service runs, as root: set the wake alarm, then power off.

The request comes from an unprivileged user. It can choose the time, within limits, and nothing else.
"""

import fcntl
import os
import re
import stat
import struct
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from beepi.errors import BeepiError
from beepi.power.halting import MAX_HALT_SECONDS, MIN_HALT_SECONDS, REQUEST, wake_alarm

OWNERS_SECONDS = 600  # how long the box stays up after a start that was not the alarm's
ALARM_BOOT_SECONDS = 60  # from the alarm to the kernel's start, at most
RTC_TOLERANCE_SECONDS = 2  # it counts whole seconds
STAY_AWAKE = "boot/firmware/beepi-stay-awake"  # on the partition that any computer can write
LAST_ALARM = "var/lib/beepi-halt/alarm"
HALTING = "run/beepi-halt/halting"  # tells the shutdown hook that this power-off must have an alarm
_RTC_SET_TIME = 0x4024700A  # from linux/rtc.h


class Refused(BeepiError):
    """Why the box stays up."""


def _systemd(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=30).stdout


def set_rtc(device: Path, when: float) -> None:
    """Not by hwclock, which Trixie does not install."""
    utc = time.gmtime(when)
    fields = (utc.tm_sec, utc.tm_min, utc.tm_hour, utc.tm_mday, utc.tm_mon - 1, utc.tm_year - 1900, 0, 0, 0)
    with device.open("rb", buffering=0) as rtc:
        fcntl.ioctl(rtc, _RTC_SET_TIME, struct.pack("9i", *fields))


@dataclass(frozen=True)
class Machine:
    root: Path = Path("/")
    uptime: Callable[[], float] = time.monotonic
    run: Callable[..., str] = _systemd
    now: Callable[[], float] = time.time
    set_rtc: Callable[[Path, float], None] = set_rtc


def halt(machine: Machine) -> int:
    """The seconds until the alarm."""
    root = machine.root
    seconds = round(_take_request(root / REQUEST.relative_to("/")) - machine.uptime())
    if not MIN_HALT_SECONDS <= seconds <= MAX_HALT_SECONDS:
        raise Refused(f"a halt must last from {MIN_HALT_SECONDS} to {MAX_HALT_SECONDS} s")
    if not (alarm := wake_alarm(root / "sys")):
        raise Refused("this board cannot wake itself")
    rtc = alarm.with_name("since_epoch")
    _check_owner_is_away(machine, booted_at=int(rtc.read_text()) - machine.uptime())

    now = _give_rtc_the_time(machine, rtc)
    alarm.write_text("0\n")  # the kernel refuses to replace an alarm that is set
    alarm.write_text(f"{now + seconds}\n")
    if alarm.read_text().strip() != str(now + seconds):
        raise Refused("the clock did not take the alarm")
    (root / LAST_ALARM).write_text(f"{now + seconds}\n")
    (root / HALTING).touch()
    print(f"halting for {seconds} s", flush=True)  # the shutdown may end this process at once
    try:
        machine.run("systemctl", "poweroff", "--no-block")
    except (OSError, subprocess.SubprocessError) as error:
        if getattr(error, "returncode", 1) > 0:  # not when the shutdown itself has killed the command
            (root / HALTING).unlink()
        raise
    return seconds


def _take_request(path: Path) -> int:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    finally:
        path.unlink(missing_ok=True)  # or systemd starts this again
    try:
        content = os.read(descriptor, 32) if stat.S_ISREG(os.fstat(descriptor).st_mode) else b""
    finally:
        os.close(descriptor)
    if not re.fullmatch(rb"\d{1,12}\n?", content):
        raise Refused("the request is not a whole number of seconds")
    return int(content)


def _check_owner_is_away(machine: Machine, booted_at: float) -> None:
    if (machine.root / STAY_AWAKE).exists():
        raise Refused(f"/{STAY_AWAKE} exists")
    if _someone_is_logged_in(machine):
        raise Refused("someone is logged in")
    woken = False
    with suppress(OSError, ValueError):
        woken = -2 <= booted_at - int((machine.root / LAST_ALARM).read_text()) <= ALARM_BOOT_SECONDS
    if not woken and machine.uptime() < OWNERS_SECONDS:
        raise Refused(f"the box was started by hand less than {OWNERS_SECONDS} s ago")


def _someone_is_logged_in(machine: Machine) -> bool:
    """A lingering user's manager and a cron job have sessions too, and one that is closing has logged out."""
    for line in machine.run("loginctl", "list-sessions", "--no-legend").splitlines():
        shown = machine.run(
            "loginctl", "show-session", "--property=Class", "--property=State", line.split()[0]
        )
        if "Class=user" in shown and "State=closing" not in shown:  # also user-early, user-light and the like
            return True
    return False


def _give_rtc_the_time(machine: Machine, rtc: Path) -> int:
    """Returns the RTC's time, which is all that the box knows when it wakes.

    The kernel sets the RTC only after a time server has answered. One that lost the date would wake the box
    at the time of its shutdown, with the whole wait still ahead.
    """

    def is_right() -> bool:
        return abs(int(rtc.read_text()) - machine.now()) <= RTC_TOLERANCE_SECONDS

    if not is_right():
        machine.set_rtc(machine.root / "dev" / rtc.parent.name, machine.now())
        if not is_right():
            raise Refused("the clock did not take the date")
    return int(rtc.read_text())


def main() -> None:
    try:
        halt(Machine())
    except Refused as reason:
        print(f"staying up: {reason}")
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        sys.exit(f"staying up: {error}")


if __name__ == "__main__":
    main()
