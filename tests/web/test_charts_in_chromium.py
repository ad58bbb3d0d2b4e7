"""The charts of Counts, each test on records of its own."""

import time
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect
from support.browser import chromium, opened, page, served_database  # noqa: F401
from support.command import a_record

from beepi.records.store import Store
from beepi.system.clock import utc_text

# ruff: noqa: F811

HOUR, DAY = 3600, 86400
MIDNIGHT = int(datetime(2024, 10, 27, tzinfo=UTC).timestamp())  # in Berlin 02:00, for the first time
NOON = MIDNIGHT + 12 * HOUR
FAILED = {"status": "failed", "reason": "no frame"}


def capture(at, moving=None, hive="roof", **values):
    values = {"seconds": 30, "source": "/clips/clip.mp4"} | values
    return a_record(hive=hive, started_at=at and utc_text(at), moving_bees=moving, **values)


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def serve(records):
            with Store(tmp_path / "counts.db") as store:
                store.add_all(records)
            return stack.enter_context(served_database(store.path))

        yield serve


def failures(page):
    return page.locator("#day-events li", has_text="Failed")


def test_a_finger_opens_any_day_of_a_full_season_and_back_undoes_it(chromium, serve):
    address = serve(capture(NOON - age * DAY, age) for age in range(200))
    with opened(chromium, viewport={"width": 360, "height": 700}, has_touch=True) as page:
        page.goto(address)
        page.tap("#season svg", position={"x": 5, "y": 100})
        page.tap("#pick-after")
        page.tap("#pick-open")
        expect(page.locator("#headline")).to_contain_text("29 Apr 2024")
        page.tap("#day-after")
        for day in ("30 Apr", "29 Apr"):
            expect(page.locator("#headline")).to_contain_text(day)
            page.go_back()
        expect(page.locator("#headline")).to_contain_text("27 Oct")


def test_one_dark_clip_of_a_sparse_archive_is_one_capture(page, serve):
    clips = [capture(MIDNIGHT + hour * HOUR, 1) for hour in (6, 9, 15, 18)]
    page.goto(serve([*clips, capture(NOON, status="dark", seconds=10)]))
    expect(page.locator("#day .dark")).to_have_attribute("width", "3")
    assert page.get_attribute("#season .dark", "d").count("M") == 1


def test_failures_among_frequent_captures_last_as_long_as_they_did(page, serve):
    failing = {5, 10, 25, 35, 55}
    page.goto(
        serve(
            capture(
                NOON + 60 * minute, **FAILED if minute in failing else {"moving": 1, "every_seconds": 300}
            )
            for minute in range(0, 60, 5)
        )
    )
    spans = ["12:05-12:15", "12:25-12:30", "12:35-12:40", "12:55-13:00"]
    expect(failures(page)).to_have_text([span.replace("-", "\u2013") + " Failed: no frame" for span in spans])
    expect(page.locator("#season .failed")).to_have_count(0)


def test_a_failure_does_not_reach_into_the_future(page, serve):
    page.clock.set_fixed_time(NOON + 16 * 60)
    page.goto(serve([capture(NOON, 1, every_seconds=900), capture(NOON + 900, **FAILED)]))
    expect(failures(page)).to_have_text(["12:15\u201312:16 Failed: no frame"])


def test_equal_hives_compare_equal_whatever_their_gaps(page, serve):
    day = {hour: 9 if 10 <= hour < 14 else 1 for hour in range(8, 16)}
    records = [capture(MIDNIGHT + hour * HOUR, moving, "a") for hour, moving in day.items()]
    records += [capture(MIDNIGHT + hour * HOUR, 1, "b") for hour in (8, 9, 14, 15)]
    records += [capture(NOON + 1800, 9, "c"), capture(NOON + 8 * HOUR, 3, "d")]
    page.goto(f"{serve(records)}/?hive=a")
    expect(page.locator("#fleet .muted")).to_have_text(
        ["average 5.0", "1.0 against 1.0 for a", "9.0 against 9.0 for a", "average 3.0, at other times"]
    )


def test_the_repeated_hour_is_told_apart_and_figures_are_rounded_once(chromium, serve):
    address = serve(capture(MIDNIGHT + 900 + hour * HOUR, 2.4496) for hour in (-1, 0, 1, 2))
    with opened(chromium, timezone_id="Europe/Berlin") as page:
        page.goto(address, wait_until="networkidle")
        page.press("#day", "Home")
        for clock in ("01:15", "02:15 CEST", "02:15 CET", "03:15"):
            page.press("#day", "ArrowRight")
            expect(page.locator("#day-readout")).to_have_text(f"{clock}: 2.4 moving bees")


def test_an_archive_opens_on_counts_lists_untimed_clips_and_names_its_downloads(page, serve):
    records = [capture(NOON, 2, "é/roof"), capture(None, 7, "é/roof", source="/clips/<b>.mp4")]
    records += [
        capture(NOON + DAY, hive="é/roof", status="dark"),
        capture(time.time() + 99 * DAY, 1, "é/roof"),
    ]
    page.goto(serve([*records, capture(NOON, hive="a", **FAILED)]))
    expect(page.locator("#figures b").first).to_have_text("2.0")
    expect(page.locator("#answer h1")).to_have_text("No recent records")
    expect(page.locator("#untimed span")).to_have_text(["<b>.mp4", "7.0 moving bees"])
    names = []
    for link in ("This day", "This hive", "All hives"):
        with page.expect_download() as download:
            page.get_by_role("link", name=link).click()
        names.append(download.value.suggested_filename)
    assert names == ["é_roof-2024-10-27-counts.csv", "é_roof-counts.csv", "counts-all-hives-counts.csv"]


def test_simulated_bees_keep_their_label_when_recounted(page, serve, tmp_path):
    address = serve([capture(NOON, 1, source="simulated", clip="a.mp4")])
    with Store(tmp_path / "counts.db") as store:
        store.db.table("files").insert({"path": "/clips/a.mp4", "record_id": "recount"})
        store.add(capture(NOON, 2, id="recount", source="/clips/a.mp4", clip="a.mp4"))
    page.goto(address)
    expect(page.locator("#figures b").first).to_have_text("2.0")
    expect(page.locator("#notices")).to_contain_text("These bees are simulated.")


def test_alerts_of_years_ago_are_marked(page, serve):
    blind = [capture(NOON - 400 * DAY + 1800 * n, status="blind", reason="misted") for n in range(4)]
    address = serve([*blind, capture(NOON - 400 * DAY + 3 * HOUR, 1), capture(NOON, 1)])
    page.goto(f"{address}/?day=2023-09-23")
    expect(page.locator("#day-alerts li")).to_contain_text(["The camera has been blind"])
    for chart in ("day", "season"):
        expect(page.locator(f"#{chart} .alerted")).to_have_count(1)
