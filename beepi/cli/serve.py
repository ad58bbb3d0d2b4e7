"""`beepi serve`."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import click

from beepi.cli.options import CONFIG, DEFAULT_CONFIG, PATH
from beepi.errors import UsageError


@click.command()
@CONFIG
@click.option("--db", metavar="FILE", type=PATH, help="Show only the counts in this database, on loopback.")
@click.option("--port", metavar="N", type=click.IntRange(0, 65535), help="Overrides web.port; 0 picks one.")
@click.option("--host", metavar="ADDRESS", help="Overrides web.host. Beyond loopback it needs a password.")
def serve(config: Path, db: Path | None, port: int | None, host: str | None) -> None:
    """Serve the page: counts, health, aiming and clips.

    Example: beepi serve --config beepi.toml
    """
    if db and (host or config != Path(DEFAULT_CONFIG)):
        raise UsageError("--db takes neither --config nor --host")
    with suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        from beepi.web.server import open_archive_server, open_server

        server = open_archive_server(db, port) if db else open_server(config, host, port)
        os.nice(5)  # captures come first
        print(f"The page is at {server.address}  (Ctrl-C stops it)", flush=True)
        server.run()
