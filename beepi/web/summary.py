"""What the page opens with: whether all is well, and if not, why."""

from dataclasses import dataclass
from datetime import datetime

from beepi.alerts.alert import DAY, Alert
from beepi.alerts.equipment import LATE_SECONDS, LONGEST_NIGHT
from beepi.records.record import Record

LATELY_SECONDS = 7 * DAY


@dataclass(frozen=True)
class Summary:
    open: list[Alert]
    earlier: list[Alert]
    """Both newest first."""
    watched: list[Record]
    """The last record of each hive that the answer speaks for."""

    @property
    def uncounted(self) -> list[Record]:
        """Too brief for an alert so far, but no grounds to say that all is well."""
        alerted = {alert.hive for alert in self.open}
        failing = (record for record in self.watched if record.status in ("blind", "failed"))
        return [record for record in failing if record.hive not in alerted]


def summarise(
    alerts: list[Alert], last_records: list[Record], own: str | None, collects: bool, now: float
) -> Summary:
    """A hive without recent records is an archive's or a former name, unless more are expected of it."""
    silent = {alert.hive for alert in alerts if alert.cause == "silent" and not alert.end}
    watched = [
        record
        for record in last_records
        if (record.hive in silent and (collects or record.hive == own))
        or (record.hive not in silent and now - seconds_of(record) <= LONGEST_NIGHT + LATE_SECONDS)
    ]
    names, newest_first = {record.hive for record in watched}, alerts[::-1]
    ended = [alert for alert in newest_first if alert.end or alert.hive not in names]
    return Summary(
        open=[alert for alert in newest_first if not alert.end and alert.hive in names],
        earlier=[one for one in ended if not watched or (one.end or one.start) >= now - LATELY_SECONDS],
        watched=watched,
    )


def seconds_of(record: Record) -> float:
    return datetime.fromisoformat(record.started_at).timestamp() if record.started_at else 0
