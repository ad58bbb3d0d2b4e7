"""Train several methods on one data set, with one cache, and compare them."""

from pathlib import Path
from typing import Any

import click

from beepi.cli.train import PROTOCOLS, chosen, training_options, training_session


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--methods", metavar="A,B", default="", help="Methods of `beepi train`; all by default.")
@click.option("--protocol", type=click.Choice([*PROTOCOLS, "both"]), default="honest", show_default=True)
@training_options
def main(methods: str, protocol: str, out: Path, **options: Any) -> None:
    """Train several methods and compare them. Run it again to go on after an interruption."""
    with training_session():
        from beepi.training.compare import compare_methods

        protocols = PROTOCOLS if protocol == "both" else [protocol]
        click.echo(compare_methods(methods.replace(",", " ").split(), protocols, chosen(options), out))


if __name__ == "__main__":
    main()
