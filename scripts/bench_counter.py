"""Measures speed, peak memory and accuracy, with the scripts and clips of the footage folder."""

import argparse
import os
import shlex
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

COUNT = [sys.executable, "-m", "beepi", "count"]
MODELS = "scn", "lac", "rrf"


def peak_megabytes(command: list[str]) -> float:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {shlex.join(command)}")
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def run_script(title: str, script: Path, *options: str, may_miss: bool = False) -> None:
    """A script that `may_miss` marks its own misses, and exits with 1 for them."""
    print(f"\n== {title}", flush=True)
    if subprocess.call([sys.executable, str(script), "--command", shlex.join(COUNT), *options]) > may_miss:
        sys.exit(f"{script.name} failed")


def compare_models(score: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        database = f"{folder}/counts.db"
        for model in MODELS:
            run_script(
                f"Accuracy of {model}, bee length given", score, "--", "--model", model, "--db", database
            )
        with closing(sqlite3.connect(database)) as db:
            rows = db.execute("select source, model, motions from counts").fetchall()
    totals = {(Path(source).name, model): motions for source, model, motions in rows}
    print(f"\n== Total motions, and their change from {MODELS[0]}")
    print(f"{'':40}" + "".join(f"{model:>7}{'':8}" for model in MODELS))
    for clip in dict.fromkeys(clip for clip, _ in totals):
        first, *others = (totals[clip, model] for model in MODELS)
        cells = (f"{total:7}{f'{total / first - 1:+.1%}' if first else '':>8}" for total in others)
        print(f"{clip:40}{first:7}{'':8}{''.join(cells)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    speed, score, clip = folder / "speed.py", folder / "score.py", folder / "data/clips/beepi.mp4"
    for needed in (speed, score, clip):
        if not needed.is_file():
            sys.exit(f"{needed} is missing; name the benchmark folder with: make bench SHARED=FOLDER")

    print("== Peak memory on 1080p, MB")
    for name, options in (("bee length given", ["--bee-length", "100"]), ("bee length estimated", [])):
        print(f"{name:24}{peak_megabytes([*COUNT, str(clip), '--json', *options]):.0f}")
    run_script("Speed", speed)
    run_script("Speed with small bees", speed, str(clip.with_name("shadows.mp4")), "--bee-length", "27")
    print("\n== Scaling", flush=True)
    subprocess.run([sys.executable, str(Path(__file__).with_name("bench_scaling.py"))], check=True)
    run_script("Accuracy, bee length estimated", score, "--auto")
    for name in ("clips", "hard", "replays"):
        for options in ([], ["--auto", "--no-line"]):
            run_script(
                f"Accuracy on {' '.join([name, *options])}", score, str(folder / "data" / name), *options
            )
    for seed in "01":
        varied = "--only", "picture,timing,settings,blind,quiet", "--seed", seed
        for clips in ([], [str(folder / "data/hard"), "--clips", "dappled"]):
            run_script(
                f"The same bees in other footage, seed {seed}",
                folder / "steady.py",
                *clips,
                *varied,
                may_miss=True,
            )
    compare_models(score)
    print("\n== Models", flush=True)
    subprocess.run([sys.executable, "-m", "beepi", "models"], check=True)


if __name__ == "__main__":
    main()
