"""Passwords, which never stand in the configuration: from a file that it names, or from systemd."""

import logging
import os
from functools import cache
from pathlib import Path

from beepi.errors import ConfigError
from beepi.system.files import cause_of

_NO_PASSWORD = "-"  # systemd needs a default for a credential that may be missing, and refuses an empty one
_LONGEST_PASSWORD, _LONGEST_FILE = 8192, 100_000

log = logging.getLogger(__name__)


class PasswordError(ConfigError):
    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(f"{problem}; {remedy}")
        self.problem, self.remedy = problem, remedy


def find_password(section: str, file: Path | None) -> str | None:
    """From the section's `password_file`, or else from the credential SECTION-password."""
    if file:
        # Errors name the key and not the path, in case the password itself was typed there.
        if password := _first_line(file, f"{section}.password_file"):
            return password
        raise PasswordError(f"{section}.password_file is empty", "write the password on its first line")
    if not (path := credential_file(f"{section}-password")):
        return None
    password = _first_line(path, f"the credential {path.name}")
    return None if password in ("", _NO_PASSWORD) else password


def credential_file(name: str) -> Path | None:
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return path if folder and (path := Path(folder, name)).exists() else None


def read_secret(path: Path, name: str, content: str = "password") -> str:
    """Errors call the file `name`."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(_LONGEST_FILE)
    except OSError as error:
        problem = f"{name} cannot be read ({cause_of(error)})"
        remedy = f"put the {content} in that file, and let beepi's user read it"
        raise PasswordError(problem, remedy) from None
    except UnicodeDecodeError:
        raise PasswordError(f"{name} is not UTF-8 text", "save it as UTF-8") from None


def _first_line(path: Path, name: str) -> str:
    line = read_secret(path, name).partition("\n")[0]
    if len(line) > _LONGEST_PASSWORD:
        raise PasswordError(f"{name} is over {_LONGEST_PASSWORD} characters", "put only the password in it")
    if line != line.strip():
        _warn_of_spaces(name)
    return line


@cache  # once, though a broker's password is read at each connection
def _warn_of_spaces(name: str) -> None:
    log.warning("%s starts or ends with a space, which counts as part of the password", name)
