"""`beepi count`."""

import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from beepi.cli.exits import SOME_INPUT_FAILED, complain
from beepi.cli.options import BEE_LENGTH, FPS, MASK, PATH, use_one_thread
from beepi.cli.progress import Meter
from beepi.cli.reports import LONGEST_TABLE, TableReport

if TYPE_CHECKING:
    from beepi.archive.request import Options


@click.command()
@click.argument("paths", metavar="PATH...", type=PATH, nargs=-1, required=True)
@BEE_LENGTH
@FPS
@click.option("--model", metavar="NAME", help="A shipped model, or a training run.")
@click.option("--tier1", metavar="NAME", help="fast, mog, mog2 or knn.")
@click.option("--entrance", metavar="X0,Y0,X1,Y1", help="A line near the opening. [default: found]")
@click.option("--hive-side", metavar="SIDE", help="The hive's side of that line: top, bottom, left or right.")
@MASK
@click.option("--motions", metavar="FILE", type=PATH, help="Write each motion to a CSV file.")
@click.option("--passages", metavar="FILE", type=PATH, help="Write each passage to a CSV file.")
@click.option("--tracks", metavar="FILE", type=PATH, help="Write each followed bee's places to a CSV file.")
@click.option("--annotate", metavar="FILE", type=PATH, help="Write an MP4 that shows what was counted.")
@click.option("--show-rejected", is_flag=True, help="In that MP4, also mark the regions that are no bees.")
@click.option(
    "--db", metavar="FILE", type=PATH, help="Add the records to a SQLite database, and skip what it has."
)
@click.option("--recount", is_flag=True, help="Count again what an older beepi counted in another way.")
@click.option("--forget", is_flag=True, help="Use no settings that the database remembers.")
@click.option("--hive", metavar="NAME", help="The hive of every clip, whatever their names say.")
@click.option("--pattern", metavar="TEXT", help="Hive and time in a name, such as {hive}/%Y%m%d-%H%M%S.")
@click.option(
    "--timezone", metavar="ZONE", help="Of the times in names, such as America/Denver. [default: UTC]"
)
@click.option("--settings", metavar="FILE", type=PATH, help="A TOML file of settings by hive.")
@click.option("--jobs", metavar="N", type=click.IntRange(1, 1024), help="Clips at once. [default: all cores]")
@click.option("--scheduler", metavar="ADDRESS", help="Count on the workers of this Dask scheduler.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON record per line, not a table.")
def count(
    paths: tuple[Path, ...],
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    **options: "Unpack[Options]",
) -> None:
    """Count the bees in clips, or in folders of clips.

    Example: beepi count clip.mp4 --annotate counted.mp4
    """
    gc.set_threshold(50_000)  # else much of the time to list a large archive goes on looking for garbage
    use_one_thread()
    from beepi.archive.request import Request, workers
    from beepi.sources.folders import find_clips

    request, runner = Request(options), workers(jobs, scheduler, complain)
    files, problems = find_clips(paths, complain)
    for problem in problems:
        complain(problem)

    failed, is_long = bool(problems), len(files) > LONGEST_TABLE
    with (
        TableReport() as report,
        Meter() as meter,
        request.open(files, runner, complain, meter.show) as batch,
    ):
        meter.clear()
        if batch.finished:
            complain(f"{len(batch.finished)} of {len(files)} clips are already counted in {request.db}")
        for clip, record in batch.records(with_finished=as_json or not is_long):
            meter.clear()
            if record.status == "failed":
                failed = True
                complain(f"{clip.path}: {record.reason}")
            if as_json:
                print(record.as_json(), flush=True)
            else:
                report.add(clip.path, record)
        if request.db and is_long and not as_json:
            report.sum_up((clip.path, record) for clip, record in batch.stored())
        notices = list(batch.notices())
    for notice in notices:
        complain(notice)
    if failed:
        sys.exit(SOME_INPUT_FAILED)
