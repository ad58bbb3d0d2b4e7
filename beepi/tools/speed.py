"""What counting a clip costs on this computer, beside the published tier 1."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from beepi.counting.analyser import Analyser, Progress
from beepi.counting.mp4 import write_mp4
from beepi.errors import SourceError
from beepi.sources.simulated.hive import tiled_images
from beepi.sources.video_file import VideoFile
from beepi.system.child import cause_of_exit
from beepi.system.files import os_errors
from beepi.vision.tier1 import moving_circles, new_subtractor
from beepi.vision.view import View

LIVE_FPS = 24
MOST_LIVE_LOAD = 0.8  # of a core: the rest is for the camera's own calls, and for busier moments
PUBLISHED_FRAMES = 100
SIMULATED_SIZE, SIMULATED_BEE_LENGTH, SIMULATED_SECONDS = (1920, 1080), 100, 8


@dataclass(frozen=True)
class Speed:
    """Times are CPU milliseconds per frame. docs/figures.md explains each key."""

    frames: int
    width: int
    height: int
    bee_length: float
    decoding_ms: float
    published_tier1_ms: float
    analysis_ms: float
    process_ms: float
    analysis_ratio: float
    live_load: float
    keeps_up: bool


@contextmanager
def simulated_clip() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "simulated.mp4")
        images = tiled_images(SIMULATED_SIZE, SIMULATED_BEE_LENGTH, SIMULATED_SECONDS)
        with os_errors("cannot write a temporary clip"):
            write_mp4(path, images, SIMULATED_SIZE, LIVE_FPS, preset="superfast")  # needs little memory
        yield path


def measure_speed(clip: VideoFile, bee_length: float | None, model: str, progress: Progress) -> Speed:
    analyser = Analyser(View(bee_length), model)
    with clip.open() as stream:
        analyser.view.check_fits(stream.size)
    bee_length = bee_length or analyser.estimate(clip, progress=progress)[1].usable
    options = ["--bee-length", str(bee_length), "--model", model]
    record, process_seconds = _count(clip, options + (["--fps", str(clip.fps)] if clip.fps else []))
    frames = record["frames"]
    analysis, published = record["analysis_seconds"] / frames, _published_tier1(clip, progress)
    return Speed(
        frames=frames,
        width=record["width"],
        height=record["height"],
        bee_length=bee_length,
        decoding_ms=round(1e3 * _decoding(clip, progress), 2),
        published_tier1_ms=round(1e3 * published, 2),
        analysis_ms=round(1e3 * analysis, 2),
        process_ms=round(1e3 * process_seconds / frames, 2),
        analysis_ratio=round(published / analysis, 1),
        live_load=round(analysis * LIVE_FPS, 3),
        keeps_up=analysis * LIVE_FPS <= MOST_LIVE_LOAD,
    )


def _count(clip: VideoFile, options: list[str]) -> tuple[dict[str, Any], float]:
    """The record of `beepi count`, and its CPU seconds from start-up to exit."""
    command = [sys.executable, "-P", "-m", "beepi", "count", str(clip.path.absolute()), "--json", *options]
    before = _children_seconds()
    result = subprocess.run(command, stdout=subprocess.PIPE)
    if not result.stdout:
        raise SourceError(f"{clip.name}: the count ended early ({cause_of_exit(result.returncode)})")
    record = json.loads(result.stdout)
    if record["motions"] is None:
        raise SourceError(f"{clip.name}: cannot be timed: {record['reason']}")
    return record, _children_seconds() - before


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _decoding(clip: VideoFile, progress: Progress) -> float:
    started = time.thread_time()
    with clip.open() as stream:
        for done, _ in enumerate(stream.frames, 1):
            progress("timing decoding", done, stream.expected_frames)
    return (time.thread_time() - started) / done


def _published_tier1(clip: VideoFile, progress: Progress) -> float:
    """MOG2, the cheapest of the published subtractors. Turning frames into colour is not charged to it."""
    subtractor, seconds = new_subtractor("mog2"), 0.0
    with clip.open() as stream:
        for done, frame in enumerate(islice(stream.frames, PUBLISHED_FRAMES), 1):
            image = frame.to_bgr()
            started = time.thread_time()
            moving_circles(subtractor, image)
            seconds += time.thread_time() - started
            progress("timing the published tier 1", done, PUBLISHED_FRAMES)
    return seconds / done
