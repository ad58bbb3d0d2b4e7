"""`beepi models`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from beepi.cli.exits import SOME_INPUT_FAILED, complain, printable
from beepi.cli.options import PATH, use_one_thread
from beepi.cli.reports import new_table, print_table
from beepi.errors import ModelError

if TYPE_CHECKING:
    from beepi.tools.models import ModelFacts


@click.command()
@click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per model, one a line.")
def models(paths: tuple[Path, ...], as_json: bool) -> None:
    """List models with their accuracy, size and cost.

    The shipped models come first. A PATH adds a model file, a training run or a folder of runs.

    Example: beepi models runs
    """
    use_one_thread()
    from beepi.classifiers.loading import shipped_names
    from beepi.tools.models import measure_model, models_in

    given = [str(model) for path in paths for model in models_in(path.expanduser())]
    names = dict.fromkeys([*shipped_names(), *given])
    entries = []
    for name in names:
        try:
            entries.append(measure_model(name))
        except ModelError as error:
            complain(str(error))
    if as_json:
        for entry in entries:
            print(json.dumps(asdict(entry)))
    else:
        _print_entries(entries)
    if len(entries) < len(names):
        sys.exit(SOME_INPUT_FAILED)


def _print_entries(entries: list["ModelFacts"]) -> None:
    table = new_table(["Model", "Method"], ["Accuracy", "MB", "Parameters", "Operations", "us/crop"])
    for entry in entries:
        table.add_row(
            printable(entry.name),
            printable(entry.method or "-"),
            _formatted(entry.validation_accuracy, ".1%"),
            _formatted(entry.size_bytes / 1e6, ".2f"),
            _formatted(entry.parameters, ","),
            _formatted(entry.operations, ","),
            _formatted(entry.microseconds_per_crop, ".1f"),
        )
    print_table(table)
    print("\nEach accuracy is on the model's own validation data, which --json names.")


def _formatted(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)
