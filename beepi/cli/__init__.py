"""The `beepi` command. Each subcommand imports what it needs when it runs, to keep start-up short.

It uses click and not typer, which with pydantic costs as much to load as OpenCV and PyAV together.
"""

import gc
import os
import sys
from collections import UserDict
from importlib import import_module

import click

from beepi.cli.exits import complain, exit_status
from beepi.errors import BeepiError
from beepi.version import __version__

_NAMES = "alerts collect count demo doctor export harvest models power resend run serve speed status train"
_NAMES += " validate"


class _Commands(UserDict):
    """Each is the function of its name in the module of its name, loaded when it is asked for."""

    def __getitem__(self, name: str) -> click.Command:
        return getattr(import_module(self.data[name]), name)


@click.group(
    commands=_Commands({name: f"{__name__}.{name}" for name in _NAMES.split()}),
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, message="beepi %(version)s")
def app() -> None:
    """Count bee traffic in hive video."""


def main() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"  # the search for them reads every package's metadata
    try:
        app(prog_name="beepi")
    except BeepiError as error:
        complain(str(error))
        sys.exit(exit_status(error))
    finally:
        gc.freeze()  # or Python would look through every library's objects for garbage as it exits
