"""Accuracy on real hives, with the shipped models and default settings."""

import csv
import json
import shlex
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import mean

from support.command import BEEPI

LABELLED = "beepi", "shadows", "appmais"
EMPTY = "foliage", "leaf-shade", "grass"


def score(shared, *options):
    command = [sys.executable, shared / "score.py", "--json", "--command", shlex.join([*BEEPI, "count"])]
    result = subprocess.run([*command, *options], capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def total_motions(shared, database):
    """By model and clip, for the clips with bees."""
    with (shared / "data/clips/clips.csv").open() as file:
        clips = {row["file"]: row["name"] for row in csv.DictReader(file) if row["bees"] == "yes"}
    with closing(sqlite3.connect(database)) as db:
        rows = db.execute("select model, source, motions from counts").fetchall()
    return {(model, clips[Path(path).name]): total for model, path, total in rows if Path(path).name in clips}


def test_the_scores_of_every_model_stay_within_their_limits(shared, tmp_path):
    """One test, since parallel workers would each run a shared fixture again."""
    database = tmp_path / "counts.db"
    runs = [("--auto",), *(("--", "--model", model, "--db", database) for model in ("scn", "lac", "rrf"))]
    with ThreadPoolExecutor(2) as pool:
        auto, given, lac, rrf = pool.map(lambda options: score(shared, *options), runs)
    f1, auto_f1, lac_f1, rrf_f1 = (
        {clip: run[clip]["motions"]["f1"] for clip in LABELLED} for run in (given, auto, lac, rrf)
    )
    at_least = {
        **{f"F1 on {clip}": (f1[clip], 0.85) for clip in LABELLED},
        "mean F1": (mean(f1.values()), 0.89),
        "mean F1, auto": (mean(auto_f1.values()), 0.9),
        "mean F1, lac": (mean(lac_f1.values()), mean(f1.values()) - 0.02),
        "mean F1, rrf": (mean(rrf_f1.values()), 0.8),
        "passage F1": (given["appmais"]["passages"]["f1"], 0.85),
    }
    at_most = {f"error on {clip}": (given[clip]["counts"]["error"], 0.05) for clip in ("gobees5", "gobees14")}
    for name, run, most in (("given", given, 1), ("auto", auto, 1), ("lac", lac, 1), ("rrf", rrf, 5)):
        for clip in EMPTY:
            at_most[f"false motions on {clip}, {name}"] = run[clip]["empty"]["false_per_100_frames"], most
    totals = total_motions(shared, database)
    assert len(totals) == 3 * (len(given) - len(EMPTY))
    for (model, clip), total in totals.items():
        at_most[f"total on {clip}, {model} against scn"] = abs(total / totals["scn", clip] - 1), 0.1
    missed = [f"{name}: {got:.3f} < {least:.3f}" for name, (got, least) in at_least.items() if got < least]
    missed += [f"{name}: {got:.3f} > {most:.3f}" for name, (got, most) in at_most.items() if got > most]
    assert not missed, "; ".join(missed)
