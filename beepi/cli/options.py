"""What the commands share: options, and how they use the CPU."""

import os
from pathlib import Path

import click

from beepi.classifiers.loading import DEFAULT_MODEL
from beepi.errors import UsageError

# Unchecked here: whatever opens the path says what is wrong with it, and with the right exit status.
PATH = click.Path(path_type=Path, readable=False)

DEFAULT_CONFIG = Path("/etc/beepi/beepi.toml")
CONFIG = click.option("--config", metavar="FILE", type=PATH, default=DEFAULT_CONFIG, help="A TOML file.")
DB = click.option("--db", metavar="FILE", type=PATH, help="The database.")
OR_CONFIG = click.option(
    "--config", metavar="FILE", type=PATH, help=f"Or its TOML file; else {DEFAULT_CONFIG}."
)
BEE_LENGTH = click.option(
    "--bee-length", metavar="PX", type=float, help="In the clip's pixels. Estimated if left out."
)
FPS = click.option("--fps", metavar="N", type=float, help="Overrides the clip's frame rate.")
MODEL = click.option(
    "--model", metavar="NAME", default=DEFAULT_MODEL, help="A shipped model, or a training run."
)
MASK = click.option(
    "--mask",
    metavar="X0,Y0,X1,Y1",
    multiple=True,
    callback=lambda _context, _option, parts: ";".join(parts) if parts else (),
    help="Count only inside this rectangle, or a polygon of three or more X,Y corners. Repeatable.",
)


def database_of(db: Path | None, config: Path | None) -> Path:
    """For a command that takes `--db` or `--config`."""
    if db and config:
        raise UsageError("--config does not go with --db")
    if db:
        return db
    if not config and not DEFAULT_CONFIG.exists():
        raise UsageError("name the database with --db FILE or --config FILE")
    from beepi.config.file import load_config

    return load_config(config or DEFAULT_CONFIG).database


def use_one_thread() -> None:
    """Call before anything imports numpy or OpenCV, which size their pools as they load."""
    from beepi.system.child import ONE_THREAD

    os.environ.update(ONE_THREAD | os.environ)
