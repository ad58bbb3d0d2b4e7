"""A collector's database, which can be damaged, deleted or replaced while it is open."""

from contextlib import suppress
from pathlib import Path

from beepi.errors import OutputError
from beepi.records.store import Store


class Replaced(OutputError):
    """The file at the path is no longer the one that is open."""


class FleetDatabase(Store):
    def __init__(self, path: Path, lock_wait: float) -> None:
        self._file: int | None = None
        super().__init__(path, lock_wait)
        try:
            self._file = _inode(path)
            self.prepare_to_collect()
        except BaseException:
            self.close()
            raise

    def check_in_place(self) -> None:
        """SQLite goes on writing to a file that was deleted, and nobody would see those records again."""
        if _inode(self.path) != self._file:
            raise Replaced(f"{self.path} was deleted or replaced while in use")

    def close(self) -> None:
        if self._file and _inode(self.path) != self._file:
            # SQLite would leave the old file's log, and play it into the file that now has its name.
            with suppress(OutputError), self.explained():
                self.db.conn.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        super().close()


def _inode(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_ino
    return None
