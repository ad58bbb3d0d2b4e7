"""Runs the real service through kills, failing captures and idleness, and holds it to its limits."""

import argparse
import json
import os
import random
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.broker import Broker, wait_until  # noqa: E402
from support.service import Box  # noqa: E402

from beepi.records.healing import find_damage  # noqa: E402

MOST_MEGABYTES, MOST_GROWTH_MEGABYTES, MOST_IDLE_SHARE = 200, 3, 0.001
STOPS, MOST_STOP_SECONDS = 10, 2
LEAST_COVERAGE = 0.98
Result = tuple[bool, str]


def kills(box: Box, broker: Broker, options: argparse.Namespace) -> Result:
    """A quarter of the kills fall in start-up; the rest among captures that follow without a pause."""
    chance, subscriber = random.Random(0), broker.subscribe("beepi/kills/counts")
    box.configure("kills", schedule={"every_seconds": 0.001}, mqtt={"port": broker.port})
    rows: list[dict] = []
    lost = 0
    for _ in range(options.kills):
        box.start()
        if chance.random() < 0.25:
            time.sleep(chance.uniform(0, 0.9))
        else:
            wait_until(lambda: box.logged("motions"))
            time.sleep(chance.uniform(0, 0.05))
        box.kill()
        before, rows = rows, box.rows()
        stored = sum(row["status"] == "ok" for row in rows[len(before) :])
        lost += sum(old != new for old, new in zip(before, rows, strict=False))
        lost += max(0, len(before) - len(rows)) + max(0, box.logged("motions") - stored)
        assert not find_damage(box.database)
    box.start("--captures", 1).wait()
    rows = box.rows()
    unpublished = {row["id"] for row in rows}
    while unpublished:
        unpublished.discard(json.loads(subscriber().payload)["id"])
    cut_short = [row for row in rows if row["status"] != "ok"]
    explained = all(row["reason"] and row["motions"] is None for row in cut_short)
    return not lost and explained, (
        f"{options.kills} kills: {len(rows) - len(cut_short)} counts, {lost} lost; "
        f"{len(cut_short)} captures recorded as cut short; every record published"
    )


def stops(box: Box, broker: Broker, options: argparse.Namespace) -> Result:
    """At random moments, with the database locked, and half of the time with the camera hung."""
    chance, longest, clean = random.Random(0), 0.0, True
    box.set_camera("hang")
    for turn in range(STOPS):
        box.configure("stops", camera={"source": "picamera"} if turn % 2 else {}, mqtt={"port": broker.port})
        box.start()
        wait_until(lambda: box.logged("first capture"))
        with closing(sqlite3.connect(box.database)) as other:
            other.execute("BEGIN IMMEDIATE")
            time.sleep(chance.uniform(0, 1))
            asked = time.monotonic()
            box.process.terminate()
            clean &= box.wait() == 0 and not box.logged("Traceback")
            longest = max(longest, time.monotonic() - asked)
    return clean and longest < MOST_STOP_SECONDS, f"{STOPS} SIGTERMs: the slowest took {longest:.2f} s"


def endurance(box: Box, broker: Broker, options: argparse.Namespace) -> Result:
    """On a file, whose failures do not replace the counting process: one process makes them all."""
    good = box.clip.rename(box.folder / "good.mp4")
    (broken := box.folder / "broken.mp4").write_bytes(good.read_bytes()[:900])

    def fail(failing: bool) -> None:
        (link := box.folder / "link").symlink_to(broken if failing else good)
        link.replace(box.clip)

    fail(False)
    box.configure("endurance", schedule={"every_seconds": 0.001}, mqtt={"port": broker.port})
    return _stays_flat(box, options.captures, fail, "of a file")


def camera(box: Box, broker: Broker, options: argparse.Namespace) -> Result:
    source = {"source": "picamera", "seconds": 0.2, "width": 320}
    box.configure("camera", camera=source, schedule={"every_seconds": 0.19}, mqtt={"port": broker.port})
    return _stays_flat(
        box,
        options.captures // 20,
        lambda failing: box.set_camera("busy" if failing else "ok"),
        "of a fake camera",
    )


def watching(box: Box, broker: Broker, options: argparse.Namespace) -> Result:
    """Without a pause, on a fake camera that gives its frames as fast as they are counted."""
    seconds = 10
    box.configure(
        "watching",
        camera={"source": "picamera", "seconds": seconds, "width": 320},
        schedule={"every_seconds": seconds},
        view={"bee_length": 14},
        mqtt={"port": broker.port},
    )
    flat, figures = _stays_flat(box, options.captures // 20, lambda _: None, "without a pause", at_once=True)
    rows = box.rows()
    share = sum(row["frames"] + row["dropped_frames"] for row in rows) / (
        len(rows) * seconds * rows[0]["fps"]
    )
    return flat and share >= LEAST_COVERAGE, f"{figures}; {share:.2%} of the camera's time"


def memory(box: Box, broker: Broker, options: argparse.Namespace) -> Result:
    return _peak_memory(box, broker, options, bee_length=100)


def estimating(box: Box, broker: Broker, options: argparse.Namespace) -> Result:
    return _peak_memory(box, broker, options, bee_length=None)


def idle(box: Box, broker: Broker, options: argparse.Namespace) -> Result:
    box.configure("idle", schedule={"every_seconds": 3600}, mqtt={"port": broker.port})
    box.start("--captures", 2)
    wait_until(lambda: box.logged("motions"))
    time.sleep(2)
    before = box.usage()["cpu_seconds"]
    time.sleep(options.idle_seconds)
    share = (box.usage()["cpu_seconds"] - before) / options.idle_seconds
    return share < MOST_IDLE_SHARE, f"{share:.3%} of one core over {options.idle_seconds} s"


def _peak_memory(box: Box, broker: Broker, options: argparse.Namespace, bee_length: int | None) -> Result:
    source = {"source": str(options.clip.absolute()) if options.clip.exists() else "simulated", "seconds": 30}
    box.configure("memory", camera=source, view={"bee_length": bee_length}, mqtt={"port": broker.port})
    box.start()
    wait_until(lambda: box.logged("motions") >= 2)
    peak, row = box.usage()["peak_megabytes"], box.rows()[0]
    picture = f"{Path(row['source']).name} at {row['width']}x{row['height']}"
    return peak < MOST_MEGABYTES, f"{peak:.0f} MB as the sum of peak RSS, counting {picture}"


def _stays_flat(
    box: Box, captures: int, fail: Callable[[bool], None], kind: str, at_once: bool = False
) -> Result:
    box.start(*(("--captures", 2 * captures) if at_once else ()))
    samples, made, failed = [], 0, 0
    while made < captures:
        wait_until(lambda made=made: box.logged("motions") + box.logged("failed:") > made)
        counted, failed = box.logged("motions"), box.logged("failed:")
        made = counted + failed
        fail(failed < made // 10)
        samples.append(box.usage())
    fifth = len(samples) // 5
    early, late = (
        {key: median(sample[key] for sample in part) for key in ("megabytes", "threads", "descriptors")}
        for part in (samples[fifth : 2 * fifth], samples[-fifth:])
    )
    # A capture in progress has a thread and a few descriptors of its own.
    allowed = {"megabytes": MOST_GROWTH_MEGABYTES, "threads": 1, "descriptors": 3}
    changes = ", ".join(f"{key} {early[key]:.4g} to {late[key]:.4g}" for key in allowed)
    flat = all(late[key] - early[key] <= allowed[key] for key in allowed)
    return flat, f"{made} captures {kind}, {failed} failed; second fifth to last fifth: {changes}"


def main() -> None:
    parts = {
        part.__name__: part for part in (memory, estimating, endurance, camera, watching, idle, stops, kills)
    }
    shared = Path(os.environ.get("BEEPI_SHARED") or ROOT.parent / "shared")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--captures", type=int, default=2000)
    parser.add_argument("--idle-seconds", type=int, default=60)
    parser.add_argument("--clip", type=Path, default=shared / "data/clips/beepi.mp4")
    options = parser.parse_args()
    passed = True
    for name in options.only or parts:
        with tempfile.TemporaryDirectory() as folder:
            box, broker = Box(Path(folder)), Broker(Path(folder)).start()
            try:
                met, figures = parts[name](box, broker, options)
            finally:
                box.kill()
                broker.close()
        print(f"{'ok' if met else 'FAILED':7}{name:11}{figures}", flush=True)
        passed &= met
    sys.exit(not passed)


if __name__ == "__main__":
    main()
