"""Reads the TOML files that people write: the configuration, and an archive's settings."""

import re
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
        # Its own words come first, and the place last. Between them it may quote the file.
        words = re.findall(r"^[A-Za-z ]*[a-z](?: '[]=]+'[a-z /]*[a-z])?|\(at [\w ,]+\)$", str(error))
        raise ConfigError(f"{path}: not valid TOML: {' '.join(words)}{hint}") from None


def shown_key(key: str) -> str:
    """A key in quotes can be anything, such as an address on the wrong side of its `=`."""
    return key if re.fullmatch(r"[\w -]+", key) else '"..."'


def lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    """Raises ValueError where two keys differ only in letter case."""
    lowered = {}
    for key, value in table.items():
        if key.lower() in lowered:
            raise ValueError(f"{shown_key(key.lower())} is given twice, in different letter case")
        lowered[key.lower()] = value
    return lowered
