"""The page goes on after a restart, a lost network and a logout, and fits with large text."""

import shutil
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect
from support.browser import chromium, opened, page, served  # noqa: F401

from beepi.config.file import load_config
from beepi.service.clips import clip_name

# ruff: noqa: F811

OLDER, NEWER = (clip_name("a", datetime(2024, 6, day, tzinfo=UTC)) for day in (1, 2))


@pytest.fixture
def config(tmp_path, hive_clip):
    (tmp_path / "password").write_text("honey\n")
    (tmp_path / "clips").mkdir()
    for name in OLDER, NEWER:
        shutil.copy(hive_clip, tmp_path / "clips" / name)
    (file := tmp_path / "beepi.toml").write_text(
        f'hive = "a"\ndata_dir = "."\n[camera]\nsource = "{hive_clip}"\n[web]\npassword_file = "password"'
    )
    return file


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def log_in(page):
    page.fill("#password", "honey")
    button(page, "Open").click()
    expect(button(page, "Log out")).to_be_visible()


def expect_playing(page, name):
    video = page.locator("video")
    expect(video).not_to_have_js_property("currentTime", 0, timeout=20_000)
    assert video.get_attribute("src").endswith(name)


def test_the_login_form_and_a_drawing_outlast_restarts(page, config):
    with served(config) as address:
        page.goto(f"{address}/aim")
    port = address.rpartition(":")[2]
    with served(config, port):
        log_in(page)
        button(page, "Add the line").click()
    with served(config, port):
        button(page, "Save").click()
        log_in(page)
        expect(page.locator("#save-note")).to_have_text("Not saved yet")
        expect(button(page, "Line")).to_be_visible(timeout=20_000)
        button(page, "Save").click()
        expect(page.locator("#save-note")).to_contain_text("Saved.")
    assert load_config(config).view.entrance == [128, 144, 512, 144]


def test_a_login_keeps_the_whole_address_and_can_be_ended(page, config):
    with served(config) as address:
        page.goto(wanted := f"{address}/clips?clip={OLDER}")
        log_in(page)
        assert page.url == wanted
        expect_playing(page, OLDER)
        button(page, "Log out").click()
        expect(page.locator("#password")).to_be_visible()
        assert page.request.get(f"{address}/clips/{OLDER}").status == 401


def test_a_clip_that_does_not_start_says_why_and_then_plays(page, config):
    with served(config) as address:
        page.goto(f"{address}/clips")
        log_in(page)
        newer, older = page.locator(".clip").all()
        page.context.set_offline(True)
        newer.click()
        expect(page.locator("#trouble")).to_contain_text("No answer from the box")
        page.context.set_offline(False)
        newer.click()
        expect_playing(page, NEWER)

        page.context.clear_cookies()
        older.click()
        log_in(page)
        expect_playing(page, OLDER)

        (config.parent / "clips" / NEWER).unlink()
        newer.click()
        expect(page.locator("#trouble")).to_contain_text("has been deleted")


def test_with_large_text_every_control_stays_whole_and_on_the_screen(chromium, config):
    misfits = """[...document.querySelectorAll("a, button, input")].filter((control) => {
        const { left, right, height } = control.getBoundingClientRect();
        const words = control.textContent.trim().split(/\\s+/).length;
        return left < 0 || right > 360 || height > 32 * (1.5 * words + 2);
    }).map((control) => control.outerHTML)"""
    with served(config) as address, opened(chromium, viewport={"width": 360, "height": 740}) as page:
        page.context.new_cdp_session(page).send("Page.setFontSizes", {"fontSizes": {"standard": 32}})
        page.goto(f"{address}/health")
        assert page.evaluate(misfits) == []
        log_in(page)
        for view in "/health", "/clips", "/aim":
            page.goto(address + view)
            assert page.evaluate(misfits) == []
        for step in "Entrance", "Area", "Bee size", "Test":
            button(page, step).click()
            assert page.evaluate(misfits) == []
        expect(page.locator("body")).to_have_css("font-size", "32px")
