"""Runs the service on every real clip under the tightest budget, and compares its counts with scn's."""

import argparse
import csv
import json
import logging
import sys
import tempfile
from itertools import groupby
from pathlib import Path
from statistics import median

from beepi.cli.options import use_one_thread
from beepi.config.file import ConfigFile
from beepi.counting.tolerance import allowed_gap
from beepi.power.governor import split_skipped
from beepi.records.record import Record
from beepi.service.loop import Service

CAPTURES = 10
MOST_CPU = 0.75  # of scn's, on appmais


def real_clips(shared: Path) -> dict[str, dict[str, str]]:
    """By name, each file once."""
    clips: dict[str, dict[str, str]] = {}
    for folder in (shared / "data/clips", shared / "data/hard"):
        with (folder / "clips.csv").open() as file:
            for row in csv.DictReader(file):
                path = str((folder / row["file"]).resolve())
                clips.setdefault(path, row | {"file": path})
    return {clip["name"]: clip for clip in clips.values()}


def run_service(clip: dict[str, str], captures: int, budget: bool) -> list[Record]:
    """From an empty data folder. The captures follow each other at once."""
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder) / "beepi.toml"
        config.write_text(
            f'data_dir = "data"\ncamera = {{source = {json.dumps(clip["file"])}, seconds = 60}}\n'
            f"view.bee_length = {clip['bee_length']}\nschedule.every_seconds = 0.01\n"
            + budget
            * 'power = {budget_wh_per_day = 0.001, sensor = "none"}\n'
        )
        with Service(ConfigFile(config)) as service:
            return list(service.run(captures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with data/clips and data/hard")
    parser.add_argument("names", nargs="*", help="of clips; all by default")
    arguments = parser.parse_args()
    use_one_thread()
    logging.disable(logging.WARNING)  # that the budget cannot be met
    print(f"== {CAPTURES} captures under the tightest budget\n{'':12}   scn  Worst   CPU  Counted by")
    missed = []
    for name, clip in real_clips(arguments.shared).items():
        if arguments.names and name not in arguments.names:
            continue
        best, records = run_service(clip, 3, budget=False), run_service(clip, CAPTURES, budget=True)
        wanted, last = best[0].motions or 0, records[-1]
        worst = max((record.motions or 0 for record in records), key=lambda motions: abs(motions - wanted))
        cpu = median(r.classifier_seconds or 0 for r in records[-3:]) / median(
            r.classifier_seconds or 0 for r in best
        )
        models = ", ".join(f"{len(list(run))} {model}" for model, run in groupby(r.model for r in records))
        print(f"{name:12}{wanted:6}{worst:7}{cpu:6.0%}  {models}")
        for reason in split_skipped(last.plan_reason or "")[1]:
            print(f"{'':33}{reason}", flush=True)
        if abs(worst - wanted) > allowed_gap(wanted):
            missed.append(f"{name}: {worst} motions for {wanted}")
        if name == "appmais" and (last.model != "rrf" or cpu >= MOST_CPU):
            missed.append(f"{name}: {last.model} at {cpu:.0%} of scn's CPU, not rrf at under {MOST_CPU:.0%}")
    if missed:
        sys.exit("; ".join(missed))


if __name__ == "__main__":
    main()
