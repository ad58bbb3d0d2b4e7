"""Watches a box's or a collector's database, and sends each alert's start and end on their way."""

import logging
import time
from typing import TYPE_CHECKING

from beepi.alerts.addresses import send_waiting
from beepi.alerts.alert import Alert
from beepi.alerts.apiary import MEMORY_SECONDS, alerts_of
from beepi.alerts.ledger import APPRISE, BROKER, NEWS_SECONDS, Ledger
from beepi.alerts.monitor import AHEAD_SECONDS, Monitor
from beepi.config.file import Config
from beepi.config.passwords import PasswordError
from beepi.records.observations import observations, time_span
from beepi.records.reading import has_table, read_only
from beepi.service.clips import spare
from beepi.service.errand import Errand

if TYPE_CHECKING:
    from beepi.mqtt.herald import Herald

log = logging.getLogger(__name__)

BOX_SECONDS = 600.0  # a surge also ends while no record comes
COLLECTOR_SECONDS = 30.0  # also before the first look, so that what waited at the broker is in


class Alerting:
    """Reading, the broker and Apprise each have a thread, so that none waits for another."""

    def __init__(self, config: Config, collects: bool = False) -> None:
        self.config, self._collects = config, collects
        name = "collector-alerts.json" if collects else "alerts.json"
        self._ledger = Ledger(config.data_dir / name, time.time())
        self._monitor = Monitor(NEWS_SECONDS)
        self._herald: Herald | None = None
        self._has_looked = self._was_connected = False
        self._broker = Errand("alerts by MQTT", self._publish)
        self._apprise = Errand("alerts by Apprise", lambda: send_waiting(self._ledger, self.config))
        self._watch = Errand("alerts", self._look, COLLECTOR_SECONDS if collects else BOX_SECONDS)

    def close(self) -> None:
        for errand in (self._watch, self._broker, self._apprise):
            errand.close()

    def look(self) -> None:
        """Call when a record has been stored."""
        self._watch.ask()

    def broker_is_back(self) -> None:
        """Nothing is published before the first call, so that Home Assistant has the hive by then."""
        self._was_connected = True
        if self._herald:
            self._herald.refresh()
        self._broker.ask(urgently=True)

    def flush(self, deadline: float) -> None:
        """What is not out by that monotonic time goes in the next run."""
        for errands in ([self._watch], [self._broker, self._apprise]):
            for errand in errands:
                errand.ask(urgently=True)
            for errand in errands:
                errand.wait(deadline)

    def _look(self) -> None:
        config, now = self.config, time.time()
        # One that broke off halfway through some rows must not be asked again.
        monitor, self._monitor = self._monitor, Monitor(NEWS_SECONDS)
        with read_only(config.database, lengthy=True) as connection:
            if not has_table(connection, "counts"):  # not there yet, or being replaced
                return
            found = monitor.alerts(connection, now)
        self._monitor = monitor
        if self._collects:
            found = [alert for alert in found if alert.hive]
        else:
            found = [alert for alert in found if alert.hive == config.hive and alert.cause != "silent"]
            spare(config.clips_dir, {a.clip for a in found if a.clip and a.start > now - NEWS_SECONDS})
        news = self._ledger.update(found, now, self._outlets_of)
        self._has_looked = True
        for alert in news:
            level, state = (logging.INFO, "over") if alert.end else (logging.WARNING, "alert")
            log.log(level, "%s: %r: %r", state, alert.hive, alert.text)
        for errand in (self._broker, self._apprise):
            errand.ask(urgently=bool(news))

    def _outlets_of(self, alert: Alert, first_start: float) -> set[str] | None:
        if alert.cause == "silent" and alert.end:  # only the collector may have been away
            return None
        now, config = time.time(), self.config
        with read_only(config.database, lengthy=True) as connection:
            if time_span(connection, alert.hive, now + AHEAD_SECONDS)[1] < first_start - NEWS_SECONDS:
                return None  # a hive of the past
            is_ours = not self._collects or alert.cause == "silent"
            if self._collects and alert.cause == "quiet":
                records = observations(connection, alert.hive, alert.start - MEMORY_SECONDS)
                is_ours = not any(
                    alone.cause == "quiet" and (alone.end or now) > alert.start
                    for alone in alerts_of({alert.hive: records}, now)
                )
        try:
            has_addresses = bool(config.alerts.read_addresses())
        except PasswordError:  # it waits until the file can be read
            has_addresses = True
        return {
            outlet for outlet, due in ((BROKER, config.mqtt and is_ours), (APPRISE, has_addresses)) if due
        }

    def _publish(self) -> None:
        if self.config.mqtt and self._has_looked and self._was_connected:
            if not self._herald:
                from beepi.mqtt.herald import Herald  # paho takes memory

                self._herald = Herald(self._ledger, self._collects)
            self._herald.publish(self.config)
