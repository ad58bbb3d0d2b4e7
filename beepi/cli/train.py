"""`beepi train`, and the options that scripts/train.py shares with it."""

import logging
import math
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from beepi.cli.exits import WRONG_USAGE, complain, exit_status, printable
from beepi.cli.options import PATH
from beepi.errors import BeepiError

INTERRUPTED = 130
PROTOCOLS = ["honest", "paper"]


def _finite(_context: click.Context, _option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("expected a number")
    return value


def _number(name: str, kind: click.ParamType, text: str) -> Callable:
    return click.option(name, metavar="N", type=kind, callback=_finite, help=text)


_POSITIVE = click.FloatRange(0, min_open=True)
_OPTIONS = [
    click.option(
        "--data",
        metavar="PATH",
        type=PATH,
        help="Class folders or stills with boxes, as a folder or an archive. Without it, simulated crops.",
    ),
    click.option("--out", metavar="DIR", type=PATH, required=True, help="Gets the model and its report."),
    click.option(
        "--cache", metavar="DIR", type=PATH, help="Keeps pictures, trees and networks for other runs."
    ),
    _number("--seed", click.IntRange(0, 2**31 - 1), "Seeds every random choice."),
    click.option(
        "--without-class", "without_classes", metavar="NAME", multiple=True, help="Leave a class out."
    ),
    _number("--span", click.FloatRange(0.5, 8), "How many bee lengths wide a picture is."),
    _number("--crops", click.IntRange(100), "How many crops to make from stills, or to simulate."),
    click.option(
        "--hold-out", metavar="SOURCE", multiple=True, help="Validate on this folder of stills only."
    ),
    _number("--epochs", click.IntRange(1), "Passes over the data, for a network."),
    click.option(
        "--start-from", metavar="MODEL", help="A network to go on from, or none. Harvests start from scn."
    ),
    click.option("--imitate", metavar="MODEL", help="For rrf: learn this model's answers, not the labels."),
    _number("--minutes", _POSITIVE, "The time budget that prunes a grid."),
    click.option("--full-grid", is_flag=True, help="Try the paper's whole grid, however long it takes."),
    _number("--episodes", click.IntRange(1), "Episodes of Q-learning."),
    _number("--stop-at", _POSITIVE, "End Q-learning at this accuracy; 1 never ends it early."),
    click.option(
        "--pool", metavar="NAME", multiple=True, help="For lac: subsets, boosted, or each model to call."
    ),
    _number("--calls", click.IntRange(1), "For lac: the most calls per crop."),
    _number(
        "--call-cost", click.FloatRange(0, 1), "For lac: the price of its dearest call; 0 never stops early."
    ),
]


def training_options(command: Callable) -> Callable:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def chosen(options: dict[str, Any]) -> dict[str, Any]:
    """Leaves the defaults to `TrainingSettings`."""
    return {name: value for name, value in options.items() if value is not None}


@contextmanager
def training_session() -> Iterator[None]:
    """Shows progress, and explains an error, a missing extra or Ctrl-C, also in a script."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("beepi").setLevel(logging.INFO)
    try:
        yield
    except ModuleNotFoundError as error:
        complain(
            f"training needs {error.name}: in beepi's checkout, run `make train` or pip install '.[train]'"
        )
        raise SystemExit(WRONG_USAGE) from error
    except BeepiError as error:
        complain(str(error))
        raise SystemExit(exit_status(error)) from error
    except KeyboardInterrupt:
        click.echo("\ninterrupted: run the same command again to go on from here", err=True)
        raise SystemExit(INTERRUPTED) from None


@click.command()
@click.argument("method", metavar="METHOD")
@training_options
@click.option(
    "--protocol",
    type=click.Choice(PROTOCOLS),
    help="Choose on the testing split (honest, the default), or on the split that is reported (paper).",
)
def train(method: str, out: Path, **options: Any) -> None:
    """Train a classifier. Run it again to go on after an interruption.

    \b
    METHOD is one of:
      scn, rrf               beepi's own network and forest
      lac                    an agent that chooses which models to call
      hql, dql1, dql2, prf   the paper's reinforced forests
      greedy                 a forest by greedy selection
      rf, rfc                plain forests, grey and colour
      scn-paper              the paper's network

    Example: beepi train scn --data crops --out my-model
    """
    with training_session():
        from beepi.training.interface import TrainingSettings
        from beepi.training.run import PAGE_FILE, run_method

        report = run_method(method, TrainingSettings(**chosen(options)), out)
    for line in (report.summary, *report.harvest_lines, f"report: {out / PAGE_FILE}"):
        click.echo(printable(line))
    if "bee" in report.classes:
        click.echo(f"use it with: beepi count CLIP --model {shlex.quote(str(out))}")
