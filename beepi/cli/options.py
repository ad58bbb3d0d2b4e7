"""What the commands share: options, and how they use the CPU."""

import os
from pathlib import Path

import click

from beepi.classifiers.loading import DEFAULT_MODEL

# Unchecked here: whatever opens the path says what is wrong with it, and with the right exit status.
PATH = click.Path(path_type=Path, readable=False)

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


def use_one_thread() -> None:
    """Call before anything imports numpy or OpenCV, which size their pools as they load."""
    from beepi.system.child import ONE_THREAD

    os.environ.update(ONE_THREAD | os.environ)
