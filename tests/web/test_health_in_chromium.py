import signal
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect
from support.broker import wait_until
from support.browser import chromium, page, served  # noqa: F401
from support.clips import noise, write_clip
from support.command import a_record, beepi
from support.service import Box

from beepi.records.store import Store
from beepi.service.clips import clip_name
from beepi.system.clock import utc_text

# ruff: noqa: F811

PATIENCE = {"timeout": 60_000}


@pytest.fixture
def box(tmp_path):
    box = Box(tmp_path)
    yield box
    box.kill()


def warning(page, words):
    return page.locator(".notice.bad", has_text=words)


def tile(page, label):
    return page.locator(".tiles .card", has_text=label)


def test_a_dead_broker_is_a_warning_until_it_is_back(page, box, broker):
    box.configure(schedule={"every_seconds": 2}, mqtt={"port": broker.port})
    box.start()
    with served(box.config) as address:
        page.goto(f"{address}/health")
        expect(warning(page, "not sent")).to_contain_text("refused", **PATIENCE)
        expect(tile(page, "Unsent rows")).to_contain_text("not taking them")
        broker.start()
        expect(warning(page, "broker")).to_have_count(0, **PATIENCE)


def test_a_refused_login_is_a_warning(page, box, broker):
    broker.start(password="honey")
    (box.folder / "key").write_text("s3cret")
    mqtt = {"port": broker.port, "username": "beepi", "password_file": "key"}
    box.configure(schedule={"every_seconds": 2}, mqtt=mqtt)
    box.start()
    with served(box.config) as address:
        page.goto(f"{address}/health")
        expect(warning(page, "not sent")).to_contain_text("password", **PATIENCE)
        assert "s3cret" not in page.content()


def test_left_open_it_warns_of_a_frozen_service_a_dead_one_and_a_silent_box(page, box):
    box.configure(schedule={"every_seconds": 1})
    box.start()
    wait_until(box.rows)
    with served(box.config) as address:
        page.goto(f"{address}/health")
        expect(page.locator(".notice")).to_have_count(0)
        box.process.send_signal(signal.SIGSTOP)
        expect(warning(page, "has not begun")).to_be_visible(**PATIENCE)
        expect(tile(page, "Next capture")).to_contain_text("Overdue")
        assert "Z" not in warning(page, "has not begun").inner_text()  # in the reader's zone
        box.kill()
        expect(warning(page, "is not running")).to_be_visible(**PATIENCE)
    expect(warning(page, "No answer from the box since")).to_be_visible(**PATIENCE)


def test_a_recount_changes_the_figure_but_not_which_capture_was_last(page, box):
    (clips := box.data / "clips").mkdir(parents=True)
    at = datetime(2024, 6, 1, 12, tzinfo=UTC)
    clip = write_clip(clips / clip_name("garden", at), noise(frames=4))
    old = {"moving_bees": 77, "clip": clip.name, "source": "simulated"}
    last = {"status": "failed", "reason": "see `beepi doctor` or `<b>"}
    with Store(box.database) as store:
        for later, values in enumerate([old, last]):
            store.add(a_record(hive="garden", started_at=utc_text(at.timestamp() + later * 900), **values))
    assert beepi("count", clips, "--db", box.database, "--bee-length", 16).returncode == 0
    with served(box.config) as address:
        page.goto(f"{address}/health")
        expect(tile(page, "Last capture")).to_contain_text("Failed: see beepi doctor or `<b>")
        captures = page.locator(".list li")
        expect(captures).to_contain_text(["12:15", "simulated"])
        assert captures.count() == 2 and "77" not in captures.last.inner_text()
        page.goto(f"{address}/clips")
        expect(page.locator(".clip")).to_contain_text("simulated")
