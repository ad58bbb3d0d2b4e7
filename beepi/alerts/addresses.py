"""Sends alerts to Apprise's addresses.

Apprise runs in a quiet child: it is large, a service can hang, and its messages quote the address.
"""

import hashlib
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Self

from beepi.alerts.alert import Alert, clock_time
from beepi.alerts.evidence import link_to, picture_of
from beepi.alerts.ledger import APPRISE, Ledger
from beepi.config.file import Config
from beepi.errors import BeepiError, ConfigError, OutputError
from beepi.system.child import Child, ChildLost

PATIENCE_SECONDS = 60.0


class Letter(NamedTuple):
    title: str
    body: str
    tone: str
    """One of Apprise's notification types."""
    picture: Path | None

    @classmethod
    def about(cls, alert: Alert, config: Config) -> Self:
        hive = alert.hive or "Unnamed"
        if alert.end:
            body = f"Over since {clock_time(alert.end, with_date=True)}. The alert was: {alert.text}"
            return cls(f"{hive}: {alert.kind} alert over", body, "success", None)
        lines = alert.text, f"Raised at {clock_time(alert.start, with_date=True)}.", link_to(alert, config)
        body = "\n".join(filter(None, lines))
        return cls(f"{hive}: {alert.kind} alert", body, "warning", picture_of(alert, config))

    @classmethod
    def test(cls, config: Config) -> Self:
        alert = Alert(config.hive, "box", "test", time.time(), "This is a test. Alerts will arrive like it.")
        return cls.about(alert, config)._replace(title=f"{config.hive}: test", tone="info")


class Courier:
    """Its errors name an address only by its number."""

    def __init__(self, addresses: list[str]) -> None:
        if not find_spec("apprise"):
            raise ConfigError("alert addresses need Apprise; in beepi's checkout, pip install '.[apprise]'")
        self._addresses = addresses
        self._child: Child | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._child:
            self._child.stop()

    def check(self, address: str) -> None:
        """Sends nothing."""
        self._ask("_check", address)

    def send(self, address: str, letter: Letter) -> None:
        self._ask("_send", address, *letter)

    def _ask(self, function: str, address: str, *arguments: Any) -> None:
        try:
            if not (self._child and self._child.usable):
                self.__exit__()
                self._child = Child(quiet=True)
            self._child.submit(f"{__name__}:{function}", address, *arguments, patience=PATIENCE_SECONDS)
            self._child.result(lambda: None, tick_seconds=1)
        except BeepiError as error:
            cause = "its service does not answer" if isinstance(error, ChildLost) else error
            raise OutputError(f"alert address {self._addresses.index(address) + 1}: {cause}") from None


def send_waiting(ledger: Ledger, config: Config) -> None:
    """In order for each address. One that fails holds up no other, and raises at the end."""
    if not (notices := ledger.waiting(APPRISE)):
        return
    addresses, failures = config.alerts.read_addresses(), []
    digests = {address: hashlib.sha256(address.encode()).hexdigest()[:16] for address in addresses}
    owed = {address: [one for one in notices if digests[address] not in one.reached] for address in addresses}
    with Courier(addresses) as courier:
        # One that is behind has failed before, and must not use up the time before a halt.
        for address in sorted(addresses, key=lambda address: len(owed[address])):
            try:
                for notice in owed[address]:
                    courier.send(address, Letter.about(notice.alert, config))
                    ledger.note_reached(notice, digests[address])
            except OutputError as error:
                failures.append(str(error))
    for notice in notices:
        if notice.reached.issuperset(digests.values()):
            ledger.strike_off(notice, APPRISE)
    if failures:
        raise OutputError("; ".join(sorted(failures)))


def _service_of(address: str) -> Any:
    from apprise import Apprise

    if (service := Apprise.instantiate(address)) is None:
        raise ConfigError("Apprise does not understand it")
    return service


def _check(address: str) -> None:
    _service_of(address)


def _send(address: str, title: str, body: str, tone: str, picture: Path | None) -> None:
    from apprise import Apprise

    service = _service_of(address)
    attach = str(picture) if picture and service.attachment_support else None
    # Declared as text, it is escaped for the services that take HTML.
    if not Apprise(service).notify(body, title, tone, body_format="text", attach=attach):
        raise OutputError("its service cannot be reached, or refused the message")
