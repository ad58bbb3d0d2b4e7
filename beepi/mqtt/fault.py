"""Why records cannot be published just now, in a file, so that other processes can tell."""

from contextlib import suppress
from pathlib import Path

from beepi.system.files import write_whole

_NAME = "broker-fault"


def note_fault(data_dir: Path, fault: str | None) -> None:
    with suppress(OSError):  # a full disk has an alert of its own
        if fault:
            write_whole(data_dir / _NAME, fault)
        else:
            (data_dir / _NAME).unlink(missing_ok=True)


def noted_fault(data_dir: Path) -> str | None:
    with suppress(OSError):
        return (data_dir / _NAME).read_text("utf-8", "replace") or None
    return None
