"""The page on loopback, and Chromium to look at it. Import the fixtures `chromium` and `page` together."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from support.command import BEEPI

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


def served(config_path, port=0):
    """Runs `beepi serve`, and gives its address without the last slash."""
    return _serving("--config", config_path, port)


def served_database(path):
    return _serving("--db", path, 0)


@contextmanager
def _serving(option, path, port):
    command = [*BEEPI, "serve", option, str(path), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[4].removesuffix("/")
        finally:
            server.terminate()


@contextmanager
def launched():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_OFFLINE)
        yield browser
        browser.close()


@contextmanager
def opened(browser, **options):
    """A tab, with Playwright's context options. A script's error or a breach of the CSP fails the test."""
    with browser.new_context(**{"timezone_id": "UTC", "locale": "en-GB"} | options) as context:
        tab, errors = context.new_page(), []
        tab.set_default_timeout(20_000)
        tab.on("pageerror", lambda error: errors.append(str(error)))
        tab.on("console", lambda note: "Content Security Policy" in note.text and errors.append(note.text))
        yield tab
        assert errors == []


@pytest.fixture(scope="module")
def chromium():
    with launched() as browser:
        yield browser


@pytest.fixture
def page(chromium):
    with opened(chromium) as tab:
        yield tab
