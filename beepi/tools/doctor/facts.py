"""What a bug report needs of a box. It may be posted in public, so settings that are text stay out."""

import os
import platform
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from beepi.classifiers.loading import shipped_names
from beepi.config.file import Config, load_config
from beepi.config.section import Section
from beepi.power.boards import SYSFS
from beepi.records.reading import SQLITE_VERSION
from beepi.service.status import read_status
from beepi.system.child import Child
from beepi.version import __version__

PACKAGES = "numpy", "opencv-python-headless", "av", "onnxruntime", "paho-mqtt", "pydantic"
PATIENCE_SECONDS = 20
_PRIVATE_NUMBERS = "latitude", "longitude"  # hives are stolen
_UNIT_FACTS = "ActiveState,SubState,Result,NRestarts"


def box_facts(config_path: Path) -> dict[str, Any]:
    """What cannot be found out is null: the checks say why."""
    finders: dict[str, Callable[[], Any]] = {
        "version": lambda: __version__,
        "board": lambda: (SYSFS / "firmware/devicetree/base/model").read_text().rstrip("\0"),
        "system": lambda: platform.freedesktop_os_release()["PRETTY_NAME"],
        "kernel": platform.release,
        "machine": platform.machine,
        "memory_mb": lambda: os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 10**6,
        "python": platform.python_version,
        "sqlite": lambda: SQLITE_VERSION,
        "packages": lambda: {name: _found(partial(metadata.version, name)) for name in PACKAGES},
        "camera_stack": _camera_stack,
        "units": lambda: {unit: _unit(unit) for unit in ("beepi", "beepi-web")},
        "settings": lambda: _settings(load_config(config_path)),
        "service": lambda: _service(load_config(config_path)),
    }
    return {name: _found(find) for name, find in finders.items()}


def _found(find: Callable[[], Any]) -> Any:
    with suppress(Exception):
        return find()
    return None


def _camera_stack() -> Any:
    child = Child(quiet=True)
    try:
        child.submit("beepi.sources.pi_stack:camera_stack", patience=PATIENCE_SECONDS)
        return child.result(lambda: None, 1)
    finally:
        child.stop()


def _unit(name: str) -> dict[str, str]:
    command = ["systemctl", "show", f"--property={_UNIT_FACTS}", f"{name}.service"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=PATIENCE_SECONDS)
    return dict(line.split("=", 1) for line in shown.stdout.splitlines())


def _settings(config: Config) -> dict[str, Any]:
    settings = _without_text(config)
    settings["camera"]["source"] = config.camera.kind
    if config.view.model in shipped_names():
        settings["view"]["model"] = config.view.model
    return settings


def _without_text(section: Section) -> dict[str, Any]:
    """Numbers and choices stay. Anything else only shows whether the user set it."""

    def shown(key: str, value: Any) -> Any:
        kind = type(section).model_fields[key].annotation
        is_choice = Literal in map(get_origin, (kind, *get_args(kind)))
        if isinstance(value, Section):
            return _without_text(value)
        if value is None or is_choice or (isinstance(value, int | float) and key not in _PRIVATE_NUMBERS):
            return value
        return "set" if key in section.model_fields_set else "default"

    return {key: shown(key, value) for key, value in section}


def _service(config: Config) -> dict[str, Any]:
    status = read_status(config)
    # An older version may have stored a camera's secret in its records.
    captures = [record.as_dict() for record in status.captures if record.version == __version__]
    for capture in captures:
        del capture["hive"], capture["source"]
    return {
        "running": status.running,
        "unsent": status.unsent,
        "unsaved": status.unsaved,
        "captures": captures,
    }
