"""What a collector remembers between runs, and shows on the Health view."""

import sqlite3
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Self

from beepi.records.reading import recall

if TYPE_CHECKING:
    from beepi.records.store import Store

# Two keys, since 0.1.0 refuses anything new under the first.
_KEY, _SHORTFALLS_KEY = "collector", "shortfalls"
_NAMES_SHOWN = 5


class Shortfall(NamedTuple):
    """What a hive's last tally showed to be missing."""

    rows: int
    since: str | None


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
    shortfalls: dict[str, Shortfall] = field(default_factory=dict)
    """For each hive whose tally was checked."""

    @classmethod
    def read(cls, connection: sqlite3.Connection) -> Self | None:
        values, shortfalls = recall(connection, _KEY), recall(connection, _SHORTFALLS_KEY) or {}
        return values and cls(**values, shortfalls={hive: Shortfall(*s) for hive, s in shortfalls.items()})

    def save(self, store: "Store") -> None:
        values = asdict(self)
        shortfalls = values.pop("shortfalls")
        store.remember(_KEY, values)
        store.remember(_SHORTFALLS_KEY, shortfalls)

    def gaps(self, hives: Iterable[str | None]) -> list[str]:
        """For the owner: what is missing, and which of `hives` cannot be checked."""
        notices = []
        if short := {hive: shortfall for hive, shortfall in self.shortfalls.items() if shortfall.rows}:
            notices.append(
                f"Missing from {_some(short)}: {sum(s.rows for s in short.values()):,} of their records."
                " The collector asks for them. If they stay missing, see its log, or run on the box:"
                f" beepi resend --since {min(s.since or '' for s in short.values())}"
            )
        if unchecked := [hive for hive in hives if hive and hive not in self.shortfalls]:
            notices.append(
                f"No tally has come from {_some(unchecked)}, so a gap would go unnoticed."
                " The box needs a beepi after 0.1.0, and the collector the right to read its tally topic."
            )
        return notices


def _some(hives: Iterable[str]) -> str:
    names = sorted(hives)
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
