"""Reads the TOML files that people write: the configuration, and an archive's settings."""

import tomllib
from pathlib import Path
from typing import Any

from beepi.errors import ConfigError
from beepi.system.files import cause_of

_MAX_BYTES = 10_000_000
_VALUE_HINT = "; text goes in straight quotes, and true and false are lower case"


def read_toml(path: Path) -> dict[str, Any]:
    """Errors never quote the file, which may hold a camera's password."""
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise ConfigError(f"{path}: larger than the 10 MB limit for settings")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{path}: {cause_of(error)}") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        hint = _VALUE_HINT if str(error).startswith("Invalid value") else ""
        raise ConfigError(f"{path}: not valid TOML: {error}{hint}") from error


def lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    """Raises ValueError where two keys differ only in letter case."""
    lowered = {}
    for key, value in table.items():
        if key.lower() in lowered:
            raise ValueError(f"{key.lower()} is given twice, in different letter case")
        lowered[key.lower()] = value
    return lowered
