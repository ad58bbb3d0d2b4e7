"""`beepi harvest`."""

import shlex
import sys
from pathlib import Path

import click

from beepi.classifiers.loading import DEFAULT_MODEL
from beepi.cli.exits import SOME_INPUT_FAILED, complain, printable
from beepi.cli.options import BEE_LENGTH, FPS, MASK, PATH, use_one_thread
from beepi.errors import SourceError, UsageError


@click.command()
@click.argument("paths", metavar="CLIP...", type=PATH, nargs=-1, required=True)
@click.option("--out", metavar="DIR", type=PATH, required=True, help="Gets the folders bee and no_bee.")
@click.option("--crops", metavar="N", type=click.IntRange(1), default=400, help="At most this many per clip.")
@BEE_LENGTH
@FPS
@MASK
@click.option("--model", metavar="NAME", default=DEFAULT_MODEL, help="Picks the crops, and sorts them first.")
def harvest(
    paths: tuple[Path, ...],
    out: Path,
    crops: int,
    bee_length: float | None,
    fps: float | None,
    mask: str | tuple[()],
    model: str,
) -> None:
    """Save crops from your own hive, to correct by eye and train on.

    Example: beepi harvest clips/ --out crops
    """
    use_one_thread()
    from beepi.classifiers import load_classifier
    from beepi.counting.outputs import NO_OUTPUTS, check_request
    from beepi.sources.folders import find_clips
    from beepi.sources.video_file import VideoFile
    from beepi.tools.harvest import CropFolder
    from beepi.vision.view import View

    view = View.parse(bee_length, mask=mask)
    clips, problems = find_clips(paths, complain)
    check_request(clips, fps, NO_OUTPUTS, None)
    classifier = load_classifier(model)
    folder = CropFolder(out, classifier)
    for clip in clips:
        try:
            saved = folder.harvest(VideoFile(clip, fps), view, crops)
            new = ", ".join(f"{saved[name] if saved else 0} new in {name}" for name in ("bee", "no_bee"))
            why = " (harvested into this folder before)" if saved is None else ""
            click.echo(f"{printable(str(clip))}: {new}{why}")
        except SourceError as error:
            problems.append(str(error))
        except UsageError as error:
            problems.append(f"{clip}: {error}")
    for problem in problems:
        complain(problem)
    if problems:
        sys.exit(SOME_INPUT_FAILED)
    command = ["beepi", "train", "scn", "--data", str(out), "--out", "my-model"]
    if model != DEFAULT_MODEL and classifier.description.get("kind") == "network":
        command[-1:] = "my-next-model", "--start-from", model
    click.echo(
        "A picture belongs in bee when a bee is at its centre. Move the wrong ones, then run:\n"
        f"  {printable(shlex.join(command))}",
        err=True,
    )
