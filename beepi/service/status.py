"""How the service is doing, as another process can see it without write access."""

from dataclasses import dataclass

from beepi.config.file import Config
from beepi.mqtt.fault import noted_fault
from beepi.records.damage import Healing, healings_to_tell, noted_damage
from beepi.records.queries import count_unsent, latest_captures
from beepi.records.reading import DatabaseError, read_only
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
    unsent: int | None
    unsaved: int
    damage: str | None
    healings: list[Healing]
    damaged_databases: list[str]
    captures: list[Record]
    broker_fault: str | None = None

    @property
    def damage_notices(self) -> list[str]:
        """What the owner should know, a sentence or three each."""
        cure = "The service heals it" if self.running else "Start the service to heal it"
        present = [f"The database is damaged: {self.damage}. {cure}."] if self.damage else []
        healed = {healing.kept_as: f"{healing.summary}." for healing in self.healings}
        unhealed = "A damaged database was set aside as {}. Its rows are not shown."
        return present + [healed.get(name, unhealed.format(name)) for name in self.damaged_databases]


def read_status(config: Config) -> ServiceStatus:
    running, due = service_state(config.data_dir)
    captures, unsent, damage = [], None, noted_damage(config.database)
    try:
        with read_only(config.database) as connection:
            captures = latest_captures(connection, LAST_CAPTURES)
            unsent = count_unsent(connection)
    except DatabaseError as error:
        if not error.damaged:
            raise
        damage = damage or error.cause
    return ServiceStatus(
        hive=config.hive,
        running=running,
        next_capture_at=utc_text(due) if due else None,
        unsent=unsent,
        unsaved=len(unsaved_files(config.data_dir)),
        damage=damage,
        healings=healings_to_tell(config.database),
        damaged_databases=sorted(path.name for path in config.data_dir.glob("*-damaged-*.db")),
        captures=captures,
        broker_fault=noted_fault(config.data_dir) if running and config.mqtt else None,
    )
