"""Accuracy on real hives, with the shipped models and default settings."""

import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from statistics import mean

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from support.command import BEEPI, csv_rows

from beepi.classifiers import load_classifier
from beepi.sources.video_file import VideoFile
from beepi.vision.counter import Counter
from beepi.vision.view import View

LABELLED = "beepi", "shadows", "appmais"
EMPTY = "foliage", "leaf-shade", "grass"


def score(shared, *options):
    command = [sys.executable, shared / "score.py", "--json", "--command", shlex.join([*BEEPI, "count"])]
    result = subprocess.run([*command, *options], capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def moving_bees(shared, clip, model):
    """Where each frame's moving bees are, in bee lengths."""
    length, frames = float(clip["bee_length"]), []

    def note(_, sightings):
        frames.append([complex(seen.x, seen.y) / length for seen in sightings if seen.state == "moving"])

    with VideoFile(shared / "data" / clip["folder"] / clip["file"], float(clip["fps"])).open() as stream:
        counter = Counter(load_classifier(model), View(bee_length=length), float(clip["fps"]), on_frame=note)
        for frame in stream.frames:
            counter.add(frame)
    counter.finish()
    return frames


def shared_bees(one, other):
    near = np.abs(np.subtract.outer(one, other)) <= 0.75
    return near[linear_sum_assignment(near, maximize=True)].sum()


@pytest.mark.parametrize("name", [*LABELLED, "gobees5", "gobees14", "dappled"])
def test_the_cheaper_models_count_the_same_bees_as_the_network(shared, name):
    """Bee by bee, since a total also agrees when missed bees and counted shadows happen to cancel."""
    folder = "hard" if name == "dappled" else "clips"
    clip = next(row for row in csv_rows(shared / "data" / folder / "clips.csv") if row["name"] == name)
    # A few percent of bee length move one count of dappled by a tenth, so several are pooled.
    scales = (0.96, 1, 1.04) if name == "dappled" else (1,)
    clips = [clip | {"folder": folder, "bee_length": float(clip["bee_length"]) * scale} for scale in scales]

    def frames_by(model):
        return [frame for one in clips for frame in moving_bees(shared, one, model)]

    best = frames_by("scn")
    for model in ("lac", "rrf"):
        found = frames_by(model)
        total, expected = sum(map(len, found)), sum(map(len, best))
        agreement = 2 * sum(map(shared_bees, found, best)) / (total + expected)
        assert total == pytest.approx(expected, rel=0.15), model
        assert agreement >= (0.55 if name == "dappled" else 0.83), model


def test_the_scores_of_every_model_stay_within_their_limits(shared):
    """One test, since parallel workers would each run a shared fixture again."""
    runs = [("--auto",), *(("--", "--model", model) for model in ("scn", "lac", "rrf"))]
    with ThreadPoolExecutor(2) as pool:
        auto, given, lac, rrf = pool.map(lambda options: score(shared, *options), runs)
    f1, auto_f1, lac_f1, rrf_f1 = (
        {clip: run[clip]["motions"]["f1"] for clip in LABELLED} for run in (given, auto, lac, rrf)
    )
    at_least = {
        **{f"F1 on {clip}": (f1[clip], 0.85) for clip in LABELLED},
        "mean F1": (mean(f1.values()), 0.89),
        # Another estimate of the length moves this by up to 0.02 either way.
        "mean F1, auto": (mean(auto_f1.values()), 0.88),
        "mean F1, lac": (mean(lac_f1.values()), mean(f1.values()) - 0.02),
        "mean F1, rrf": (mean(rrf_f1.values()), 0.85),
        "passage F1": (given["appmais"]["passages"]["f1"], 0.85),
    }
    at_most = {f"error on {clip}": (given[clip]["counts"]["error"], 0.05) for clip in ("gobees5", "gobees14")}
    for name, run in (("given", given), ("auto", auto), ("lac", lac), ("rrf", rrf)):
        for clip in EMPTY:
            at_most[f"false motions on {clip}, {name}"] = run[clip]["empty"]["false_per_100_frames"], 1
    missed = [f"{name}: {got:.3f} < {least:.3f}" for name, (got, least) in at_least.items() if got < least]
    missed += [f"{name}: {got:.3f} > {most:.3f}" for name, (got, most) in at_most.items() if got > most]
    assert not missed, "; ".join(missed)
