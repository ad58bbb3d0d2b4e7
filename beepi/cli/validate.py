"""`beepi validate`."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from beepi.cli.exits import complain, printable
from beepi.cli.options import PATH
from beepi.errors import UsageError

_CLIPS, _SEED = 30, 1
_HEADINGS = {"n": "n", "bias": "Bias", "bias_interval": "95%", "ratio": "Ratio", "ratio_interval": "95%"}
_HEADINGS |= {"mae": "MAE", "rmse": "RMSE", "concordance": "Concordance", "limits_of_agreement": "Limits"}


@click.command()
@click.argument("table", type=PATH)
@click.option("--db", metavar="FILE", type=PATH, required=True, help="The database.")
@click.option("--clips", metavar="N", type=click.IntRange(1), help=f"For a new TABLE; else {_CLIPS}.")
@click.option("--seed", metavar="N", type=click.IntRange(0), help=f"Draws another sample; else {_SEED}.")
@click.option("--plot", metavar="FILE", type=PATH, help="Write the SVG here, not beside TABLE.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def validate(
    table: Path, db: Path, clips: int | None, seed: int | None, plot: Path | None, as_json: bool
) -> None:
    """Check beepi against your own counts.

    If TABLE does not exist, this writes a sample of clips to count by eye. Fill it in, and run the same
    command again for bias, error and agreement.

    Example: beepi validate check.csv --db counts.db
    """
    from beepi.records.reading import check_has_counts
    from beepi.tools.validation.report import report
    from beepi.tools.validation.sample import write_sample

    check_has_counts(db)
    if plot and plot.suffix.lower() != ".svg":
        raise UsageError(f"{plot}: the plot is SVG; give it a name that ends in .svg")
    if os.path.lexists(table):
        result = report(table, db, plot or table.parent / f"{table.stem}.svg")
        if clips or seed is not None:
            complain(f"{table} is there already, so no new sample was drawn")
        for words in result["left_out"]:
            complain(f"left out {words}")
        lines = _findings(result)
    else:
        result = write_sample(table, db, clips or _CLIPS, _SEED if seed is None else seed)
        if not result["footage_here"]:
            complain("the clips are not on this computer; the table says where they were counted")
        lines = _instructions(result)
    click.echo(json.dumps(result) if as_json else "\n".join(map(printable, lines)))


def _instructions(drawn: dict[str, Any]) -> Iterator[str]:
    yield f"Wrote {drawn['table']}. Clips: {drawn['clips']}."
    if names := ", ".join(name or "(no hive)" for name in drawn["hives_left_out"]):
        yield f"Hives left out, for lack of passages, footage or --clips: {names}"
    yield f"Watch each whole clip, blind to beepi's figures, and fill in {' and '.join(drawn['to_count'])}."
    yield "  bees_in   Bees that come from outside and go into the hive"
    yield "  bees_out  Bees that come out and get clear of it; not those that peek out, loiter or fly over"
    yield "  motions   Moving bees, summed over all frames"
    yield "Write 0 where you saw none, and leave blank what you did not count."
    yield "Keep the id column, save the table as CSV, and run this command again."


def _findings(result: dict[str, Any]) -> Iterator[str]:
    for measure, figures in result["measures"].items():
        rows = [(measure, *_HEADINGS.values())]
        for name, found in [("All hives", figures["overall"]), *figures["hives"].items()]:
            rows.append((printable(name) or "(no hive)", *(_shown(found[key]) for key in _HEADINGS)))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for name, *cells in rows:
            yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        yield ""
    yield "Bias is beepi's count less yours, per clip. Ratio is beepi's sum over yours."
    yield f"Rows not filled in: {result['unfilled']}. Plot: {result['plot']}"
    yield ""
    for key, fact in result["methods"].items():
        yield f"{key:<14}{(', '.join(map(str, fact)) if isinstance(fact, list) else fact) or '-'}"


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return " to ".join(map(_shown, value))
    return "-" if value is None else f"{value:z.2f}" if isinstance(value, float) else str(value)
