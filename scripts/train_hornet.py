"""Train the network that tells a hornet from a bee."""

from pathlib import Path

import click

from beepi.cli.options import PATH
from beepi.cli.train import training_session


@click.command(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.option(
    "--data", metavar="DIR", type=PATH, required=True, help="Stills with boxes of bees and hornets."
)
@click.option("--out", metavar="DIR", type=PATH, required=True, help="Gets model.onnx.")
@click.option("--hold-out", metavar="SOURCE", multiple=True, help="Leave this folder out, and score on it.")
@click.option("--crops", metavar="N", type=click.IntRange(400), default=120_000, help="How many to stage.")
@click.option("--epochs", metavar="N", type=click.IntRange(1), default=8, help="Passes over them.")
@click.option("--seed", metavar="N", type=click.IntRange(0), default=0, help="Seeds every random choice.")
def main(data: Path, out: Path, hold_out: tuple[str, ...], crops: int, epochs: int, seed: int) -> None:
    """Train the network that tells a hornet from a bee. Run it again to go on after an interruption."""
    with training_session():
        from beepi.training.hornets import run

        for line in run(data, out, hold_out, crops, epochs, seed):
            click.echo(line)


if __name__ == "__main__":
    main()
