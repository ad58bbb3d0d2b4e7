"""What the page opens with."""

import re
import threading
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect
from support.browser import chromium, page, served  # noqa: F401
from support.command import a_record

from beepi.alerts.monitor import Monitor
from beepi.config.file import load_config
from beepi.records.collector_state import CollectorState
from beepi.records.store import Store
from beepi.service.clips import clip_name
from beepi.service.locks import ServiceLock
from beepi.system.clock import utc_text
from beepi.web.app import create_app, create_archive_app

# ruff: noqa: F811

HOUR, DAY = 3600, 86400


@pytest.fixture
def config(tmp_path):
    (tmp_path / "beepi.toml").write_text('hive = "roof"\ndata_dir = "."\n[mqtt]\nhost = "127.0.0.1"')
    return load_config(tmp_path / "beepi.toml")


@pytest.fixture
def service(config):
    with closing(ServiceLock(config.data_dir)) as lock:
        yield lock


def add(config, age=60, hive="roof", **values):
    values = {"moving_bees": None if "status" in values else 1, "every_seconds": 900} | values
    with Store(config.database) as store:
        store.add(a_record(hive=hive, started_at=utc_text(time.time() - age), **values))


def answer(config, app=None):
    client = (app or create_app(config.data_dir / "beepi.toml")).test_client()
    while (response := client.get("/answer")).status_code == 202:
        pass
    assert response.status_code == 200
    return " ".join(re.sub("<[^>]*>", "", response.text).split())


@pytest.mark.parametrize(
    ("records", "opening"),
    [
        ([], "No recent records"),
        ([{}], "All is well"),
        ([{"status": "dark"}], "All is well"),
        ([{}, {"hive": "its former name", "age": 30 * DAY}], "All is well"),
        ([{"battery_percent": 9}, {"age": -99 * DAY}], "Trouble with the box The battery"),
        ([{"status": "failed"}], "The last capture gave no count"),
        ([{"age": 3 * DAY}], "Trouble with the box No record has come"),
        ([{"battery_percent": 9, "disk_free_mb": 5}], "2 things need a look"),
    ],
)
def test_all_is_well_only_on_grounds(config, service, records, opening):
    for values in records:
        add(config, **values)
    assert answer(config).startswith(opening)


def test_a_stopped_service_is_told(config):
    add(config)
    assert answer(config).startswith("Something needs a look The service is not running")


def test_a_stuck_service_and_a_broker_that_is_away_are_told(config, service, monkeypatch):
    add(config)
    service.post(time.time() - HOUR)
    monkeypatch.setattr("beepi.service.status.noted_fault", lambda _: "connection refused")
    assert re.match("2 things .* may be stuck.* broker: connection refused", answer(config))


def test_a_collector_and_its_database_speak_for_every_hive(config):
    add(config, hive="meadow", battery_percent=9)
    add(config, hive="orchard", age=30 * DAY)
    with Store(config.database) as store:
        CollectorState("collector").save(store)
    hives = "meadow: The battery .* orchard: No record has come"
    assert re.match(f"3 things .*{hives}.* The collector is not running", answer(config))
    assert re.match(f"2 things .*{hives}", answer(config, create_archive_app(config.database)))


def test_the_page_does_not_wait_for_the_alerts(config, service, monkeypatch):
    add(config)
    go_on, alerts = threading.Event(), Monitor.alerts
    monkeypatch.setattr(Monitor, "alerts", lambda *given: go_on.wait(60) and alerts(*given))
    client = create_app(config.data_dir / "beepi.toml").test_client()
    assert [client.get(path).status_code for path in ("/answer", "/", "/answer")] == [202, 200, 202]
    go_on.set()
    assert answer(config).startswith("All is well")


def test_the_picture_is_never_served_through_a_link(config):
    client = create_app(config.data_dir / "beepi.toml").test_client()
    config.latest_picture.symlink_to(config.data_dir / "beepi.toml")
    assert client.get("/latest.jpg").status_code == 404
    config.latest_picture.unlink()
    config.latest_picture.write_bytes(b"picture")
    assert client.get("/latest.jpg").data == b"picture"


def test_a_page_left_open_stays_true_and_leads_to_the_clip(page, config, service):
    heading, clip = page.locator("#answer h1"), clip_name("roof", datetime.now(UTC))
    config.clips_dir.mkdir()
    (config.clips_dir / clip).touch()

    def comes_to_say(text):
        for _ in range(100):
            if heading.all_inner_texts() == [text]:
                return
            page.clock.fast_forward(30_000)
            page.wait_for_timeout(300)
        pytest.fail(heading.inner_text())

    page.clock.install()
    with served(config.data_dir / "beepi.toml") as address:
        page.goto(address)
        comes_to_say("No recent records")
        add(config, age=3)
        comes_to_say("All is well")
        add(config, age=2, seconds=30, bees_in=3, bees_out=400, clip=clip)
        comes_to_say("Unusual traffic")
        page.goto(address)
        expect(page.locator("#day .alerted")).to_have_count(1)
        page.locator("#answer").get_by_text("Its clip").click()
        expect(page.locator("video")).to_have_attribute("src", re.compile(clip))
        page.go_back()
        comes_to_say("Unusual traffic")
    comes_to_say("No word from the box")


def test_an_alert_that_has_ended_is_still_seen(config, service):
    add(config, age=5 * HOUR, seconds=30, bees_in=3, bees_out=400)
    add(config)
    assert re.match("All is well .* Earlier this week .* possibly a swarm", answer(config))
