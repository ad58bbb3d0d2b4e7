import csv
import shutil
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect
from support.browser import chromium, opened, page, served  # noqa: F401
from support.command import a_record

from beepi.records.store import Store
from beepi.service.clips import clip_name
from beepi.system.clock import utc_text

# ruff: noqa: F811

SCRIPT = "<script>alert('x')</script>"
END = int(datetime(2024, 10, 27, 23, tzinfo=UTC).timestamp())  # midnight after Berlin's day of 25 hours
NOON = END - 12 * 3600


def garden():
    for at in range(END - 9 * 86400, END, 900):
        values = {
            "moving_bees": 6 if at >= END - 25 * 3600 else 2,
            "bees_in": 5,
            "bees_out": 10,
            "seconds": 30,
        }
        if at == NOON:
            values = {
                "status": "failed",
                "reason": f"the box was off; no capture until {utc_text(at + 3600)}",
            }
        elif NOON < at < NOON + 3600 or NOON + 7200 <= at < NOON + 10800:
            continue
        model = "scn" if at >= NOON + 4 * 3600 else "rrf"
        plan = {"every_seconds": 900, "plan": "scn every 900 s", "plan_reason": "battery at 41%"}
        yield a_record(hive="garden", started_at=utc_text(at), model=model, **values, **plan)


@pytest.fixture(scope="module")
def address(tmp_path_factory, hive_clip):
    folder = tmp_path_factory.mktemp("page")
    (folder / "beepi.toml").write_text('hive = "garden"\ndata_dir = "."')
    with Store(folder / "beepi.db") as store:
        store.add(a_record(hive=SCRIPT, started_at=utc_text(NOON), moving_bees=0, source="simulated"))
        store.add(a_record(hive="=1+1", started_at=utc_text(NOON), status="failed", reason=SCRIPT))
        store.add(a_record(moving_bees=1))
        store.add(a_record(hive="garden", started_at=utc_text(NOON - 200 * 86400), moving_bees=4))
        store.add_all(garden())
    (folder / "clips").mkdir()
    shutil.copy(hive_clip, folder / "clips" / clip_name(SCRIPT, datetime.fromtimestamp(NOON, UTC)))
    with served(folder / "beepi.toml") as address:
        yield address


def test_a_day_is_read_by_keyboard_in_the_readers_zone(chromium, address):
    with opened(chromium, timezone_id="Europe/Berlin") as page:
        page.goto(address)
        expect(page.locator("#headline")).to_contain_text("27 Oct 2024: busier than usual")
        expect(page.locator("#notices")).to_have_text("Nothing has been counted since 27 Oct 2024, 23:45.")
        expect(page.locator("#day-events li")).to_have_text(
            [
                "12:00\u201313:00 Failed: the box was off; no capture until 27 Oct 2024, 13:00",
                "14:00\u201315:00 No capture was recorded",
                "16:00 Model changed from rrf to scn",
            ]
        )
        line = page.get_attribute("#day .line", "d")
        assert (line.count("M"), line.count("L")) == (3, 25 * 4 - 8 - 3)
        page.press("#day", "Home")
        expect(page.locator("#day-readout")).to_have_text("00:00: 6.0 moving bees, usually 2.0 to 2.0")
        page.press("#passages", "End")
        expect(page.locator("#passages-readout")).to_have_text("23:45: 10.0 in and 20.0 out per minute")

        drawn = page.query_selector("#passages svg")
        page.set_viewport_size({"width": 700, "height": 700})  # draws again, as late alerts do
        drawn.wait_for_element_state("hidden")
        expect(page.locator("#passages-readout")).to_have_text("23:45: 10.0 in and 20.0 out per minute")

        page.press("#season", "End")
        expect(page.locator("#season-readout")).to_contain_text("27 Oct 2024, 12:00: Failed: the box was off")
        page.press("#season", "ArrowLeft")
        expect(page.locator("#season-readout")).to_have_text("26 Oct 2024, 12:00: 2.0 moving bees")
        page.press("#season", "Enter")
        expect(page.locator("#headline")).to_have_text("26 Oct 2024: as busy as usual")
        page.click("#season-before")
        expect(page.locator("#season-span")).to_contain_text("10 Apr 2024")


def test_a_phone_reads_by_touch_and_nothing_overflows(chromium, address):
    phone = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "color_scheme": "dark"}
    with opened(chromium, timezone_id="Asia/Kathmandu", **phone) as page:
        page.goto(f"{address}/?day=2024-10-25")
        page.tap("#day svg")
        expect(page.locator("#day-readout")).to_contain_text("2.0 moving bees")
        for view in ("/", "/health", "/clips"):
            page.goto(address + view, wait_until="networkidle")
            assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_odd_hives_stay_text_and_zero_is_not_missing(page, address):
    page.goto(address)
    expect(page.locator("#fleet .muted")).to_have_text(
        ["average 0.0, at other times, simulated", "no counts", "average 6.0", "no counts"]
    )
    page.get_by_role("button", name=SCRIPT).click()
    expect(page.locator("#notices")).to_contain_text("These bees are simulated.")
    page.select_option("#hive", label="Unnamed")
    expect(page.locator("#notices")).to_contain_text("Records with no time cannot be charted: 1.")
    with page.expect_download() as download:
        page.click("text=All hives")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["hive"], row["moving_bees"]) for row in csv.DictReader(file)]
    assert [*rows[:2], rows[-1]] == [(SCRIPT, "0.0"), ("'=1+1", ""), ("", "1.0")]

    page.goto(f"{address}/health")
    for text in (
        f"Failed: {SCRIPT}",
        "Why: battery at 41%",
        "The service is not running",
        "27 Oct 2024, 22:45",
    ):
        expect(page.locator("main")).to_contain_text(text)


def test_a_clip_plays(page, address):
    page.goto(f"{address}/clips")
    page.get_by_role("link", name=SCRIPT).click()
    playing = """new Promise((done, onerror) => {
        const video = document.querySelector("video");
        Object.assign(video, { onerror, ontimeupdate: () => video.currentTime && done(video.videoWidth) });
    })"""
    assert page.evaluate(playing) == 640


def test_a_browser_logs_in_and_lands_where_it_was_going(page, tmp_path):
    (tmp_path / "password").write_text("honey\n")
    (tmp_path / "beepi.toml").write_text('hive = "a"\ndata_dir = "."\n[web]\npassword_file = "password"')
    with served(tmp_path / "beepi.toml") as address:
        page.goto(f"{address}/health")
        for password, answer in (("wax", "not the password"), ("honey", "Health of a")):
            page.fill("#password", password)
            page.press("#password", "Enter")
            expect(page.locator("main")).to_contain_text(answer)


def test_averages_weigh_by_footage_and_guesses_and_revisions_are_marked(page, tmp_path):
    (tmp_path / "beepi.toml").write_text('hive = "roof"\ndata_dir = "."')
    clips = [(0, 1, 0, 1), (900, 9, 10, 1), (960, 30, 5, 2)]
    with Store(tmp_path / "beepi.db") as store:
        for at, seconds, moving, revision in clips:
            values = {"seconds": seconds, "moving_bees": moving, "revision": revision, "fps_guessed": not at}
            store.add(a_record(hive="roof", started_at=utc_text(NOON + at), **values))
    with served(tmp_path / "beepi.toml") as address:
        page.goto(address)
        expect(page.locator("#figures b").first).to_have_text("6.0")
        expect(page.locator("#notices")).to_contain_text("guessed frame rate")
        expect(page.locator("#day-events")).to_contain_text("changed from revision 1 to 2")


def test_a_blind_capture_is_a_gap_with_its_reason_and_a_new_view_is_marked(page, tmp_path):
    (tmp_path / "beepi.toml").write_text('hive = "roof"\ndata_dir = "."')
    blind = {"status": "blind", "reason": "the picture is frozen"}
    captures = [*({"moving_bees": 1, "view": view} for view in (None, "a", "b")), blind]
    with Store(tmp_path / "beepi.db") as store:
        for index, values in enumerate(captures):
            store.add(a_record(hive="roof", started_at=utc_text(NOON + 900 * index), **values))
    with served(tmp_path / "beepi.toml") as address:
        page.goto(address)
        expect(page.locator("#day-events")).to_contain_text("Blind: the picture is frozen")
        expect(page.locator("#day-events").get_by_text("the camera was moved")).to_have_count(1)


def test_only_a_given_entrance_is_marked_as_a_change(page, tmp_path):
    (tmp_path / "beepi.toml").write_text('hive = "roof"\ndata_dir = "."')
    lines = [(None, None), ("0,1,9,1", "found"), ("0,2,9,2", "found"), ("0,3,9,3", "given")]
    with Store(tmp_path / "beepi.db") as store:
        for index, (line, origin) in enumerate([*lines, ("0,8,9,8", "followed")]):
            values = {"moving_bees": 1, "entrance": line, "entrance_from": origin}
            store.add(a_record(hive="roof", started_at=utc_text(NOON + 900 * index), **values))
    with served(tmp_path / "beepi.toml") as address:
        page.goto(address)
        marks = page.locator("#day-events li", has_text="changed")
        expect(marks).to_have_text(["11:45 View changed: entrance"])
