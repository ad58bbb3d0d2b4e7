"""How the service is doing, as another process can see it without write access."""

from dataclasses import dataclass

from beepi.config.file import Config
from beepi.records.queries import count_unsent, latest_captures
from beepi.records.reading import read_only
from beepi.records.record import Record
from beepi.service.locks import service_state
from beepi.service.unsaved import unsaved_files
from beepi.system.clock import utc_text

LAST_CAPTURES = 8


@dataclass(frozen=True)
class ServiceStatus:
    """docs/service.md explains each key."""

    hive: str
    running: bool
    next_capture_at: str | None
    unsent: int
    unsaved: int
    damaged_databases: list[str]
    captures: list[Record]


def read_status(config: Config) -> ServiceStatus:
    running, due = service_state(config.data_dir)
    with read_only(config.database) as connection:
        captures, unsent = latest_captures(connection, LAST_CAPTURES), count_unsent(connection)
    return ServiceStatus(
        hive=config.hive,
        running=running,
        next_capture_at=utc_text(due) if due else None,
        unsent=unsent,
        unsaved=len(unsaved_files(config.data_dir)),
        damaged_databases=sorted(path.name for path in config.data_dir.glob("*-damaged-*.db")),
        captures=captures,
    )
