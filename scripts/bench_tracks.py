"""Scores beepi's tracker, ByteTrack and OC-SORT on people's tracks of real hives, from equal noisy points."""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import motmetrics
import numpy as np
import supervision
from trackers import ByteTrackTracker, OCSORTTracker

from beepi.vision.detections import Detection
from beepi.vision.journeys import Logbook, journeys, track_ids
from beepi.vision.motions import Judgement
from beepi.vision.tracks import Tracker

FPS = 25
DROPPED, NOISE, MATCH = 0.1, 0.05, 0.5  # a share of the points; bee lengths
TUNED_ON = "BEE2413", "BEE2418"
FIRST_SEED = 100  # no setting was chosen on these draws
PIXELS = 50  # a bee's length for the others, whose filters are set in pixels
LEAD, FEWER_SWITCHES = 0.02, 1 / 3


class Bees(NamedTuple):
    """Those of one frame. Places are complex, in bee lengths."""

    ids: np.ndarray
    places: np.ndarray


class Score(NamedTuple):
    idf1: float
    switches: float
    cpu_seconds: float


Follow = Callable[[list[np.ndarray]], list[Bees]]


def read(path: Path) -> list[Bees]:
    frames, ids, left, top, width, height = np.loadtxt(path, delimiter=",", skiprows=1).T
    places = (left + width / 2 + 1j * (top + height / 2)) / np.median(np.maximum(width, height))
    return [Bees(ids[frames == frame], places[frames == frame]) for frame in range(1, int(frames.max()) + 1)]


def spoil(truth: list[Bees], seed: int) -> list[np.ndarray]:
    """Shuffled too, so that their order tells nothing."""
    random = np.random.default_rng(seed)
    kept = (random.permutation(places[random.random(len(places)) >= DROPPED]) for _, places in truth)
    return [places + random.normal(0, NOISE, (len(places), 2)) @ [1, 1j] for places in kept]


def follow_with_beepi(frames: list[np.ndarray], hindsight: bool = True) -> list[Bees]:
    tracker, logbook, ids = Tracker(), Logbook(), []
    for frame, places in enumerate(frames):
        linked, _ = tracker.link(
            frame, frame / FPS, [Detection(place, 1.0, 3.0) for place in places.tolist()]
        )
        logbook.follow([(track, step, Judgement("moving", 3.0)) for track, step in linked], FPS)
        ids.append([track.id for track, _ in linked])
    if hindsight:
        legs = logbook.legs()
        bees = track_ids(journeys(legs), legs)
        ids = [[bees.get(track, track) for track in row] for row in ids]
    return [Bees(np.array(row), places) for row, places in zip(ids, frames, strict=True)]


def follow_with(kind: Any, frames: list[np.ndarray], **settings: float) -> list[Bees]:
    tracker, followed = kind(frame_rate=FPS, minimum_consecutive_frames=1, **settings), []
    for places in frames:
        centres = PIXELS * np.column_stack([places.real, places.imag])
        squares = np.hstack([centres - PIXELS / 2, centres + PIXELS / 2])
        found = tracker.update(supervision.Detections(squares, confidence=np.ones(len(places))))
        named = found.tracker_id >= 0
        followed.append(Bees(found.tracker_id[named], found.xyxy[named] @ [1, 1j, 1, 1j] / (2 * PIXELS)))
    return followed


OURS: dict[str, Follow] = {
    "beepi": follow_with_beepi,
    "beepi, no joining": partial(follow_with_beepi, hindsight=False),
}
# Of 21 settings each, those with the best IDF1 on TUNED_ON. Their defaults score lower.
OTHERS: dict[str, Follow] = {
    "ByteTrack": partial(follow_with, ByteTrackTracker, lost_track_buffer=5, minimum_iou_threshold=0.3),
    "OC-SORT": partial(follow_with, OCSORTTracker, lost_track_buffer=5, minimum_iou_threshold=0.4),
}


def score(follow: Follow, truth: list[Bees], seed: int) -> Score:
    frames = spoil(truth, seed)
    started = time.process_time()
    followed = follow(frames)
    cpu_seconds = time.process_time() - started
    events = motmetrics.MOTAccumulator(auto_id=True)
    for real, found in zip(truth, followed, strict=True):
        apart = abs(real.places[:, None] - found.places)
        events.update(real.ids, found.ids, np.where(apart <= MATCH, apart, np.nan))
    idf1, switches = motmetrics.metrics.create().compute(events, metrics=["idf1", "num_switches"]).iloc[0]
    return Score(idf1, switches, cpu_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with data/tracks")
    parser.add_argument("--seeds", type=int, default=3, help="how many draws of the noise to average")
    arguments = parser.parse_args()
    folder = arguments.shared / "data/tracks"
    sequences = {path.stem: read(path) for path in sorted(folder.glob("*.csv"))}
    if not sequences or arguments.seeds < 1:
        parser.error(f"it takes a seed or more, and tracks in {folder}")
    print(f"== Tracks: IDF1 (identity switches), over {arguments.seeds} draws; settings were chosen on *")
    names = (name + "*" * (name in TUNED_ON) for name in sequences)
    print(" " * 18, *(f"{name:>13}" for name in (*names, "Mean (sum)")), "   CPU")
    totals = {}
    for name, follow in (OURS | OTHERS).items():
        draws = [
            [score(follow, truth, seed) for truth in sequences.values()]
            for seed in range(FIRST_SEED, FIRST_SEED + arguments.seeds)
        ]
        scores = np.mean(draws, axis=0)
        totals[name] = total = Score(scores[:, 0].mean(), *scores[:, 1:].sum(axis=0))
        cells = (f"{idf1:.3f} ({switches:.0f})".rjust(13) for idf1, switches, _ in (*scores, total))
        print(f"{name:18}", *cells, f"{total.cpu_seconds:5.2f}s", flush=True)
    ours = totals["beepi"]
    for name in OTHERS:
        other = totals[name]
        if (
            ours.idf1 < other.idf1 + LEAD
            or ours.switches > other.switches * (1 - FEWER_SWITCHES)
            or ours.cpu_seconds >= other.cpu_seconds
        ):
            sys.exit(f"beepi should lead {name} by {LEAD}, with a third fewer switches, on less CPU")


if __name__ == "__main__":
    main()
