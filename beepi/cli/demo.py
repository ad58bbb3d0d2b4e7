"""`beepi demo`."""

import shlex
import sys
from pathlib import Path

import click

from beepi.cli.options import PATH, use_one_thread
from beepi.cli.reports import figure, new_table, print_table
from beepi.cli.serve import serve
from beepi.errors import BeepiError


@click.command()
@click.option("--out", metavar="DIR", type=PATH, default="demo", help="Where to leave the results.")
@click.option("--seconds", metavar="N", type=click.IntRange(1, 600), default=15, help="How long to simulate.")
@click.option("--seed", metavar="N", type=click.IntRange(0), default=0, help="Another seed gives other bees.")
def demo(out: Path, seconds: int, seed: int) -> None:
    """Count a simulated hive, with no camera or broker. On a terminal, then serve its page.

    Example: beepi demo --out demo
    """
    use_one_thread()
    from beepi.tools.demo import run_demo

    print(f"Counting {seconds:g} s of a simulated hive...", file=sys.stderr)
    result = run_demo(out, seconds, seed)
    record, truth = result.record, result.truth
    directions = [passage.direction for passage in truth.passages]

    table = new_table([""], ["Counted", "Truth"])
    table.add_row("Motions", figure(record.motions), figure(truth.motions))
    table.add_row("Moving bees", figure(record.moving_bees), figure(truth.motions / truth.frames))
    table.add_row("Bees in", figure(record.bees_in), figure(directions.count("in")))
    table.add_row("Bees out", figure(record.bees_out), figure(directions.count("out")))
    print_table(table)
    print("\nThese bees are simulated: the figures show that beepi works, not how accurate it is.\n")
    print(f"Annotated clip:  {result.annotated}")
    print(f"Records:         {result.database}")
    print(f"Plain clip:      {result.clip}  (try: beepi count {shlex.quote(str(result.clip))})")
    print(f"The page:        beepi serve --config {shlex.quote(str(result.config))}")
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        print()
        context = click.get_current_context()
        try:
            context.invoke(serve, config=result.config)
        except BeepiError:  # the usual port is taken; any other fault comes again
            context.invoke(serve, config=result.config, port=0)
