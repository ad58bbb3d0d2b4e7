"""What beepi-halt.service runs, as root: set the wake alarm, then power off.

The request comes from an unprivileged user. It can choose the time, within limits, and nothing else.
"""

import os
import re
import stat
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
STAY_AWAKE = "boot/firmware/beepi-stay-awake"  # on the partition that any computer can write
LAST_ALARM = "var/lib/beepi-halt/alarm"
HALTING = "run/beepi-halt/halting"  # tells the shutdown hook that this power-off must have an alarm


class Refused(BeepiError):
    """Why the box stays up."""


def _systemd(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=30).stdout


@dataclass(frozen=True)
class Machine:
    root: Path = Path("/")
    uptime: Callable[[], float] = time.monotonic
    run: Callable[..., str] = _systemd


def halt(machine: Machine) -> int:
    """The seconds until the alarm."""
    root = machine.root
    seconds = round(_take_request(root / REQUEST.relative_to("/")) - machine.uptime())
    if not MIN_HALT_SECONDS <= seconds <= MAX_HALT_SECONDS:
        raise Refused(f"a halt must last from {MIN_HALT_SECONDS} to {MAX_HALT_SECONDS} s")
    if not (alarm := wake_alarm(root / "sys")):
        raise Refused("this board cannot wake itself")
    now = int(alarm.with_name("since_epoch").read_text())
    _check_owner_is_away(machine, booted_at=now - machine.uptime())

    alarm.write_text("0\n")  # the kernel refuses to replace an alarm that is set
    alarm.write_text(f"{now + seconds}\n")
    if alarm.read_text().strip() != str(now + seconds):
        raise Refused("the clock did not take the alarm")
    (root / LAST_ALARM).write_text(f"{now + seconds}\n")
    (root / HALTING).touch()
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
    if machine.run("loginctl", "list-sessions", "--no-legend").strip():
        raise Refused("someone is logged in")
    woken = False
    with suppress(OSError, ValueError):
        woken = -2 <= booted_at - int((machine.root / LAST_ALARM).read_text()) <= ALARM_BOOT_SECONDS
    if not woken and machine.uptime() < OWNERS_SECONDS:
        raise Refused(f"the box was started by hand less than {OWNERS_SECONDS} s ago")


def main() -> None:
    try:
        print(f"halting for {halt(Machine())} s")
    except Refused as reason:
        print(f"staying up: {reason}")
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        sys.exit(f"staying up: {error}")


if __name__ == "__main__":
    main()
