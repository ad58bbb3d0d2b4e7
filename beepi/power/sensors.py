"""Readings of power, charge, heat and supply voltage."""

import os
import re
import signal
import subprocess
import textwrap
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from beepi.config.power import PowerSection
from beepi.errors import BeepiError
from beepi.power.boards import SYSFS, detect_board
from beepi.system.files import cause_of, os_errors

COMMAND_SECONDS = 5.0
PMIC_COMMAND = ("vcgencmd", "pmic_read_adc")
# The rails leave out the converters' losses; this is the line fitted in jfikar/RPi5-power.
PMIC_GAIN, PMIC_OFFSET_WATTS = 1.145, 0.59
_CHARGE_WORDS = {"bat", "battery", "capacity", "charge", "is", "level", "percent", "percentage", "soc"}

Sensor = Callable[[], float]


class SensorError(BeepiError):
    """A sensor that gives no usable reading."""


@dataclass(frozen=True)
class Sensors:
    """None where the box has no such sensor."""

    watts: Sensor | None = None
    battery_percent: Sensor | None = None
    celsius: Sensor | None = None
    undervoltage: Sensor | None = None


def find_sensors(settings: PowerSection, sysfs: Path = SYSFS) -> Sensors:
    watts: Sensor | None = None
    if settings.sensor == "ina" or (settings.sensor == "auto" and _hwmon(sysfs, "ina219", "ina226")):
        watts = partial(ina_watts, sysfs)
    elif settings.sensor == "pmic" or (settings.sensor == "auto" and detect_board(sysfs) == "pi5"):
        watts = pmic_watts
    battery: Sensor | None = None
    if settings.battery:
        battery = partial(supply_percent, settings.battery, sysfs)
    elif settings.battery_command:
        battery = partial(command_percent, settings.battery_command)
    heat, supply = sysfs / "class/thermal/thermal_zone0/temp", _hwmon(sysfs, "rpi_volt")
    return Sensors(
        watts,
        battery,
        celsius=(lambda: _number(heat) / 1000) if heat.exists() else None,
        undervoltage=partial(_number, supply / "in0_lcrit_alarm") if supply else None,
    )


def ina_watts(sysfs: Path) -> float:
    if not (chip := _hwmon(sysfs, "ina219", "ina226")):
        raise SensorError("the kernel lists no INA219 or INA226")
    return _within(_number(chip / "power1_input") / 1e6, 0.05, 100, "W")


def pmic_watts(command: Sequence[str] = PMIC_COMMAND) -> float:
    status, output = _run(command, errors=subprocess.STDOUT)
    lines = re.findall(r"(\w+)_([AV]) +\w+\(\d+\)=(\d+\.?\d*)", output)
    amps, volts = ({rail: float(value) for rail, unit, value in lines if unit == kind} for kind in "AV")
    if status or not amps or amps.keys() - volts.keys():
        said = textwrap.shorten(output, 200) or "nothing"
        raise SensorError(f"{command[0]} did not give each rail's current and voltage, and said: {said}")
    rails = _within(sum(amps[rail] * volts[rail] for rail in amps), 0.05, 100, "W")
    return PMIC_GAIN * rails + PMIC_OFFSET_WATTS


def supply_percent(name: str, sysfs: Path) -> float:
    return _within(_number(sysfs / "class/power_supply" / name / "capacity"), 0, 100, "%")


def command_percent(command: str) -> float:
    # What it says is never quoted: the command may hold a password, and faults are published.
    status, output = _run(["/bin/sh", "-c", command], errors=subprocess.DEVNULL)
    if status:
        raise SensorError(f"the command ended with status {status}")
    output = output.lower()
    numbers = re.findall(r"(?<![\w.-])(-?\d+(?:\.\d+)?)( *%| *percent)?", output)
    if len(numbers) != 1:
        raise SensorError(f"the command printed {len(numbers)} numbers, and should print one")
    [(number, unit)] = numbers
    # Among other words, a number may as well be an error's code or a voltage.
    if not unit and set(re.findall(r"[^\W\d_]+", output)) - _CHARGE_WORDS:
        raise SensorError(f"the command printed {number} among words; it should print it alone, or with %")
    return _within(float(number), 0, 100, "%")


def _hwmon(sysfs: Path, *names: str) -> Path | None:
    """By name, since the numbers change from boot to boot."""
    for name_file in sorted(sysfs.glob("class/hwmon/hwmon*/name")):
        with suppress(OSError):
            if name_file.read_text().strip() in names:
                return name_file.parent
    return None


def _number(path: Path) -> float:
    try:
        return int(path.read_bytes())
    except OSError as error:
        raise SensorError(f"{path}: {cause_of(error)}") from error
    except ValueError as error:
        raise SensorError(f"{path}: not a number") from error


def _within(value: float, low: float, high: float, unit: str) -> float:
    if not low <= value <= high:
        raise SensorError(f"{value:g} {unit} cannot be right")
    return value


def _run(command: Sequence[str], errors: int) -> tuple[int, str]:
    """The pipe is read only afterwards, so a command that never stops printing cannot fill the memory."""
    with os_errors(command[0], SensorError):
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, start_new_session=True
        )
    with process:
        assert process.stdout
        try:
            status = process.wait(COMMAND_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise SensorError(f"the command took more than {COMMAND_SECONDS:g} s") from error
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        os.set_blocking(process.stdout.fileno(), False)
        return status, (process.stdout.read(1 << 16) or b"").decode(errors="replace")
