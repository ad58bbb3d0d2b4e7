"""`beepi speed`."""

import json
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from beepi.cli.exits import complain
from beepi.cli.options import BEE_LENGTH, FPS, MODEL, PATH, use_one_thread
from beepi.cli.progress import Meter
from beepi.errors import UsageError

if TYPE_CHECKING:
    from beepi.tools.speed import Speed


@click.command()
@click.argument("clip", type=PATH, required=False)
@BEE_LENGTH
@FPS
@MODEL
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def speed(clip: Path | None, bee_length: float | None, fps: float | None, model: str, as_json: bool) -> None:
    """Measure how fast this computer counts.

    Without a CLIP, it times a simulated 1080p hive.

    Example: beepi speed clip.mp4
    """
    use_one_thread()
    from beepi.classifiers.loading import model_path
    from beepi.counting.outputs import check_fps
    from beepi.sources.video_file import VideoFile
    from beepi.tools import speed as timing

    check_fps(fps)
    model_path(model)
    if not clip:
        if bee_length is not None or fps is not None:
            raise UsageError("--bee-length and --fps describe a clip; name one, or leave them out")
        complain("timing a simulated hive; a clip of your own gives truer figures")
        bee_length = timing.SIMULATED_BEE_LENGTH
    with nullcontext(clip) if clip else timing.simulated_clip() as path, Meter() as meter:
        figures = timing.measure_speed(VideoFile(path, fps), bee_length, model, meter.show)
    print(json.dumps(asdict(figures)) if as_json else _in_words(figures, timing.LIVE_FPS))


def _in_words(speed: "Speed", live_fps: int) -> str:
    verdict = "keeps up" if speed.keeps_up else "may drop frames"
    return f"""\
{speed.frames} frames of {speed.width}x{speed.height}, bees of {speed.bee_length:g} px

CPU milliseconds per frame
Decoding alone        {speed.decoding_ms:8.2f}
Published tier 1      {speed.published_tier1_ms:8.2f}
beepi's analysis      {speed.analysis_ms:8.2f}   published / beepi: {speed.analysis_ratio:g}
beepi's whole process {speed.process_ms:8.2f}   with start-up and decoding

A live capture at {live_fps} fps {verdict}: analysis takes {speed.live_load:.0%} of one core."""
