import pytest
from support.publishing import Box

from beepi.mqtt import backlog, delivery, presence, publisher
from beepi.records.store import Store


@pytest.fixture
def box(tmp_path, broker):
    with Store(tmp_path / "beepi.db") as store:
        yield Box(store, broker.port)


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.delenv("CREDENTIALS_DIRECTORY", raising=False)
    monkeypatch.setattr(backlog, "RETRY_SECONDS", 0.1)
    monkeypatch.setattr(delivery, "ECHO_SECONDS", 0.5)
    monkeypatch.setattr(presence, "STATE_DELAY_SECONDS", (0.05, 0.1))
    monkeypatch.setattr(publisher, "FIRST_PAUSE_SECONDS", 0.05)
