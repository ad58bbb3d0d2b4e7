"""Publishes alerts, over a short connection of its own whenever there is something to say.

A collector announces only what a box cannot know, and retains that as `noticed`. The box reads it, so as
neither to announce the same quiet again nor to take it off the list of problems.
"""

import json
import math
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from beepi.alerts.alert import DAY, Alert
from beepi.alerts.evidence import link_to, picture_of
from beepi.alerts.ledger import BROKER, Ledger, Notice
from beepi.alerts.quiet import LONGEST_DAYS
from beepi.config.file import Config
from beepi.config.mqtt import MqttSection
from beepi.mqtt.connection import BrokerTrouble, Connection, Message, new_client_id
from beepi.mqtt.delivery import Delivery, refusal
from beepi.mqtt.topics import Topics

PICTURE_SECONDS, REFRESH_SECONDS = 300.0, 3600.0
_ALERTS = TypeAdapter(list[Alert])


class Herald:
    def __init__(self, ledger: Ledger, collects: bool) -> None:
        self._ledger, self._collects = ledger, collects
        self._refreshed = -math.inf
        self._asked = self._answered = 0
        self._picture: int | None = None  # when the last one that was sent had been written
        self._picture_sent = -math.inf

    def refresh(self) -> None:
        """Has the next call say the present again, for a broker that may have forgotten it."""
        self._asked += 1
        self._picture, self._picture_sent = None, -math.inf

    def publish(self, config: Config) -> None:
        """Raises BrokerTrouble, after doing what it could for every hive."""
        asked, notices = self._asked, self._ledger.waiting(BROKER)
        hives = dict.fromkeys(notice.alert.hive for notice in notices)
        # Hourly too, since a collector that was behind may have had the last word on the problems.
        if refreshing := asked != self._answered or time.monotonic() > self._refreshed + REFRESH_SECONDS:
            own = [alert.hive for alert in self._ledger.told(BROKER) if not alert.end]
            hives |= dict.fromkeys(own if self._collects else [config.hive])
        if config.mqtt and (picture := self._new_picture(config)):
            self._picture, self._picture_sent = picture, time.monotonic()
            _show(config.mqtt, config.hive, config.latest_picture)
        if not (config.mqtt and hives):
            return
        trouble = None
        with Connection.open(config.mqtt, new_client_id()) as connection:
            delivery = Delivery(connection)
            for hive in filter(None, hives):
                try:
                    own_notices = [notice for notice in notices if notice.alert.hive == hive]
                    self._tell(connection, delivery, config, hive, own_notices)
                except BrokerTrouble as error:
                    trouble = error
        if trouble:
            raise trouble
        if refreshing:
            self._answered, self._refreshed = asked, time.monotonic()

    def _tell(
        self, connection: Connection, delivery: Delivery, config: Config, hive: str, notices: list[Notice]
    ) -> None:
        topics = Topics(connection.settings, hive)
        noticed = [] if self._collects else _quiet_noticed(connection, topics)
        known = [*noticed, *(alert for alert in self._ledger.told() if alert.hive == hive)]
        present = [Message(topics.problem, _problem(known, config), retain=True)]
        if self._collects:
            own = [alert for alert in self._ledger.told(BROKER) if alert.hive == hive]
            present.append(Message(topics.noticed, _ALERTS.dump_json(own), retain=True))
        # These go first, so that whatever acts on an alert finds the sensor and the picture ready.
        refusals = zip(present, connection.publish(present), strict=True)
        for notice in notices:
            alert = notice.alert
            if not any(_covers(earlier, alert) for earlier in noticed):
                if picture := picture_of(alert, config):
                    _show(connection.settings, hive, picture)
                payload = json.dumps(_described(alert, config)).encode()
                if trouble := delivery.send([Message(topics.alerts, payload)])[0]:
                    raise trouble
            self._ledger.strike_off(notice, BROKER)
        for message, reason in refusals:
            if reason:
                raise refusal(connection, message.topic, reason)

    def _new_picture(self, config: Config) -> int | None:
        due = time.monotonic() >= self._picture_sent + PICTURE_SECONDS
        if config.alerts.pictures and due and not self._collects:
            with suppress(OSError):
                if (written := config.latest_picture.stat().st_mtime_ns) != self._picture:
                    return written
        return None


def _show(settings: MqttSection, hive: str, picture: Path) -> None:
    """Over another connection: a broker with a size limit hangs up, which must not hold up an alert."""
    with suppress(OSError, BrokerTrouble), Connection.open(settings, new_client_id()) as connection:
        connection.publish([Message(Topics(settings, hive).picture, picture.read_bytes())])


def _quiet_noticed(connection: Connection, topics: Topics) -> list[Alert]:
    """Not a silence, which is over if the box can read of it; nor what a collector left long ago."""
    for _ in range(2):  # what the first brings arrives before the second is acknowledged
        connection.subscribe(topics.noticed, qos=0)
    for message in reversed(connection.inbox):
        if message.topic == topics.noticed:
            with suppress(ValueError):
                oldest, newest = time.time() - 2 * LONGEST_DAYS * DAY, time.time() + DAY
                alerts = _ALERTS.validate_json(message.payload)
                return [one for one in alerts if one.cause == "quiet" and oldest < one.start < newest]
    return []


def _covers(earlier: Alert, alert: Alert) -> bool:
    return earlier.cause == alert.cause and earlier.start <= alert.start < (earlier.end or math.inf)


def _described(alert: Alert, config: Config) -> dict[str, object]:
    link = link_to(alert, config)
    return alert.as_dict() | ({"link": link} if link else {})


def _problem(alerts: Iterable[Alert], config: Config) -> bytes:
    by_cause = {alert.cause: alert for alert in alerts if not alert.end}
    newest_first = sorted(by_cause.values(), key=lambda alert: -alert.start)
    text = " ".join(alert.text for alert in newest_first) or "All is well."
    return json.dumps({"text": text, "alerts": [_described(one, config) for one in newest_first]}).encode()
