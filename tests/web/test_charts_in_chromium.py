"""The charts of Counts, each test on records of its own."""

import re
import time
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect
from support.browser import chromium, opened, page, served_database  # noqa: F401
from support.command import a_record

from beepi.records.store import Store
from beepi.records.view_pictures import add_picture, pictured_views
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


def sampled_day(midnight, failing=()):
    """From 06:00 to 18:00, 10 bees in and 20 out in each 30 s: 14,400 and 28,800 in all."""
    for at in range(midnight, midnight + DAY, 900):
        hour = (at - midnight) // HOUR
        flight = FAILED if hour in failing else {"moving": 2, "bees_in": 10, "bees_out": 20}
        yield capture(at, every_seconds=900, **flight if 6 <= hour < 18 else {"status": "dark"})


def test_days_have_totals_with_intervals_or_say_why_not(page, serve):
    page.goto(serve([*sampled_day(MIDNIGHT - 2 * DAY, failing=range(9, 15)), *sampled_day(MIDNIGHT)]))
    expect(page.locator("#totals b")).to_have_text(["about 14,400", "about 28,800"])
    expect(page.locator("#totals dd").first).to_contain_text(re.compile(r"95% interval 13,\d+ to 15,\d+"))
    expect(page.get_by_text("cover sampling only")).to_be_visible()
    expect(page.locator("#daily .interval")).to_have_count(2)
    for key, text in [
        ("End", "27 Oct 2024: about 14,400 in (13,"),
        ("ArrowLeft", "26 Oct 2024: not known. No capture"),
        ("ArrowLeft", "25 Oct 2024: not known. 50% of the daylight"),
    ]:
        page.press("#daily", key)
        expect(page.locator("#daily-readout")).to_contain_text(text)
    page.fill("#date", "2024-10-25")
    expect(page.locator("#totals")).to_contain_text("Not known50% of the daylight")


def test_today_is_estimated_only_so_far(chromium, serve):
    now = int(time.time())
    passages = {"bees_in": 1, "bees_out": 1, "every_seconds": 900}
    address = serve(capture(at, 1, **passages) for at in range(now - 2 * DAY, now, 900))
    hour = datetime.fromtimestamp(now, UTC).hour
    with opened(chromium, timezone_id=f"Etc/GMT{hour - 11:+}") as page:  # there it is 11:xx
        page.goto(address)
        expect(page.locator("#totals dt")).to_have_text(["Total in so far", "Total out so far"])
        expect(page.locator("#totals b").first).to_have_text(re.compile(r"about 1,[2-4]\d\d"))


def test_each_chart_is_saved_as_a_figure_that_is_alike_from_any_screen(chromium, serve):
    name, day = "<b>&é", list(sampled_day(MIDNIGHT, failing=[12]))
    address = serve([*(replace(record, hive=name, source="simulated") for record in day), capture(NOON, 1)])

    def saved(page, chart, kind):
        with page.expect_download() as download:
            page.click(f"[data-figure={chart}][value={kind}]")
        assert download.value.suggested_filename.endswith(f"2024-10-27-{chart}.{kind}")
        return download.value.path().read_bytes()

    keys = {"day": "Moving bees", "passages": "Out", "season": "Dark", "side-by-side": "Blind or failed"}
    keys["daily"] = "95% interval, for sampling only"
    phone = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"}
    with opened(chromium, **phone) as small, opened(chromium) as large:
        for tab in small, large:
            tab.goto(address, wait_until="networkidle")
        for chart, key in keys.items():
            figure = saved(small, chart, "svg")
            assert figure == saved(large, chart, "svg")
            texts = [text.text for text in ElementTree.fromstring(figure).findall(".//{*}text")]
            assert key in texts and {"Day", "Time of day"} & set(texts)
            assert all(part in " ".join(texts) for part in (name, "27 Oct 2024", "zone UTC", "simulated"))
            assert not re.search(rb"var\(|color\(|color-mix", figure)
        pixels = cv2.imdecode(np.frombuffer(saved(small, "passages", "png"), np.uint8), cv2.IMREAD_COLOR)
        assert small.evaluate("document.documentElement.scrollWidth") == 360
    assert pixels.shape[1] == 2700 and (pixels[0] == 255).all()
    bees_in, bees_out = ((pixels == bar).all(2).sum() for bar in ((0x74, 0x7F, 0x1D), (0xB8, 0x57, 0x77)))
    assert bees_out / bees_in == pytest.approx(2, rel=0.1)


def test_each_view_is_shown_with_what_was_used_where_it_lies_in_the_picture(page, tmp_path):
    def clip(hour, view, entrance, origin, mask=None, shift="0,0", **more):
        values = {"width": 640, "height": 480, "bee_length": 40, "bee_length_from": "settled"} | more
        values |= {"view": view, "entrance": entrance, "entrance_from": origin, "camera_shift": shift}
        return capture(MIDNIGHT + hour * HOUR, 1, mask=mask, **values)

    records = [
        clip(1, "a", "100,200,300,200", "given", "50,50,400,300"),
        clip(2, "a", "110,195,310,195", "followed", "60,45,410,295", "10,-5"),
        clip(3, "a", "20,20,90,20", "given", "60,45,410,295", "10,-5"),
        clip(4, "b", None, None),
        clip(5, "b", "1,1,9,1", "found", bee_length=44),
        clip(6, "b", "2,2,8,2;5,50,9,50", "found", bee_length=42),
        clip(7, None, "7,7,70,7", None, shift=None),
        clip(8, "<b>", "<b>", "given", "<b>", "<b>"),
        capture(NOON, **FAILED),
    ]
    with Store(tmp_path / "counts.db") as store:
        store.add_all(records)
        for record, width in (records[1], 64), (records[0], 32):
            add_picture(store, record.id, cv2.imencode(".jpg", np.zeros((48, width), np.uint8))[1].tobytes())
        assert pictured_views(store) == {("roof", "a")}
    with served_database(store.path) as address:
        page.goto(address)
        expect(page.locator(".setup .key-entrance")).to_have_text(
            [
                "Entrance: followed in 1 clip, given in 1 clip 100,200,300,200",
                "Entrance: given in 1 clip 20,20,90,20",
                "Entrance: found in 2 clips, none in 1 clip 2,2,8,2;5,50,9,50",
                "Entrance: given in 1 clip 7,7,70,7",
                "Entrance: given in 1 clip <b>",
            ]
        )
        first, _, found, *_ = page.locator(".setup").all()
        first.scroll_into_view_if_needed()
        expect(first.locator("img")).to_have_js_property("naturalWidth", 64)
    expect(first).to_contain_text("2 clips, 27 Oct 2024, 01:00 to 27 Oct 2024, 02:00")
    boxes = "shapes => shapes.map((one) => one.getBBox()).map((box) => [box.x, box.y, box.width])"
    drawn = first.locator(".area, .entrance, .bee").evaluate_all(boxes)
    assert drawn[:2] == [[60, 45, 350], [110, 195, 200]] and drawn[2][2] == pytest.approx(40)
    assert found.locator(".entrance").evaluate_all(boxes) == [[2, 2, 6], [5, 50, 4]]
    expect(found).to_contain_text("Bee length: 40 to 44 px, settled")
    expect(found).to_contain_text("No picture is stored")


def test_a_mask_that_follows_a_nudge_is_no_change(page, serve):
    steps = [("0,0", "1,1,9,9"), ("2,2", "3,3,11,11"), ("2,2", "5,5,11,11")]
    clips = [
        capture(NOON + n * HOUR, 1, view="a", camera_shift=at, mask=mask)
        for n, (at, mask) in enumerate(steps)
    ]
    page.goto(serve(clips))
    expect(page.locator("#day-events li", has_text="changed")).to_have_text(["14:00 View changed: mask"])
