"""Checks of the box itself: models, disk, database, clock, broker, alerts and power."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from beepi.alerts.addresses import Courier
from beepi.classifiers.loading import shipped_names
from beepi.config.file import Config
from beepi.config.passwords import PasswordError
from beepi.config.power import PowerSection
from beepi.counting.analyser import Analyser
from beepi.errors import BeepiError, OutputError
from beepi.mqtt.delivery import probe_broker
from beepi.power.boards import SYSFS
from beepi.power.halting import wake_alarm
from beepi.power.sensors import SensorError, find_sensors
from beepi.records.damage import healings_to_tell
from beepi.records.healing import find_damage
from beepi.service.status import read_status
from beepi.sources.simulated import BEE_LENGTH, SimulatedHive
from beepi.system import clock
from beepi.system.files import cause_of, os_errors
from beepi.tools.doctor.finding import REINSTALL, Finding, failed, passed, skipped
from beepi.vision.tier1 import check_tier1
from beepi.vision.view import View

LEAST_FREE_BYTES = 100e6
THROTTLING_CELSIUS = 80
_DAY = 86400

_SENSORS = {
    "watts": ("{:.2f} W", 'check the sensor\'s wiring and overlay, or set power.sensor = "none"'),
    "battery_percent": ("battery {:.0f}%", "correct power.battery or power.battery_command"),
    "celsius": ("{:.0f} C", "restart the box"),
    "undervoltage": ("voltage good", "restart the box"),
}


def check_models(config: Config) -> Finding:
    try:
        check_tier1(config.view.tier1)
    except BeepiError as error:
        return failed(str(error), "correct view.tier1")
    names = list(dict.fromkeys([config.view.model, *shipped_names()]))
    hive = SimulatedHive(seconds=1)
    for name in names:
        try:
            record = Analyser(View(BEE_LENGTH), name).analyse(hive)
        except BeepiError as error:
            return failed(str(error), REINSTALL if name in shipped_names() else "correct view.model")
        # A model trained at one hive need not know simulated bees.
        if name in shipped_names() and not record.motions:
            return failed(f"{name} finds no bees in a simulated hive", REINSTALL)
    return passed(f"{', '.join(names)} load and run")


def check_disk(config: Config) -> Finding:
    try:
        # The service makes a missing folder.
        folder = next(path for path in (config.data_dir, *config.data_dir.parents) if path.exists())
        free = shutil.disk_usage(folder).free
        if free < LEAST_FREE_BYTES:
            return failed(
                f"only {free / 1e6:.0f} MB free in {folder}", "delete files, or lower clips.quota_gb"
            )
        with _as_owner_of(folder):
            with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
                file.write(b"beepi")
                os.fsync(file.fileno())
            for path in (*folder.glob(f"{config.database.name}*"), config.clips_dir):
                if path.exists() and not os.access(path, os.W_OK, effective_ids=True):
                    return failed(f"{path} cannot be written", f"sudo chown -R beepi: {folder}")
    except OSError as error:
        fix = "run this with sudo; give data_dir to the user beepi; replace a card that has gone read-only"
        return failed(f"cannot write in {config.data_dir}: {cause_of(error)}", fix)
    return passed(f"{free / 1e9:.1f} GB free in {folder}")


def check_database(config: Config) -> Finding:
    path = config.database
    try:
        with os_errors(path):
            if not path.exists():
                return skipped("there is none yet")
        with _as_owner_of(path.parent):
            damage, healings = find_damage(path), healings_to_tell(path)
    except OutputError as error:
        return failed(str(error), "run this with sudo, or move that file out of data_dir")
    if damage:
        return failed(f"{path} is damaged: {damage}", "a running service now heals it; start it if it is not")
    if lossy := [healing for healing in healings if healing.rows_may_be_lost]:
        return failed(
            lossy[-1].summary, f"check the card, then move {lossy[-1].kept_as} out of {path.parent}"
        )
    return passed(healings[-1].summary if healings else "every page reads")


@contextmanager
def _as_owner_of(folder: Path) -> Iterator[None]:
    """Root could write where the service cannot."""
    if os.geteuid() != 0:
        yield
        return
    owner, group = folder.stat(), os.getegid()
    os.setegid(owner.st_gid)
    os.seteuid(owner.st_uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(group)


def check_clock(_: Config) -> Finding:
    now = time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(time.time()))
    fix = "connect the box to a network, and run: sudo timedatectl set-ntp true"
    if synced := clock.clock_synced():
        return passed(f"{now}, synchronised")
    if time.time() < Path(__file__).stat().st_mtime - _DAY:
        return failed(f"it says {now}, which is before beepi was installed", fix)
    if synced is None:
        return skipped(f"it says {now}; systemd-timesyncd is not here to vouch for that")
    return failed(f"it says {now}, but has not been synchronised since the box started", fix)


def check_broker(config: Config) -> Finding:
    if not config.mqtt:
        return skipped("the configuration has no [mqtt] section")
    status = read_status(config)
    if trouble := probe_broker(config.mqtt, config.hive, status.running):
        return failed(*trouble)
    if status.running and (status.unsent or 0) > 1:  # one may be on its way
        fix = "if they still wait in 3 minutes, let this user write the counts topic; see the service's log"
        return failed(f"{config.mqtt.host} answers, but {status.unsent:,} records wait for it", fix)
    return passed(f"{config.mqtt.host} accepts this hive")


def check_alerts(config: Config) -> Finding:
    """Sends nothing."""
    try:
        if not (addresses := config.alerts.read_addresses()):
            return skipped("no address; to be told on a phone, put one in /etc/beepi/alert-addresses")
        with Courier(addresses) as courier:
            for address in addresses:
                courier.check(address)
    except PasswordError as error:
        return failed(error.problem, error.remedy)
    except BeepiError as error:
        return failed(str(error), "correct that, then run: sudo beepi alerts --test")
    return passed(f"Apprise understands {len(addresses)} address(es); try them with: beepi alerts --test")


def check_power(config: Config, sysfs: Path = SYSFS) -> Finding:
    settings = config.power or PowerSection()
    sensors = find_sensors(settings, sysfs)
    readings = {}
    for name, (_, fix) in _SENSORS.items():
        if sensor := getattr(sensors, name):
            try:
                readings[name] = sensor()
            except SensorError as error:
                return failed(f"no reading of {name.replace('_', ' ')}: {error}", fix)
    if readings.get("undervoltage"):
        return failed("the supply voltage is too low", "use a stronger supply, or a shorter, thicker cable")
    if readings.get("celsius", 0) >= THROTTLING_CELSIUS:
        return failed(f"the processor is at {readings['celsius']:.0f} C", "shade and ventilate the box")
    if settings.halt and not wake_alarm(sysfs):
        return failed("this board cannot wake itself from a halt", "remove power.halt, or use a Pi 5")
    if not readings:
        return skipped("no sensor; energy is estimated")
    return passed(", ".join(_SENSORS[name][0].format(value) for name, value in readings.items()))
