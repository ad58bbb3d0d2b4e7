"""Whole runs, with real processes that crash, hang and are killed."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path

import psutil
import pytest
from distributed import Client
from support.clips import write_clip
from support.command import BEEPI, beepi, csv_rows, database_rows

# Loaded by every Python that has it on its path. No real file is known to do these things to FFmpeg.
FAULTY_DECODER = """
import os, signal, time
import av
import beepi.system.child
beepi.system.child.HANG_SECONDS = float(os.environ["HANG_SECONDS"])
def faulty(name, *arguments, real=av.open, **options):
    if name.endswith("crash.mp4"):
        os.kill(os.getpid(), signal.SIGKILL)
    if name.endswith("hang.mp4"):
        time.sleep(600)
    return real(name, *arguments, **options)
av.open = faulty
"""


def faulty(folder, hang_seconds):
    (folder / "sitecustomize.py").write_text(FAULTY_DECODER)
    return os.environ | {"PYTHONPATH": str(folder), "HANG_SECONDS": str(hang_seconds)}


def comparable(db):
    varying = ("id", "cpu_seconds", "analysis_seconds", "classifier_seconds")
    return {row["source"]: {k: v for k, v in row.items() if k not in varying} for row in database_rows(db)}


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture(scope="module")
def archive(hive, tmp_path_factory):
    """One hive, with clips that differ and a change of frame size; and the rows of a run on one core."""
    folder = tmp_path_factory.mktemp("archive")
    with hive.open() as stream:
        frames = list(islice(stream.frames, 110))
    for n in range(7):
        images = [frame.to_bgr((480, 360) if n < 5 else (320, 240)) for frame in frames[6 * n :][:72]]
        write_clip(folder / f"1_2024-06-01_12{n}000.mp4".replace("126", "130"), images)
    outputs = "--db", folder / "local.db", "--tracks", folder / "tracks.csv"
    assert beepi("count", folder, *outputs, "--jobs", 1).returncode == 0
    return folder, comparable(folder / "local.db")


def test_a_hive_has_one_bee_length_for_each_frame_size(archive):
    lengths = {(row["width"], row["bee_length"], row["bee_length_from"]) for row in archive[1].values()}
    assert sorted(lengths) == [
        (320, pytest.approx(20, rel=0.3), "settled"),
        (480, pytest.approx(30, rel=0.3), "settled"),
    ]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_workers_and_resumes_to_the_same_rows(archive, tmp_path, stop):
    (folder, expected), db = archive, tmp_path / "a.db"
    (tmp_path / "hang.mp4").write_text("x")
    clips = sorted(folder.glob("*.mp4"), reverse=True)
    command = [*BEEPI, "count", clips[0], tmp_path / "hang.mp4", *clips, "--db", db, "--json", "--jobs", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=faulty(tmp_path, 600), start_new_session=True, **pipes) as run:
        run.stdout.readline()
        workers = psutil.Process(run.pid).children()
        (os.killpg if stop == signal.SIGINT else os.kill)(run.pid, stop)
        assert b"Traceback" not in run.communicate()[1]
    assert len(workers) == 2
    until(lambda: all(map(is_gone, workers)))
    before = database_rows(db)
    assert beepi("count", folder, "--db", db).returncode == 0
    assert (comparable(db), database_rows(db)[: len(before)]) == (expected, before)


def test_a_crash_and_a_hang_fail_only_their_own_files(archive, tmp_path):
    for name in ("crash", "hang", "plain"):
        shutil.copy(next(iter(archive[1])), tmp_path / f"{name}.mp4")
    command = [*BEEPI, "count", ".", "--bee-length", "30", "--jobs", "1", "--db", "a.db"]
    result = subprocess.run(command, cwd=tmp_path, env=faulty(tmp_path, 2), capture_output=True, text=True)
    assert result.stderr.splitlines() == [
        "beepi: left out, unless given by name: .py files (1)",
        "beepi: crash.mp4: the counting process crashed (killed)",
        "beepi: hang.mp4: the counting process hung: no frame for 2 s",
    ]
    assert result.returncode == 1
    assert [row["status"] for row in database_rows(tmp_path / "a.db")] == ["failed", "failed", "ok"]


def test_a_cluster_that_loses_a_worker_gives_the_local_rows(archive, tmp_path):
    (folder, expected), db, contact = archive, tmp_path / "a.db", tmp_path / "scheduler.json"
    bad = [Path(shutil.copy(next(iter(expected)), tmp_path / f"{name}.mp4")) for name in ("crash", "hang")]
    with ExitStack() as stack:

        def start(*command, **options):
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, **options))
            stack.callback(process.kill)
            return process

        def dask(role, *options, env=None):
            local = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
            return start(
                sys.executable, "-m", "dask", role, *local, "--scheduler-file", contact, *options, env=env
            )

        dask("scheduler", "--port", "0")
        workers = [dask("worker", "--nthreads", "1", "--no-nanny", env=faulty(tmp_path, 6)) for _ in range(2)]
        client = stack.enter_context(Client(scheduler_file=str(contact), timeout=120))
        client.wait_for_workers(2, timeout=120)
        arguments = [folder, *bad, "--db", db, "--json", "--scheduler", client.scheduler.address]
        run = start(*BEEPI, "count", *arguments, "--tracks", "tracks.csv", stdout=subprocess.PIPE)
        run.stdout.readline()
        assert len(database_rows(db)) < len(expected) + 2
        workers[0].kill()
        run.communicate(timeout=120)
        assert (run.returncode, workers[1].poll()) == (1, None)
    rows = comparable(db)
    crashed, hung = (rows.pop(str(path))["reason"] for path in bad)
    assert (rows, "crashed" in crashed, "hung" in hung) == (expected, True, True)
    assert csv_rows(tmp_path / "tracks.csv") == csv_rows(folder / "tracks.csv") != []
    assert len(database_rows(db, "view_pictures")) == 2
