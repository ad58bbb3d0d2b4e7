"""A hive's topics, and what goes on them."""

import json
from datetime import date, datetime
from pathlib import Path
from urllib.parse import quote

from beepi.config.mqtt import HIVE_MARK, MqttSection
from beepi.mqtt.connection import Message
from beepi.records.day_totals import day_totals
from beepi.records.periods import period_around
from beepi.records.reading import read_only
from beepi.records.record import Record

ONLINE, OFFLINE = b"online", b"offline"


class Topics:
    def __init__(self, settings: MqttSection, hive: str) -> None:
        self._hiveeyes = settings.format == "hiveeyes"
        # The name stays one level, and cannot be taken for a wildcard or one of the broker's $ topics.
        level = "".join(quote(c, safe="") if c in "/+#%$" or not c.isprintable() else c for c in hive)
        base = settings.topic.replace(HIVE_MARK, level)
        self.counts = f"{base}/{'data.json' if self._hiveeyes else 'counts'}"
        self.state = f"{base}/state"
        self.days = f"{base}/days"
        self.status = f"{base}/status"
        self.alerts = f"{base}/alerts"
        self.problem = f"{base}/problem"
        self.noticed = f"{base}/noticed"
        self.picture = f"{base}/picture"
        self.tally = tally_beside(self.counts)
        self.wanted = wanted_beside(self.counts)

    def counts_message(self, record: Record) -> Message:
        return Message(self.counts, (_for_hiveeyes(record) if self._hiveeyes else record.as_json()).encode())

    def state_message(self, record: Record, halts: bool) -> Message:
        """Retained only by a box that is not there to send it again: Home Assistant restores no null."""
        return Message(self.state, record.as_json().encode(), retain=halts)

    def days_message(self, database: Path, record: Record, halts: bool) -> Message:
        """The totals of the box's own day as far as that record, and of the day before."""
        now = datetime.fromisoformat(record.started_at or "").timestamp() + max(1, record.seconds or 0)
        today = period_around(int(now), "day", None)
        days = {}
        with read_only(database, lengthy=True) as connection:
            for name, span in (("today", today), ("yesterday", period_around(today[0] - 1, "day", None))):
                totals = day_totals(connection, record.hive, *span, until=now)
                days[name] = {"date": date.fromtimestamp(span[0]).isoformat(), **totals.as_dict()}
        return Message(self.days, json.dumps(days).encode(), retain=halts)

    def status_message(self, status: bytes) -> Message:
        return Message(self.status, status, retain=True)


def all_counts(settings: MqttSection) -> str:
    """The filter that matches the counts topic of any hive."""
    return "/".join("+" if HIVE_MARK in level else level for level in settings.topic.split("/")) + "/counts"


def tally_beside(topic: str) -> str:
    return f"{topic.rpartition('/')[0]}/tally"


def wanted_beside(topic: str) -> str:
    return f"{topic.rpartition('/')[0]}/wanted"


def _for_hiveeyes(record: Record) -> str:
    """A time and plain numbers. What is not known is left out."""
    numbers = {key: float(value) for key, value in record.as_dict().items() if isinstance(value, int | float)}
    del numbers["superseded"]  # of one database, and no measurement
    time = {"time": record.started_at} if record.started_at else {}
    return json.dumps(time | numbers | {"counted": float(record.motions is not None)}, allow_nan=False)
