"""`beepi run`."""

import atexit
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import click

from beepi.cli.exits import SOME_INPUT_FAILED
from beepi.cli.options import CONFIG

_STOP_SECONDS = 1.5


@click.command()
@CONFIG
@click.option("--captures", metavar="N", type=click.IntRange(1), help="Start at once, and stop after N.")
def run(config: Path, captures: int | None) -> None:
    """Run the service: count on a schedule, into SQLite and MQTT.

    Example: beepi run --config beepi.toml --captures 1
    """
    failed = False
    with suppress(KeyboardInterrupt):
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, _stop)
        # sqlite-utils loads these if it can, and only the counting process has the memory for them.
        sys.modules.update(numpy=None, pandas=None)  # type: ignore[call-overload]
        import logging

        from beepi.config.file import ConfigFile
        from beepi.service.loop import Service

        logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
        with Service(ConfigFile(config)) as service:
            for record in service.run(captures):
                failed |= record.status == "failed"
    if failed and captures:
        sys.exit(SOME_INPUT_FAILED)


def _stop(*_: object) -> None:
    """Unwind, but not for long: nothing is lost by leaving at any moment."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    signal.setitimer(signal.ITIMER_REAL, _STOP_SECONDS)
    atexit.register(signal.setitimer, signal.ITIMER_REAL, 0)  # Python drops the handler as it ends
    raise KeyboardInterrupt
