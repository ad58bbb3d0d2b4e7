"""Records on their way to the database, a file each, so that they outlive the process."""

import json
import logging
from contextlib import suppress
from pathlib import Path

from beepi.records.record import Record
from beepi.system.files import write_whole

log = logging.getLogger(__name__)


def unsaved_files(data_dir: Path) -> list[Path]:
    """Oldest first."""
    return sorted((data_dir / "unsaved").glob(f"{'[0-9]' * 12}.json"))


class Unsaved:
    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "unsaved"
        self._files: dict[str, Path] = {}
        self._last_number = 0
        self.left_behind: list[Record] = []
        for path in unsaved_files(data_dir):
            self._last_number = int(path.stem)
            try:
                record = Record(**json.loads(path.read_bytes()))
            except (OSError, ValueError, TypeError) as error:
                log.warning("%s is not a record, and stays where it is: %s", path, error)
                continue
            self._files[record.id] = path
            self.left_behind.append(record)

    def write(self, record: Record) -> None:
        """Replaces an earlier record with the same id. Raises OSError."""
        if record.id not in self._files:
            self._last_number += 1
            self._files[record.id] = self._folder / f"{self._last_number:012}.json"
        self._folder.mkdir(exist_ok=True)
        write_whole(self._files[record.id], record.as_json())

    def remove(self, record: Record) -> None:
        if path := self._files.pop(record.id, None):
            with suppress(OSError):  # the database ignores a record that it gets twice
                path.unlink()
