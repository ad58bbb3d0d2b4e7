"""What is known of a database's damage, past and present. Asking is quick, and needs no write access."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from beepi.errors import OutputError
from beepi.records.reading import read_only, recall

HEALINGS = "healings"
"""Their key in the table `state`."""


@dataclass(frozen=True)
class Healing:
    summary: str
    """One line for the owner."""
    rows_may_be_lost: bool
    kept_as: str | None = None
    """The damaged file's new name."""


def beside(path: Path, suffix: str) -> Path:
    return Path(f"{path.resolve()}-{suffix}")


def note_damage(path: Path, damage: str | None) -> None:
    """Tells other processes what a check has found."""
    with suppress(OSError):
        beside(path, "damage").unlink(missing_ok=True)
        if damage:
            with beside(path, "damage").open("x", encoding="utf-8") as note:
                note.write(damage)


def noted_damage(path: Path) -> str | None:
    with suppress(OSError):
        return beside(path, "damage").read_text("utf-8", "replace")
    return None


def past_healings(path: Path) -> list[Healing]:
    """Oldest first."""
    with suppress(OutputError, ValueError), read_only(path) as connection:
        return [Healing(**healing) for healing in recall(connection, HEALINGS) or []]
    return []


def healings_to_tell(path: Path) -> list[Healing]:
    """The owner dismisses one by deleting its damaged file, or moving it away."""
    folder = path.resolve().parent
    return [healing for healing in past_healings(path) if (folder / str(healing.kept_as)).exists()]
