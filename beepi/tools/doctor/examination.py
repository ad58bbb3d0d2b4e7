"""Runs every check, in the order in which they are shown."""

from collections.abc import Iterator
from pathlib import Path

from beepi.config.file import load_config
from beepi.errors import ConfigError
from beepi.tools.doctor import box
from beepi.tools.doctor.camera import check_camera
from beepi.tools.doctor.finding import Finding, crashed, failed, passed, skipped

_BOX_CHECKS = {
    "models": box.check_models,
    "disk": box.check_disk,
    "database": box.check_database,
    "clock": box.check_clock,
    "broker": box.check_broker,
    "alerts": box.check_alerts,
    "power": box.check_power,
}


def examine(path: Path) -> Iterator[tuple[str, Finding]]:
    try:
        config = load_config(path)
    except ConfigError as error:
        yield "config", failed(str(error), _config_fix(error))
        return
    yield "config", passed(f"{path}, for the hive {config.hive}")

    try:
        seen = check_camera(config)
    except Exception as error:
        seen = {"camera": crashed(error)}
    for name in "camera", "light", "focus", "bees":
        yield name, seen.get(name, skipped("no picture to judge"))

    for name, check in _BOX_CHECKS.items():
        try:
            finding = check(config)
        except Exception as error:  # one broken check must not hide the rest
            finding = crashed(error)
        yield name, finding


def _config_fix(error: ConfigError) -> str:
    match error.__cause__:
        case PermissionError():
            return "run this with sudo, and let the user beepi read the file"
        case OSError():
            return "name the file with --config, or install beepi: sudo scripts/install.sh"
    return "correct the file, then run: sudo systemctl restart beepi"
