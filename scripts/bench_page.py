"""Times each view from the server and in Chromium, on five years of records from 20 hives."""

import re
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from beepi.records.store import Store
from beepi.service.clips import clip_name

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from support.browser import launched, opened, served  # noqa: E402

HIVES, DAYS, EVERY, CLIPS, LOADS = 20, 1826, 900, 500, 5
MOST_MS, MOST_KB = 300, 500

# Round the clock, with the hives' rows mixed as a fleet's arrive, and with the keys that the service fills.
FILL = """
    WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < :rows)
    INSERT INTO counts (id, hive, started_at, clock_synced, source, status, reason, frames, fps, seconds,
        width, height, motions, moving_bees, bees_in, bees_out, model, model_sha256, tier1, bee_length,
        bee_length_from, entrance, hive_side, version, cpu_seconds, joules, plan, plan_reason, every_seconds)
    SELECT printf('%036d', n), printf('hive-%02d', n % :hives),
        strftime('%Y-%m-%dT%H:%M:%fZ', :start + n / :hives * :every, 'unixepoch'), 1, 'simulated',
        iif(n % 499, 'ok', 'failed'), iif(n % 499, NULL, 'the camera gave no frame for 30 s'), 750, 25, 30,
        1280, 720, iif(n % 499, n % 9973, NULL), iif(n % 499, n % 9973 / 750.0, NULL),
        iif(n % 499, n % 61, NULL), iif(n % 499, n % 59, NULL), iif(n / 100000 % 2, 'scn', 'rrf'),
        printf('%064d', n / 100000 % 2), 'fast', 40, 'given', '130,110,510,110', 'top', '0.1.0', 1.5, 60.5,
        'scn every 900 s', 'no budget', :every
    FROM numbers"""

# The time until the view is loaded and no longer busy, and has had its next frame.
WATCH = """window.drawn = new Promise((done) => addEventListener("load", function check() {
    if (document.querySelector("#counts[aria-busy=true]")) return setTimeout(check, 1);
    requestAnimationFrame(() => done(performance.now()));
}))"""
OF_THE_VIEW = re.compile(r"http.*(/(counts|totals)\.json|/answer|/alerts\?|\.(js|css|svg)$)")


def build(folder: Path) -> Path:
    now, slots = int(time.time()) // EVERY * EVERY, DAYS * 86400 // EVERY
    with Store(folder / "beepi.db") as store:
        store.db.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF")
        with store.db.conn as connection:
            start = now - (slots - 1) * EVERY
            connection.execute(FILL, {"rows": slots * HIVES, "hives": HIVES, "every": EVERY, "start": start})
    (folder / "clips").mkdir()
    for age in range(CLIPS):
        (folder / "clips" / clip_name("hive-00", datetime.fromtimestamp(now - age * EVERY, UTC))).touch()
    config = folder / "beepi.toml"
    config.write_text('hive = "hive-00"\ndata_dir = "."\n[camera]\nsource = "simulated"\n')
    print(f"{slots * HIVES:,} records, {(folder / 'beepi.db').stat().st_size / 1e9:.1f} GB")
    return config


def draw(browser: Any, address: str) -> tuple[float, list[str]]:
    """The median milliseconds until Chromium has drawn the view, and all that it asked for."""
    times = []
    with opened(browser, timezone_id="Europe/Berlin") as tab:
        tab.add_init_script(WATCH)
        devtools = tab.context.new_cdp_session(tab)
        devtools.send("Network.enable")
        devtools.send("Network.setCacheDisabled", {"cacheDisabled": True})
        for _ in range(LOADS):
            tab.goto(address)
            times.append(tab.evaluate("window.drawn"))
        tab.wait_for_load_state("networkidle", timeout=0)  # until the alerts have been worked out
        asked = tab.evaluate("performance.getEntries().map((entry) => entry.name)")
    # Not the camera's picture, which takes as long as the camera does.
    return statistics.median(times), list({url for url in asked if OF_THE_VIEW.match(url)} | {address})


def fetch(addresses: list[str]) -> tuple[float, float]:
    """One after another: the median milliseconds for them all, and their kilobytes."""
    times = []
    for _ in range(LOADS):
        start = time.perf_counter()
        size = sum(len(urlopen(address).read()) for address in addresses)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times), size / 1000


def main() -> None:
    (ROOT / "runs").mkdir(exist_ok=True)
    past = f"/?hive=hive-11&day={datetime.fromtimestamp(time.time() - 1000 * 86400):%Y-%m-%d}"
    views = {"Counts": "/", "Counts, past": past, "Health": "/health", "Aim": "/aim", "Clips": "/clips"}
    missed = []
    with (
        tempfile.TemporaryDirectory(dir=ROOT / "runs") as folder,
        served(build(Path(folder))) as address,
        launched() as browser,
    ):
        now = int(time.time())
        season = f"/alerts?hive=hive-00&from={now - 183 * 86400}&to={now}"
        for name, path in {"the answer": "/answer", "then the season's alerts": season}.items():
            start = time.perf_counter()
            while urlopen(address + path).status == 202:
                time.sleep(0.1)
            print(f"After a start, {name} took {time.perf_counter() - start:.1f} s")
        for name, path in views.items():
            drawn_ms, requests = draw(browser, address + path)
            ms, kb = fetch(requests)
            print(f"{name:14}{kb:4.0f} kB, served in {ms:3.0f} ms, drawn in {drawn_ms:3.0f} ms", flush=True)
            if ms > MOST_MS or kb > MOST_KB:
                missed.append(name)
    if missed:
        sys.exit(f"over {MOST_MS} ms or {MOST_KB} kB: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
