"""`beepi resend`."""

from datetime import datetime
from pathlib import Path

import click

from beepi.cli.options import CONFIG
from beepi.errors import ConfigError


@click.command()
@CONFIG
@click.option(
    "--since", metavar="DAY", type=click.DateTime(["%Y-%m-%d"]), default="1970-01-01", help="In UTC."
)
def resend(config: Path, since: datetime) -> None:
    """Publish a box's stored records again, after its next capture.

    For a subscriber that cannot ask for what it missed, as `beepi collect` does.

    Example: beepi resend --since 2027-06-01
    """
    from beepi.config.file import load_config
    from beepi.records.identity import LOCK_WAIT_SECONDS
    from beepi.records.reading import check_has_counts
    from beepi.records.store import Store
    from beepi.records.tallies import queue_since

    settings = load_config(config)
    if not settings.mqtt:
        raise ConfigError(f"{config}: resending needs an [mqtt] section that names the broker")
    check_has_counts(settings.database)
    with Store(settings.database, LOCK_WAIT_SECONDS) as store:
        queued = queue_since(store, since.date().isoformat())
    click.echo(f"Queued {queued:,} record{'s' * (queued != 1)}, to be sent after the service's next capture.")
