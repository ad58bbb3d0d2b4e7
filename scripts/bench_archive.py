"""Times `beepi count` over archives: two workers against one, and resuming over finished clips."""

import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from beepi.archive.footage import stamp
from beepi.archive.memory import clock_text
from beepi.archive.names import Naming
from beepi.archive.plan import plan_clips
from beepi.archive.run import Recipes
from beepi.config.hive_settings import HiveSettings
from beepi.counting.mp4 import write_mp4
from beepi.counting.outputs import NO_OUTPUTS
from beepi.records.files import RECORD_KEYS, CountedFile, enter_file
from beepi.records.record import Record
from beepi.records.store import Store
from beepi.records.view_pictures import add_picture
from beepi.sources.simulated import SimulatedHive
from beepi.vision.view import View

COUNTED_CLIPS, FINISHED_CLIPS, FINISHED_HIVES = 50, 100_000, 10
LEAST_SPEEDUP, LONGEST_RESUME_SECONDS = 1.8, 10


def archive_paths(folder: Path, clips: int, hives: int) -> list[Path]:
    """A clip each quarter hour, in a folder for each hive and day."""
    paths = []
    for n in range(clips):
        hive, at = f"AppMAIS{n % hives}L", datetime(2023, 4, 1) + timedelta(minutes=15 * (n // hives))
        paths.append(folder / hive / f"{at:%Y-%m-%d}" / f"{hive}@{at:%Y-%m-%d@%H-%M-%S}.mp4")
    for parent in {path.parent for path in paths}:
        parent.mkdir(parents=True)
    return paths


def timed_count(folder: Path, database: Path, rows: int, *options: str) -> float:
    command = [sys.executable, "-m", "beepi", "count", str(folder), "--db", str(database), *options]
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    seconds = time.perf_counter() - started
    with closing(sqlite3.connect(database)) as connection:
        stored, counted = connection.execute("SELECT count(*), sum(status = 'ok') FROM counts").fetchone()
    assert stored == counted == rows
    return seconds


def speedup(scratch: Path) -> float:
    clip = scratch / "hive.mp4"
    with SimulatedHive(seconds=8, seed=1).open() as stream:
        write_mp4(clip, (frame.to_bgr() for frame in stream.frames), stream.size, stream.fps)
    for path in archive_paths(scratch / "new", COUNTED_CLIPS, hives=2):
        os.link(clip, path)
    one, two = (timed_count(scratch / "new", scratch / f"{n}.db", COUNTED_CLIPS, "--jobs", n) for n in "12")
    print(f"{COUNTED_CLIPS} clips: {one:.1f} s with one worker, {two:.1f} s with two: {one / two:.2f} times")
    return one / two


def resume_seconds(scratch: Path) -> float:
    """The files are empty stand-ins, so the run fails if it reads one."""
    paths = archive_paths(scratch / "old", FINISHED_CLIPS, FINISHED_HIVES)
    for path in paths:
        path.touch()
    clips = plan_clips(paths, Naming(), HiveSettings(View()), {}, print)
    settings = Recipes(NO_OUTPUTS, []).text(clips[0].settings)
    with Store(scratch / "1.db") as store:
        sample = next(store.db.query("SELECT * FROM counts"))
    with Store(scratch / "old.db") as store, store.db.conn as connection:
        for n, clip in enumerate(clips):
            named = {"source": clip.source, "hive": clip.hive, "started_at": clip.started_at}
            store.insert(record := Record.from_row(sample | named | {"id": f"{n:036}"}))
            digest = f"{n:032}"
            identity = clip.source, record.id, *stamp(clip.path), digest, digest, clock_text(clip.clock)
            counted = {key: getattr(record, key) for key in RECORD_KEYS}
            enter_file(connection, CountedFile(*identity, settings, 3, **counted))
    with Store(scratch / "old.db") as store:
        for n in range(FINISHED_HIVES):
            add_picture(store, f"{n:036}", b"a stand-in")
    seconds = timed_count(scratch / "old", scratch / "old.db", FINISHED_CLIPS)
    print(f"resuming over {FINISHED_CLIPS:,} finished clips: {seconds:.1f} s")
    return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        times, seconds = speedup(Path(folder)), resume_seconds(Path(folder))
    if times < LEAST_SPEEDUP or seconds >= LONGEST_RESUME_SECONDS:
        sys.exit(f"short of the targets: {LEAST_SPEEDUP} times, and under {LONGEST_RESUME_SECONDS} s")
