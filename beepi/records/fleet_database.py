"""A collector's database, which stays open for long, and can be deleted or replaced meanwhile."""

from contextlib import suppress

from beepi.errors import OutputError
from beepi.records.store import Replaced, Store


class FleetDatabase(Store):
    def check_in_place(self) -> None:
        """SQLite goes on writing to a file that was deleted, and nobody would see those records again."""
        if self.moved:
            raise Replaced(f"{self.path} was deleted or replaced while in use")

    def close(self) -> None:
        if hasattr(self, "file") and self.moved:
            # SQLite would leave the old file's log, and play it into the file that now has its name.
            with suppress(OutputError), self.explained():
                self.db.conn.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        super().close()
