"""Times `beepi count` on simulated clips of many sizes, bee lengths, crowds and durations."""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

FPS = 24
LOOP_SECONDS = 10


class Scene(NamedTuple):
    size: tuple[int, int]
    bee_length: int
    seconds: int
    empty: bool = False


SCENES = [
    Scene((320, 240), 20, 1),
    Scene((320, 240), 20, 10),
    Scene((320, 240), 20, 600),
    Scene((1920, 1080), 100, 5, empty=True),
    Scene((1920, 1080), 100, 5),
    Scene((1920, 1080), 30, 5),
    Scene((1920, 1080), 15, 5),
    Scene((3840, 2160), 200, 3),
    Scene((3840, 2160), 30, 3),
    Scene((3840, 2160), 15, 1),
]


def draw(scene: Scene, path: Path) -> None:
    import numpy as np

    from beepi.counting.mp4 import write_mp4
    from beepi.sources.simulated.hive import tiled_images

    images = tiled_images(scene.size, scene.bee_length, min(scene.seconds, LOOP_SECONDS))
    if scene.empty or scene.seconds > LOOP_SECONDS:
        images = islice(cycle(islice(images, 1 if scene.empty else None)), scene.seconds * FPS)
    if scene.empty:  # without a sensor's noise it would be a frozen picture
        rng = np.random.default_rng(0)
        images = (image + rng.integers(0, 6, image.shape, np.uint8) for image in images)
    write_mp4(path, images, scene.size, FPS, preset="superfast")


def row(scene: Scene, path: Path) -> str:
    command = [
        sys.executable,
        "-m",
        "beepi",
        "count",
        str(path),
        "--json",
        f"--bee-length={scene.bee_length}",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        record = json.load(process.stdout)  # type: ignore[arg-type]
        usage = os.wait4(process.pid, 0)[2]
    cells = (
        "{}x{}".format(*scene.size),
        scene.bee_length,
        scene.seconds,
        f"{record['moving_bees']:.0f}",
        f"{1e3 * record['analysis_seconds'] / record['frames']:.1f}",
        f"{1e3 * (usage.ru_utime + usage.ru_stime) / record['frames']:.1f}",
        f"{usage.ru_maxrss / (1e6 if sys.platform == 'darwin' else 1e6 / 1024):.0f}",
    )
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    print("| Picture | Bee, px | Seconds | Moving bees | Analysis, ms | Whole process, ms | Peak MB |")
    print("|---" * 7 + "|", flush=True)
    # Drawn in another process, since a child's peak memory starts from its parent's.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as painter:
        for index, scene in enumerate(SCENES):
            path = Path(folder, f"{index}.mp4")
            painter.submit(draw, scene, path).result()
            print(row(scene, path), flush=True)


if __name__ == "__main__":
    main()
