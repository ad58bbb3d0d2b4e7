"""`beepi export`."""

import gc
import signal
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from beepi.cli.exits import complain
from beepi.cli.options import (
    BEE_LENGTH,
    DB,
    FPS,
    MASK,
    MODEL,
    OR_CONFIG,
    PATH,
    database_of,
    use_one_thread,
)
from beepi.errors import SourceError, UsageError
from beepi.vision.view import DEFAULT_TIER1

_DATE = click.DateTime(["%Y-%m-%d"])
_FORMATS = click.Choice(["csv", "jsonl", "lab-clips", "lab-frames"])
_FOR_RECORDS = ("db", "config", "hive", "first", "last", "by", "timezone", "superseded")
_FOR_A_CLIP = ("clip", "bee_length", "fps", "model", "tier1", "mask")


@click.command()
@DB
@OR_CONFIG
@click.option("--out", metavar="FILE", type=PATH, help="Write here, not to standard output.")
@click.option("--format", "layout", type=_FORMATS, help="csv, unless --out ends in .jsonl.")
@click.option("--hive", metavar="NAME", multiple=True, help='Only this hive; "" is the unnamed. Repeatable.')
@click.option("--from", "first", metavar="YYYY-MM-DD", type=_DATE, help="The first day.")
@click.option("--to", "last", metavar="YYYY-MM-DD", type=_DATE, help="The last day, which is included.")
@click.option("--by", type=click.Choice(["hour", "day"]), help="Totals and their coverage, not records.")
@click.option("--timezone", metavar="ZONE", help="Of dates, hours and days, such as Europe/Berlin; else UTC.")
@click.option(
    "--all", "superseded", is_flag=True, help="Also the earlier counts of a clip that was recounted."
)
@click.option("--clip", metavar="FILE", type=PATH, help="For lab-frames: count this, with the options below.")
@BEE_LENGTH
@FPS
@MODEL
@click.option("--tier1", metavar="NAME", default=DEFAULT_TIER1, help="fast, mog, mog2 or knn.")
@MASK
def export(out: Path | None, layout: str | None, **given: Any) -> None:
    """Write counts as CSV, as JSON lines, or in the BeePi lab's layouts.

    By day, it estimates the bees in and out, with 95% intervals that cover the error of sampling only.

    Example: beepi export --db counts.db --by day --out days.csv
    """
    from beepi.counting.destinations import table_kind, write_text
    from beepi.records.export import LAYOUTS
    from beepi.records.labels import label_columns, read_labels
    from beepi.records.reading import read_only

    gc.set_threshold(50_000)  # rows hold no cycles, and a batch is thousands of them
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the draft is removed
    layout = layout or ("jsonl" if out and out.suffix.lower() in (".jsonl", ".ndjson") else "csv")
    if layout == "lab-frames":
        _refuse(_FOR_RECORDS, "--format lab-frames, which counts a --clip")
        if not (source := given["clip"]):
            raise UsageError("--format lab-frames needs --clip, since no database holds counts by frame")
        if out and out.is_dir():
            out /= f"{source.name}_beeMotion.csv"
        pieces, labels = _frames(source, {key: given[key] for key in _FOR_A_CLIP[1:]}), []
    else:
        _refuse(_FOR_A_CLIP, f"--format {layout}; it is for --format lab-frames")
        source = database_of(given["db"], given["config"])
        pieces = _records(source, layout, given)
        with read_only(source) as connection:
            labels = label_columns(read_labels(connection))
    write_text(pieces, out, table_kind("an export", *([*columns, *labels] for columns in LAYOUTS)))


def _refuse(names: tuple[str, ...], other: str) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        origin = context.get_parameter_source(option.name or "")
        if option.name in names and origin == click.core.ParameterSource.COMMANDLINE:
            raise UsageError(f"{option.opts[0]} does not go with {other}")


def _records(database: Path, layout: str, given: dict[str, Any]) -> Iterator[str]:
    from beepi.records.api import Request
    from beepi.records.export import lab_clip_table

    if layout == "lab-clips":
        _refuse(("by", "superseded"), "--format lab-clips, which has one row for each clip")
    request = Request(database, **{key: given[key] for key in _FOR_RECORDS[2:]})
    selection = request.selection(complain)
    if layout != "lab-clips":
        table = request.table(selection)
        return table.as_json_lines() if layout == "jsonl" else table.as_csv()
    if len(set(selection.rows(["revision"]))) > 1:  # this layout has no column to say so
        complain("these counts are of different revisions, and do not compare; see `beepi count --recount`")
    return lab_clip_table(selection, request.zone).as_csv()


def _frames(clip: Path, settings: dict[str, Any]) -> Iterator[str]:
    use_one_thread()
    import csv
    import tempfile

    from beepi.archive.api import count
    from beepi.records.export import lab_frame_pieces

    with tempfile.TemporaryDirectory() as folder:
        motions = Path(folder) / "motions.csv"
        record = count(clip, motions=motions, **settings)
        with motions.open(newline="") as file:
            by_frame = Counter(int(row["frame"]) for row in csv.DictReader(file))
    if record.motions is None:  # zeros would say that there were no bees
        raise SourceError(f"{clip}: {record.reason}")
    if record.reason:
        complain(f"{clip}: {record.reason}")
    yield from lab_frame_pieces(by_frame, record.frames or 0)
