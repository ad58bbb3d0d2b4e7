"""`beepi alerts`."""

import json
import math
import sys
import time
from pathlib import Path

import click

from beepi.cli.exits import SOME_INPUT_FAILED, complain, printable
from beepi.cli.options import DB, DEFAULT_CONFIG, OR_CONFIG, database_of
from beepi.errors import ConfigError, OutputError, UsageError


@click.command()
@DB
@OR_CONFIG
@click.option("--all", "ever", is_flag=True, help="Of all years, not each hive's last six months.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@click.option("--test", is_flag=True, help="Send a test message to each alert address.")
def alerts(db: Path | None, config: Path | None, ever: bool, as_json: bool, test: bool) -> None:
    """List what has been wrong with each hive, its camera or its box.

    Example: beepi alerts --db counts.db
    """
    if test:
        if db or ever or as_json:
            raise UsageError("--test goes only with --config")
        return _send_test(config or DEFAULT_CONFIG)
    from beepi.alerts.monitor import SEASON_SECONDS, Monitor
    from beepi.records.observations import time_span
    from beepi.records.queries import list_hives
    from beepi.records.reading import check_has_counts, read_only
    from beepi.system.clock import local_text

    database = database_of(db, config)
    if db:  # a box that has not captured yet has no database, and no alert
        check_has_counts(database)
    with read_only(database, lengthy=True) as connection:
        found = Monitor(math.inf if ever else SEASON_SECONDS).alerts(connection, time.time())
        spans = [time_span(connection, hive.name, time.time()) for hive in list_hives(connection)]
    for alert in found:
        if as_json:
            print(json.dumps(alert.as_dict()))
        else:
            end = f"to {local_text(alert.end)[:16]}" if alert.end else "open"
            print(f"{local_text(alert.start)[:16]} {end:19}  {alert.kind:7}", end="")
            print(printable(f"{alert.hive or 'Unnamed'}: {alert.text}"))
    if not (found or as_json):
        print("No alerts.")
    if not ever and any(last - first > SEASON_SECONDS for first, last in spans):
        complain(
            "this covers each hive's last six months, and what is still open; --all lists earlier alerts"
        )


def _send_test(path: Path) -> None:
    from beepi.alerts.addresses import Courier, Letter
    from beepi.config.file import load_config

    config, failed = load_config(path), False
    if not (addresses := config.alerts.read_addresses()):
        raise ConfigError(
            "there is no alert address; put one in /etc/beepi/alert-addresses and run this with sudo,"
            " or name a file in alerts.addresses_file"
        )
    with Courier(addresses) as courier:
        for number, address in enumerate(addresses, 1):
            try:
                courier.send(address, Letter.test(config))
                print(f"alert address {number}: sent")
            except OutputError as error:
                failed = True
                print(error)
    if failed:
        sys.exit(SOME_INPUT_FAILED)
