"""What a collector remembers between runs, and shows on the Health view."""

import sqlite3
from dataclasses import dataclass, field
from typing import Self

from beepi.records.reading import recall

COLLECTOR_KEY = "collector"


@dataclass
class CollectorState:
    client_id: str
    topic: str | None = None
    """What the broker's session follows; None before the first subscription."""
    trouble: str | None = None
    dropped: int | None = None
    """The broker's last count of the messages that it threw away."""
    losses: list[list[str]] = field(default_factory=list)
    """The time and the cause of the latest signs of loss."""

    @classmethod
    def read(cls, connection: sqlite3.Connection) -> Self | None:
        values = recall(connection, COLLECTOR_KEY)
        return values and cls(**values)
